package main

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/settings"
)

// declareServeFlags is the settings.Declare of serve.
func declareServeFlags(set *pflag.FlagSet) func() error {
	var flags serveFlags
	flags.register(set)
	return func() error {
		_, err := flags.config()
		return err
	}
}

// takeSettings gives cmd the flags of serve, and --config. It returns what loads them.
func takeSettings(cmd *cobra.Command) (load func() (*settings.Settings, error)) {
	set := cmd.Flags()
	declareServeFlags(set)
	commandLine := settings.Record(set)
	path := set.String("config", "", "a YAML or JSON `file` with these flags' names as keys; it overrides the command line")
	cmd.PersistentPreRun = func(*cobra.Command, []string) {} // in place of the root's borrowSettings
	return func() (*settings.Settings, error) {
		if *path == "" && set.Changed("config") { // as an unset variable leaves it
			return nil, errNoConfig
		}
		return settings.Load(declareServeFlags, commandLine(), *path)
	}
}

var errNoConfig = errors.New("--config is empty; name a file, or leave the flag out")

func configCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config [--config FILE] [FLAG]...",
		Short: "Check the settings that serve would have, and print each with its source",
		Args:  arguments(),
	}
	load := takeSettings(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().NFlag() == 0 { // there is nothing to check, but there are keys to list
			return settings.Defaults(declareServeFlags).Print(cmd.OutOrStdout())
		}
		all, err := load()
		if err != nil {
			return err
		}
		return all.Print(cmd.OutOrStdout())
	}
	return cmd
}

func logOverrides(log *slog.Logger, all *settings.Settings) {
	for _, s := range all.Given {
		if s.Overridden != nil {
			log.Warn("the config file overrides the command line", "setting", s.Name, "value", all.Value(s),
				"commandLine", all.Value(settings.Setting{Name: s.Name, Texts: s.Overridden}), "at", fmt.Sprintf("%s:%d", all.File, s.Line))
		}
	}
}

// offerConfig gives --config to each command below root that takes --data-dir.
func offerConfig(root *cobra.Command) {
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return borrowSettings(cmd.Flags()) }
	for commands := slices.Clone(root.Commands()); len(commands) > 0; commands = append(commands[1:], commands[0].Commands()...) {
		if set := commands[0].Flags(); set.Lookup("data-dir") != nil && set.Lookup("config") == nil {
			set.String("config", "", "the server's config `file`, in place of the flags that it has too, such as --data-dir")
		}
	}
}

// borrowSettings gives a command's flags the values that they have in the server's file.
// It passes over other mistakes there, since these commands are needed most when the
// server does not start.
func borrowSettings(set *pflag.FlagSet) error {
	if !set.Changed("config") {
		return nil
	}
	path := set.Lookup("config").Value.String()
	if path == "" {
		return errNoConfig
	}
	all, mistakes, err := settings.Read(declareServeFlags, path)
	if err != nil {
		return err
	}
	if mistakes = slices.DeleteFunc(mistakes, func(m settings.Mistake) bool { return set.Lookup(m.Name) == nil }); len(mistakes) > 0 {
		return mistakes
	}
	for _, s := range all {
		flag := set.Lookup(s.Name)
		switch {
		case flag == nil:
		case !flag.Changed:
			err = errors.Join(err, s.Apply(set))
		case len(s.Texts) != 1 || !sameArgument(flag.Value.String(), s.Texts[0]):
			// To override it could restore over another folder than the one that was typed.
			return fmt.Errorf("--%s differs from what %s:%d says; leave out one of them", s.Name, path, s.Line)
		}
	}
	return err
}

func sameArgument(typed, fromFile string) bool {
	absolute, _ := filepath.Abs(typed) // without it, they count as different
	return typed == fromFile || absolute == fromFile
}
