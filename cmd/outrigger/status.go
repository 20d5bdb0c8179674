package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/outrigger-project/outrigger/core"
)

// Beside 0, and 1 for a server that could not be asked. 3 is systemctl's too.
const (
	exitProblems   = 2
	exitNotRunning = 3
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status --data-dir DIR [--json]",
		Short: "Show the health, store, plugins, peers and certificates of the running server",
		Long: "Show the health, store, plugins, peers and certificates of the running server.\n\n" +
			"The exit status is 0 if all is well, 2 if something needs attention, 3 if no server\nis running, and 1 if it could not be asked.",
		Args: arguments(),
	}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON list of the parts")
	viaAdmin(cmd, func(ctx context.Context, server *core.Admin, _ []string, out io.Writer) error {
		parts, err := server.Status(ctx)
		switch {
		case errors.Is(err, core.ErrNotRunning):
			fail(cmd.ErrOrStderr(), err)
			return exitError(exitNotRunning)
		case err != nil:
			return err
		case *asJSON:
			err = json.NewEncoder(out).Encode(parts)
		default:
			err = printStatus(out, parts)
		}
		for _, part := range parts {
			if err == nil && len(part.Problems) > 0 {
				return exitError(exitProblems)
			}
		}
		return err
	})
	return cmd
}

func printStatus(out io.Writer, parts []core.PartStatus) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, part := range parts {
		fmt.Fprintf(table, "%s\t%s\n", printable(part.Part+" "+part.Name), printable(part.State))
		for _, problem := range part.Problems {
			fmt.Fprintf(table, "  PROBLEM\t%s\n", printable(problem))
		}
	}
	return table.Flush()
}

// printable keeps what a plugin or a peer has said from steering the terminal.
func printable(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}
