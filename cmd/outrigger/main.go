// Outrigger is a Kubernetes-style API server for edge appliances.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/settings"
	"github.com/outrigger-project/outrigger/core"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	go paceMemory(ctx)
	if err := rootCommand().ExecuteContext(ctx); err != nil {
		os.Exit(fail(os.Stderr, err))
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:                "outrigger",
		Short:              "A Kubernetes-style API server for edge appliances",
		SilenceUsage:       true,
		SilenceErrors:      true,
		DisableSuggestions: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
			// With one dash, as in -data-dir, the name is read as several short ones.
			if meant := settings.Closest(cmd.Flags(), cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName())); meant != "" {
				return fmt.Errorf("%w; did you mean --%s?", err, meant)
			}
		}
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	group(root, serveCommand(), configCommand(), statusCommand(), consoleCommand(), pluginCommand(), userCommand(), certsCommand(), keysCommand(), peerCommand(),
		backupCommand(), restoreCommand(), checkCommand(), compactCommand(), migrateCommand(), versionCommand())
	root.AddCommand(applyCommand(), confirmCommand(), revertCommand(), historyCommand(), undoCommand())
	offerConfig(root)
	return root
}

// group makes parent a command that only holds others.
func group(parent *cobra.Command, children ...*cobra.Command) {
	parent.AddCommand(children...)
	parent.Args = arguments()
	parent.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}

// arguments accepts exactly the named arguments.
func arguments(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch err := swallowedFlag(cmd.Flags()); {
		case err != nil:
			return err
		case len(args) < len(names):
			return fmt.Errorf("%s is missing; see %s --help", names[len(args)], cmd.CommandPath())
		case len(args) > len(names) && cmd.HasSubCommands():
			return fmt.Errorf("unknown command %q; see %s --help", args[0], cmd.CommandPath())
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument %q; see %s --help", args[len(names)], cmd.CommandPath())
		}
		return nil
	}
}

// swallowedFlag finds a flag that has taken the next for its value, as after an unset variable.
func swallowedFlag(set *pflag.FlagSet) (err error) {
	set.Visit(func(flag *pflag.Flag) {
		next, _, _ := strings.Cut(flag.Value.String(), "=")
		if name, dashed := strings.CutPrefix(next, "--"); dashed && set.Lookup(name) != nil {
			err = fmt.Errorf("--%s has no value; give one before %s", flag.Name, next)
		}
	})
	return err
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			v := core.Version()
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "outrigger", v.GitVersion, v.GoVersion, v.Platform)
			return err
		},
	}
}
