package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/changes"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/client"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/plain"
)

func confirmCommand() *cobra.Command {
	return endCommand("confirm", "Keep the change set NAME that is on trial, or your only one")
}

func revertCommand() *cobra.Command {
	return endCommand("revert", "Take back now the change set NAME that is on trial, or your only one")
}

func endCommand(verb, short string) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " [NAME]", Short: short}
	var flags client.Flags
	flags.Register(cmd.Flags())
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return arguments()(cmd, args)
		}
		if setName(args) == "" {
			return errors.New("NAME is empty; give one, or leave it out")
		}
		return arguments("NAME")(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := flags.Connect(cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		set, err := changes.End(cmd.Context(), c, verb, setName(args))
		if err != nil {
			return failSet(cmd, err)
		}
		return printEnd(cmd, set)
	}
	return cmd
}

// setName also takes a name after its kind, as kubectl prints it.
func setName(args []string) string {
	if len(args) == 0 {
		return ""
	}
	kind, name, found := strings.Cut(args[0], "/")
	if kind = strings.TrimSuffix(strings.ToLower(kind), ".outrigger.io"); found && (kind == "changeset" || kind == "changesets") {
		return name
	}
	return args[0]
}

// followTrial waits for what the server decides alone, and says what is left to the user.
func followTrial(cmd *cobra.Command, c *client.Client, set changes.Set) (err error) {
	out, name := cmd.OutOrStdout(), plain.Line(set.Name)
	if set.Status.AwaitsReady() {
		fmt.Fprintf(out, "change set %s is on trial: waiting up to %s for its objects to be Ready\n", name, set.Status.Left())
		if set, err = changes.AwaitReady(cmd.Context(), c, set); err != nil {
			return failSet(cmd, err)
		}
	}
	switch set.Status.Phase {
	case changes.Committed, changes.DryRun:
		return nil
	case changes.OnTrial:
		_, err = fmt.Fprintf(out, "change set %s is on trial, and is reverted in %s unless you run: outrigger confirm %[1]s\n", name, set.Status.Left())
		return err
	case changes.Confirmed:
		return printEnd(cmd, set)
	}
	fail(cmd.ErrOrStderr(), fmt.Errorf("change set %s %s", name, set.Status.Summary()))
	return exitError(exitReverted)
}

func printEnd(cmd *cobra.Command, set changes.Set) error {
	_, err := fmt.Fprintln(cmd.OutOrStdout(), "change set", plain.Line(set.Name), set.Status.Summary())
	return err
}
