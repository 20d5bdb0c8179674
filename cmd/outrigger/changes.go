package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/changes"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/client"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/diff"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/plain"
)

// Beside 0, and 1 for a command that has changed nothing.
const (
	exitReverted = 2
	exitUnknown  = 3
)

// defaultReadyWithin is for --revert-unless-ready with no duration, and no --confirm-within.
const defaultReadyWithin = 2 * time.Minute

// sendFlags are those of each command that sends a change set.
type sendFlags struct {
	options             changes.Options
	dryRun, unlessReady bool
}

func (f *sendFlags) register(set *pflag.FlagSet) {
	set.BoolFunc("dry-run", "have the server check everything, show the diff, and change nothing", f.setDryRun)
	set.Func("confirm-within", "revert unless outrigger confirm arrives within this `duration`, such as 2m", setTrial(&f.options.ConfirmWithin))
	set.BoolFunc("revert-unless-ready", "wait for Ready, and revert if that takes longer than =DURATION (default: --confirm-within, or 2m)", f.setUnlessReady)
}

func (f *sendFlags) setDryRun(text string) (err error) {
	if text == "server" { // as in kubectl
		text = "true"
	}
	if f.dryRun, err = strconv.ParseBool(text); err != nil {
		return errors.New("the server makes every dry run, so give --dry-run alone")
	}
	return nil
}

// setTrial refuses 0, which would make a change final that was meant to be on trial.
func setTrial(limit *time.Duration) func(string) error {
	return func(text string) (err error) {
		if *limit, err = time.ParseDuration(text); err != nil || *limit <= 0 {
			return errors.New("give a positive duration with its unit, such as 90s or 2m")
		}
		return nil
	}
}

func (f *sendFlags) setUnlessReady(text string) error {
	if f.unlessReady, f.options.ReadyWithin = text != "false", 0; text == "true" || text == "false" {
		return nil
	}
	return setTrial(&f.options.ReadyWithin)(text)
}

func (f *sendFlags) newDraft(c *client.Client) *changes.Draft {
	options := f.options
	if f.unlessReady {
		options.ReadyWithin = cmp.Or(options.ReadyWithin, options.ConfirmWithin, defaultReadyWithin)
	}
	return changes.NewDraft(c, options)
}

func (f *sendFlags) send(ctx context.Context, draft *changes.Draft) (changes.Set, error) {
	if f.dryRun {
		return draft.DryRun(ctx)
	}
	return draft.Commit(ctx)
}

// failSet lists a refused set's problems, and gives an unknown outcome its own exit status.
func failSet(cmd *cobra.Command, err error) error {
	if refused, ok := errors.AsType[*changes.RefusedError](err); ok {
		for _, problem := range refused.Problems {
			fmt.Fprintln(cmd.ErrOrStderr(), plain.Line(problem.String()))
		}
	}
	if unknown, ok := errors.AsType[*changes.UnknownError](err); ok {
		fail(cmd.ErrOrStderr(), fmt.Errorf("%w. It is made whole or not at all, and the server ends a trial by itself; to see, run: kubectl get changeset %s", err, unknown.Name))
		return exitError(exitUnknown)
	}
	return err
}

func diffPrinter(cmd *cobra.Command) diff.Printer {
	out := cmd.OutOrStdout()
	return diff.Printer{Out: out, Colour: isTerminal(out) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}
