package main

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/outrigger-project/outrigger/core"
)

func keysCommand() *cobra.Command {
	list := &cobra.Command{Use: "list --data-dir DIR", Short: "Show the data keys, and how many records each protects", Args: arguments()}
	viaAdmin(list, func(ctx context.Context, server *core.Admin, _ []string, out io.Writer) error {
		return printKeys(ctx, server, out)
	})

	var how core.RotateOptions
	rotate := &cobra.Command{Use: "rotate --data-dir DIR", Short: "Encrypt all anew with a new data key, and retire the old ones", Args: arguments()}
	rotate.Flags().BoolVar(&how.RenewKeyFile, "renew-key-file", false, "also replace the key in the key file; earlier backups still need the old file")
	rotate.Flags().BoolVar(&how.AbandonLostKeys, "abandon-lost-keys", false, "go on without the right key file, which leaves all that it protects unreadable")
	viaAdmin(rotate, func(_ context.Context, server *core.Admin, _ []string, out io.Writer) error {
		ctx := rotate.Context() // with no deadline, since a store can be large
		rewritten, err := server.RotateEncryptionKeys(ctx, how)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "Records rewritten: %d\n", rewritten)
		if how.RenewKeyFile || how.AbandonLostKeys {
			fmt.Fprintln(out, "Make a new copy of the key file.")
		}
		return printKeys(ctx, server, out)
	})

	keys := &cobra.Command{Use: "keys", Short: "Manage the keys that encrypt Secrets at rest"}
	group(keys, list, rotate)
	return keys
}

func printKeys(ctx context.Context, server *core.Admin, out io.Writer) error {
	keys, err := server.EncryptionKeys(ctx)
	if err != nil {
		return err
	}
	if len(keys) == 0 {
		_, err := fmt.Fprintln(out, "Nothing has been encrypted yet.")
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "KEY\tSTATE\tRECORDS")
	for _, key := range keys {
		state := "old"
		if key.Lost {
			state = "lost"
		} else if key.Current {
			state = "current"
		}
		fmt.Fprintf(table, "%d\t%s\t%d\n", key.ID, state, key.Records)
	}
	return table.Flush()
}
