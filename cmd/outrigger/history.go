package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/changes"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/client"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/diff"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/history"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/plain"
)

func historyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "history KIND NAME", Short: "Show an object's versions, each with its time, its author and what it changed"}
	onSubject(cmd, func(s history.Subject, p diff.Printer) error { return s.Print(cmd.Context(), p) })
	return cmd
}

func undoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo KIND NAME [--to-revision N] [--dry-run] [--confirm-within DURATION]",
		Short: "Put an earlier version of an object back, also after its deletion",
	}
	revision := cmd.Flags().Int64("to-revision", 0, "the `revision` that outrigger history shows (default: the one before the present)")
	flags := sendFlags{options: changes.Options{FieldManager: "outrigger-undo"}}
	flags.register(cmd.Flags())
	onSubject(cmd, func(s history.Subject, p diff.Printer) error {
		var done history.Restoration
		var set changes.Set
		err := s.Undo(cmd.Context(), *revision, func(r history.Restoration) (err error) {
			draft := flags.newDraft(s.Client)
			draft.Put(r.Object)
			done = r
			set, err = flags.send(cmd.Context(), draft)
			return err
		})
		if err != nil {
			return failSet(cmd, err)
		}
		if set.Status.Phase != changes.Reverted {
			if err := printRestoration(cmd, p, s, done, flags.dryRun); err != nil {
				return err
			}
		}
		return followTrial(cmd, s.Client, set)
	})
	return cmd
}

func printRestoration(cmd *cobra.Command, p diff.Printer, s history.Subject, r history.Restoration, dryRun bool) error {
	for _, owner := range r.GoneOwners {
		fmt.Fprintf(cmd.ErrOrStderr(), "Warning: its owner %s is gone, so that reference is left out\n", plain.Line(owner))
	}
	outcome := "restored to"
	if r.Live.Object == nil {
		outcome = "created anew from"
	}
	if dryRun {
		outcome = "would be " + outcome
	}
	fmt.Fprintln(cmd.OutOrStdout(), plain.Line(s.String()), outcome, "revision", r.Revision)
	return p.Print(r.Live.Object, r.Object.Object)
}

// onSubject has cmd take KIND NAME, or KIND/NAME.
func onSubject(cmd *cobra.Command, run func(history.Subject, diff.Printer) error) {
	var flags client.Flags
	var s history.Subject
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&s.UID, "uid", "", "the `uid` of an earlier, deleted object of this name")
	flags.RegisterNamespace(cmd.Flags())
	flags.Register(cmd.Flags())
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && strings.Contains(args[0], "/") {
			return arguments("KIND/NAME")(cmd, args)
		}
		return arguments("KIND", "NAME")(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if s.Client, err = flags.Connect(cmd.ErrOrStderr()); err != nil {
			return err
		}
		if s.Kinds, err = s.Client.Kinds(cmd.Context()); err != nil {
			return err
		}
		if s.Kind, s.Name, err = s.Kinds.Object(strings.Join(args, "/")); err != nil {
			return err
		}
		p := diffPrinter(cmd)
		p.Encrypted = s.Client.Encrypted(cmd.Context(), s.Kind.GroupVersionKind) // now, since an undo may cut the link
		return run(s, p)
	}
}
