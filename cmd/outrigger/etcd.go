package main

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt"
)

func registerEtcdFlags(set *pflag.FlagSet, c *core.EtcdConfig) {
	set.StringSliceVar(&c.Servers, "etcd-servers", nil, "the `URLs` (scheme://host:port) of the etcd that replicas share their store in")
	set.StringVar(&c.CAFile, "etcd-cafile", "", "a PEM `file` of the issuers of etcd's certificates (default: the system's)")
	set.StringVar(&c.CertFile, "etcd-certfile", "", "a PEM `file` with the certificate to show to etcd")
	set.StringVar(&c.KeyFile, "etcd-keyfile", "", "a PEM `file` with that certificate's key")
	set.StringVar(&c.Prefix, "etcd-prefix", "", "the `path` that the store's keys in etcd start with (default /outrigger)")
}

var errNoEtcdServers = errors.New("--etcd-servers is missing; give a URL such as https://192.0.2.1:2379")

// checkEtcdFlags has core check the flags in turn, so that its error can name one.
func checkEtcdFlags(c core.EtcdConfig) error {
	for _, alone := range []struct {
		flags string
		cfg   core.EtcdConfig
	}{
		{"--etcd-servers", core.EtcdConfig{Servers: c.Servers}},
		{"--etcd-prefix", core.EtcdConfig{Servers: c.Servers, Prefix: c.Prefix}},
		{"--etcd-cafile", core.EtcdConfig{Servers: c.Servers, CAFile: c.CAFile}},
		{"--etcd-certfile and --etcd-keyfile", c},
	} {
		_, err := core.Config{DataDir: ".", Etcd: alone.cfg}.Complete()
		switch {
		case err != nil && len(c.Servers) == 0:
			return fmt.Errorf("%s: %w", alone.flags, errNoEtcdServers)
		case err != nil:
			return fmt.Errorf("%s: %w", alone.flags, err)
		}
	}
	return nil
}

// blameEtcd names the flag for an etcd that is out of reach.
func blameEtcd(err error) error {
	if errors.Is(err, store.ErrUnavailable) && !errors.Is(err, store.ErrFull) && !errors.Is(err, bolt.ErrDamaged) {
		return fmt.Errorf("--etcd-servers: %w", err)
	}
	return err
}

func migrateCommand() *cobra.Command {
	var m core.Migration
	cmd := &cobra.Command{
		Use:   "migrate --to etcd|bbolt --data-dir DIR --etcd-servers URLS",
		Short: "Copy a stopped server's store from its file to etcd, or back",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkMigrateFlags(m); err != nil {
				return err
			}
			m.Progress = cmd.OutOrStdout()
			m.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			if err := core.Migrate(cmd.Context(), m); err != nil {
				return blameEtcd(err)
			}
			next := "with these etcd flags. store.db is no longer used"
			if m.To == core.EngineBbolt {
				next = "without the etcd flags. The store in etcd is no longer used"
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "Start the server %s, and can be deleted.\n", next)
			return err
		},
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.StringVar((*string)(&m.To), "to", "", "the `engine` to move the store to: etcd or bbolt")
	set.StringVar(&m.DataDir, "data-dir", "", "the server's data `folder`")
	registerEtcdFlags(set, &m.Etcd)
	return cmd
}

func checkMigrateFlags(m core.Migration) error {
	switch {
	case m.To != core.EngineEtcd && m.To != core.EngineBbolt:
		return fmt.Errorf("--to is %q; give etcd or bbolt", m.To)
	case m.DataDir == "":
		return errNoDataDir
	case len(m.Etcd.Servers) == 0:
		return errNoEtcdServers
	}
	return checkEtcdFlags(m.Etcd)
}
