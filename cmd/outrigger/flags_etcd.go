package main

import (
	"cmp"
	"errors"
	"fmt"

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

func checkEtcdFlags(c *core.Config) error {
	e := c.Etcd
	check := func(flag string, part core.EtcdConfig) error {
		part.Servers = e.Servers
		err := alone(flag, core.Config{Etcd: part})
		if err != nil && len(e.Servers) == 0 {
			return fmt.Errorf("--%s: %w", flag, errNoEtcdServers)
		}
		return err
	}
	return cmp.Or(
		check("etcd-servers", core.EtcdConfig{}),
		check("etcd-prefix", core.EtcdConfig{Prefix: e.Prefix}),
		check("etcd-cafile", core.EtcdConfig{CAFile: e.CAFile}),
		check("etcd-certfile and --etcd-keyfile", e),
	)
}

// blameEtcd names the flag for an etcd that is out of reach.
func blameEtcd(err error) error {
	if errors.Is(err, store.ErrUnavailable) && !errors.Is(err, store.ErrFull) && !errors.Is(err, bolt.ErrDamaged) {
		return fmt.Errorf("--etcd-servers: %w", err)
	}
	return err
}
