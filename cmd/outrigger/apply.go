package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/changes"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/client"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/manifest"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/plain"
)

type applyFlags struct {
	sendFlags
	client                           client.Flags
	files, deleteFiles, deleteByName []string
	recursive                        bool
}

func applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply -f FILE... [--dry-run] [--confirm-within DURATION] [--revert-unless-ready]",
		Short: "Apply and delete objects, all or nothing, and take that back unless it is confirmed",
		Long: "Apply and delete objects, all or nothing, and take that back unless it is confirmed.\n\n" +
			"The exit status is 0 if the change is made, 1 if nothing was changed, 2 if it was made\nand has been reverted, and 3 if the link died and the outcome is not known.",
		Args: func(cmd *cobra.Command, _ []string) error { return swallowedFlag(cmd.Flags()) },
	}
	var f applyFlags
	set := cmd.Flags()
	set.SortFlags = false
	set.StringArrayVarP(&f.files, "filename", "f", nil, "a `file` or folder of objects to apply, or - for standard input; repeat it for more")
	set.BoolVarP(&f.recursive, "recursive", "R", false, "read subfolders too")
	set.StringArrayVar(&f.deleteByName, "delete", nil, "an object to delete, as `KIND/NAME`; repeat it for more")
	set.StringArrayVar(&f.deleteFiles, "delete-file", nil, "a `file` or folder of objects to delete; repeat it for more")
	set.BoolVar(&f.options.IgnoreNotFound, "ignore-not-found", false, "let an object to delete be gone already")
	f.register(set)
	set.BoolVar(&f.options.IfUnchanged, "if-unchanged", false, "refuse unless each object has the uid and resourceVersion in its file, or is new if that has none")
	set.BoolVar(&f.options.Force, "force-conflicts", false, "take over the fields that somebody else has set")
	set.StringVar(&f.options.FieldManager, "field-manager", "kubectl", "the `name` that owns the fields; the default is shared with kubectl apply")
	set.StringVar(&f.options.Name, "name", "", "the change set's `name` (default: a random one)")
	f.client.RegisterNamespace(set)
	f.client.Register(set)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := f.complete(args); err != nil {
			return err
		}
		return f.run(cmd)
	}
	return cmd
}

// complete takes the arguments for further files, which is how a shell leaves -f *.yaml.
func (f *applyFlags) complete(args []string) error {
	deletes := len(f.deleteFiles)+len(f.deleteByName) > 0
	for _, arg := range args {
		switch _, err := time.ParseDuration(arg); {
		case err == nil && f.unlessReady:
			return fmt.Errorf("unexpected argument %q; write --revert-unless-ready=%[1]s", arg)
		case deletes:
			return fmt.Errorf("it is not clear whether %q is to be applied or deleted; give each its own -f, --delete or --delete-file", arg)
		case len(f.files) == 0:
			return fmt.Errorf("unexpected argument %q; put -f before it", arg)
		}
	}
	if f.files = append(f.files, args...); len(f.files) == 0 && !deletes {
		return errors.New("-f is missing; name a file or a folder, or - for standard input")
	}
	return nil
}

func (f *applyFlags) run(cmd *cobra.Command) error {
	c, err := f.client.Connect(cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	draft, err := f.draft(cmd, c)
	if err != nil {
		return err
	}
	set, err := f.send(cmd.Context(), draft)
	if err != nil {
		return failSet(cmd, err)
	}
	if set.Status.Phase != changes.Reverted { // as it may be by the time that a lost answer is found
		if err := set.Status.PrintResults(cmd.Context(), c, diffPrinter(cmd)); err != nil {
			return err
		}
	}
	return followTrial(cmd, c, set)
}

func (f *applyFlags) draft(cmd *cobra.Command, c *client.Client) (*changes.Draft, error) {
	draft := f.newDraft(c)
	reader := manifest.Reader{Stdin: cmd.InOrStdin(), Recursive: f.recursive}
	var applied, deleted []manifest.Object
	if err := interruptibly(cmd.Context(), func() { applied, deleted = reader.Read(f.files), reader.Read(f.deleteFiles) }); err != nil {
		return nil, err
	}
	for _, folder := range reader.PassedOver {
		fmt.Fprintf(cmd.ErrOrStderr(), "Warning: the subfolder %s is left out; -R reads it too\n", plain.Line(folder))
	}
	draft.Problems = reader.Problems
	// Deletions go first, to free the addresses and the quota that the rest may need.
	if err := f.deleteNamed(cmd.Context(), c, draft); err != nil {
		return nil, err
	}
	for _, obj := range deleted {
		draft.Delete(obj)
	}
	for _, obj := range applied {
		draft.Apply(obj)
	}
	return draft, nil
}

func (f *applyFlags) deleteNamed(ctx context.Context, c *client.Client, draft *changes.Draft) error {
	if len(f.deleteByName) == 0 {
		return nil
	}
	kinds, err := c.Kinds(ctx)
	if err != nil {
		return err
	}
	for _, typed := range f.deleteByName {
		if kind, name, err := kinds.Object(typed); err != nil {
			draft.Problems = append(draft.Problems, manifest.Problem{Place: manifest.Place{File: "--delete " + typed}, Text: err.Error()})
		} else {
			draft.DeleteNamed(kind, name, "--delete "+typed)
		}
	}
	return nil
}

// interruptibly lets a signal end the wait for a terminal or a pipe.
func interruptibly(ctx context.Context, read func()) error {
	done := make(chan struct{})
	go func() {
		defer close(done)
		read()
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
