package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/outrigger-project/outrigger/core"
)

func consoleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "console --data-dir DIR",
		Short: "Print a one-time link that signs a browser in to the web console, as admin",
		Args:  arguments(),
	}
	viaAdmin(cmd, func(ctx context.Context, server *core.Admin, _ []string, out io.Writer) error {
		link, err := server.ConsoleLink(ctx)
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.ErrOrStderr(), "Open this link within 5 minutes. It signs one browser in, as admin:")
		_, err = fmt.Fprintln(out, link)
		return err
	})
	return cmd
}
