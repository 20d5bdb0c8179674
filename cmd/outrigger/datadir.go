package main

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/outrigger-project/outrigger/core"
)

var errNoDataDir = errors.New("--data-dir is missing; name the server's data folder")

func dataDirFlag(cmd *cobra.Command) *string {
	cmd.DisableFlagsInUseLine, cmd.Flags().SortFlags = true, false
	return cmd.Flags().String("data-dir", "", "the server's data `folder`")
}

// viaAdmin makes cmd one that works on the running server of --data-dir.
func viaAdmin(cmd *cobra.Command, run func(ctx context.Context, server *core.Admin, args []string, out io.Writer) error) {
	dataDir := cmd.Flags().String("data-dir", "", "the `folder` of the running server")
	cmd.DisableFlagsInUseLine = true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *dataDir == "" {
			return errors.New("--data-dir is missing; name the folder of the running server")
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), 30*time.Second) // a frozen server still accepts
		defer cancel()
		return run(ctx, core.NewAdmin(*dataDir), args, cmd.OutOrStdout())
	}
}
