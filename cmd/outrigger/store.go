package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/outrigger-project/outrigger/core"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "check --data-dir DIR | check FILE", Short: "Look for damage in a stopped server's store, or in a backup"}
	dataDir := dataDirFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		opts := core.CheckOptions{Progress: cmd.OutOrStdout()}
		switch {
		case *dataDir != "" && len(args) == 0:
			return core.Check(cmd.Context(), *dataDir, opts)
		case *dataDir != "" || len(args) != 1:
			return errors.New("give either --data-dir or the FILE of one backup")
		}
		from, err := openBackup(cmd, args[0])
		if err != nil {
			return err
		}
		defer from.Close()
		return core.CheckBackup(cmd.Context(), from, opts)
	}
	return cmd
}

func compactCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "compact --data-dir DIR", Short: "Give the free space in a stopped server's store back to the disk", Args: arguments()}
	dataDir := dataDirFlag(cmd)
	var opts core.CompactOptions
	cmd.Flags().BoolVar(&opts.DropDamaged, "drop-damaged", false, "also delete the records that outrigger check names as damaged")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *dataDir == "" {
			return errNoDataDir
		}
		opts.Progress = cmd.OutOrStdout()
		return core.Compact(cmd.Context(), *dataDir, opts)
	}
	return cmd
}
