package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/changes"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/client"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/plain"
)

func confirmCommand() *cobra.Command {
	return endCommand("confirm", "Keep the change set NAME that is on trial, or your only one", followTrial)
}

func revertCommand() *cobra.Command {
	return endCommand("revert", "Take back now the change set NAME that is on trial, or your only one", func(cmd *cobra.Command, _ *client.Client, set changes.Set) error {
		return printEnd(cmd, set, set.Status.Phase == changes.Reverted)
	})
}

func endCommand(verb, short string, report func(*cobra.Command, *client.Client, changes.Set) error) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " [NAME]", Short: short}
	var flags client.Flags
	flags.Register(cmd.Flags())
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return arguments()(cmd, args)
		}
		if args[0] == "" {
			return errors.New("NAME is empty; give one, or leave it out")
		}
		return arguments("NAME")(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := flags.Connect(cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		set, err := changes.End(cmd.Context(), c, verb, append(args, "")[0])
		if err != nil {
			return failSet(cmd, err)
		}
		return report(cmd, c, set)
	}
	return cmd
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
	}
	return printEnd(cmd, set, set.Status.Phase == changes.Confirmed)
}

func printEnd(cmd *cobra.Command, set changes.Set, asWanted bool) error {
	text := fmt.Sprintf("change set %s %s", plain.Line(set.Name), set.Status.Summary())
	if !asWanted {
		fail(cmd.ErrOrStderr(), errors.New(text))
		return exitError(exitReverted)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
	return err
}
