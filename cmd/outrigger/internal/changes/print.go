package changes

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/client"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/diff"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/plain"
)

// Summary says how a set has ended, in words that follow its name.
func (s Status) Summary() string {
	return plain.Line(cmp.Or(strings.TrimPrefix(s.Message, "it "), "was "+strings.ToLower(s.Phase)))
}

// PrintResults writes a line for each operation, and a dry run's diffs.
func (s Status) PrintResults(ctx context.Context, c *client.Client, p diff.Printer) error {
	for _, r := range s.Results {
		p.Encrypted = (r.Before != nil || r.After != nil) && c.Encrypted(ctx, schema.FromAPIVersionAndKind(r.APIVersion, r.Kind))
		outcome := strings.ToLower(r.Outcome)
		switch {
		case s.Phase == DryRun && r.Outcome == "Deleting":
			outcome = "would be deleted, once its finalizers are done"
		case s.Phase == DryRun && r.Outcome != "Unchanged":
			outcome = "would be " + outcome
		case r.Outcome == "Deleting":
			outcome = "will be deleted, once its finalizers are done"
		}
		switch {
		case r.Outcome == "Updated" && r.Before != nil && p.Same(r.Before, r.After):
			outcome += " (only in who manages its fields)"
		case r.Withheld == "Forbidden":
			outcome += " (not shown, since you may not get it)"
		case r.Withheld == "TooLarge":
			outcome += " (too large to show)"
		}
		if _, err := fmt.Fprintln(p.Out, plain.Line(r.String()+" "+outcome)); err != nil {
			return err
		}
		if r.Outcome == "Deleting" {
			r.After = nil
		}
		if err := p.Print(r.Before, r.After); err != nil {
			return err
		}
	}
	return nil
}
