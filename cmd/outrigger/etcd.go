package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/store"
)

func registerEtcdFlags(set *pflag.FlagSet, c *core.EtcdConfig) {
	set.StringSliceVar(&c.Servers, "etcd-servers", nil, "the `URLs` (scheme://host:port) of the etcd that replicas share their store in")
	set.StringVar(&c.CAFile, "etcd-cafile", "", "a PEM `file` of the issuers of etcd's certificates (default: the system's)")
	set.StringVar(&c.CertFile, "etcd-certfile", "", "a PEM `file` with the certificate to show to etcd")
	set.StringVar(&c.KeyFile, "etcd-keyfile", "", "a PEM `file` with that certificate's key")
	set.StringVar(&c.Prefix, "etcd-prefix", "", "the `path` that the store's keys in etcd start with (default /outrigger)")
}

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
			return fmt.Errorf("%s: --etcd-servers is missing; give a URL such as https://192.0.2.1:2379", alone.flags)
		case err != nil:
			return fmt.Errorf("%s: %w", alone.flags, err)
		}
	}
	return nil
}

// blameEtcd names the flag for an etcd that is out of reach.
func blameEtcd(err error) error {
	if errors.Is(err, store.ErrUnavailable) {
		return fmt.Errorf("--etcd-servers: %w", err)
	}
	return err
}

func migrateCommand() *cobra.Command { return &cobra.Command{Use: "migrate", Hidden: true} }
