package main

import (
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/outrigger-project/outrigger/core"
)

func migrateCommand() *cobra.Command {
	var opts core.MigrateOptions
	var dataDir string
	cmd := &cobra.Command{
		Use:   "migrate --to etcd|bbolt --data-dir DIR --etcd-servers URLS",
		Short: "Copy a stopped server's store from its file to etcd, or back",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkMigrateFlags(dataDir, opts); err != nil {
				return err
			}
			opts.Progress = cmd.OutOrStdout()
			opts.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			if err := core.Migrate(cmd.Context(), dataDir, opts); err != nil {
				return blameEtcd(err)
			}
			next := "with these etcd flags. store.db is no longer used"
			if opts.To == core.EngineBbolt {
				next = "without the etcd flags. The store in etcd is no longer used"
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "Start the server %s, and can be deleted.\n", next)
			return err
		},
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.StringVar((*string)(&opts.To), "to", "", "the `engine` to move the store to: etcd or bbolt")
	set.StringVar(&dataDir, "data-dir", "", "the server's data `folder`")
	registerEtcdFlags(set, &opts.Etcd)
	return cmd
}

func checkMigrateFlags(dataDir string, opts core.MigrateOptions) error {
	switch {
	case opts.To != core.EngineEtcd && opts.To != core.EngineBbolt:
		return fmt.Errorf("--to is %q; give etcd or bbolt", opts.To)
	case dataDir == "":
		return errNoDataDir
	case len(opts.Etcd.Servers) == 0:
		return errNoEtcdServers
	}
	return checkEtcdFlags(&core.Config{Etcd: opts.Etcd})
}
