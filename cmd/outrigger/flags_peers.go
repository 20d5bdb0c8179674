package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/core"
)

func registerPeerFlags(set *pflag.FlagSet, c *core.PeersConfig) {
	set.StringVar(&c.Name, "peer-name", "", "the server's `name` among its peers (default: the join file's, the machine's, or a replica's address)")
	set.StringVar(&c.JoinFile, "join", "", "a `file` from 'outrigger peer invite', to join that server's site; later starts need it no more")
	set.DurationVar(&c.Interval, "endpoint-reconcile-interval", 10*time.Second, "the time between renewals of the server's lease, which lasts half as long again")
	set.StringVar((*string)(&c.EndpointReconciler), "endpoint-reconciler-type", string(core.ReconcileByLease), "the `way` to keep default/kubernetes: lease, master-count or none")
	set.IntVar(&c.APIServerCount, "apiserver-count", 1, "the `number` of replicas, for master-count")
}

func checkPeerFlags(c *core.Config) error {
	p := c.Peers
	switch { // core would take these for unset
	case p.Interval == 0:
		return errors.New("--endpoint-reconcile-interval is 0; give a duration such as 10s")
	case p.APIServerCount == 0:
		return errors.New("--apiserver-count is 0; give 1 or more")
	}
	return cmp.Or(
		alone("peer-name", core.Config{Peers: core.PeersConfig{Name: p.Name}}),
		alone("endpoint-reconcile-interval", core.Config{Peers: core.PeersConfig{Interval: p.Interval}}),
		alone("endpoint-reconciler-type", core.Config{Peers: core.PeersConfig{EndpointReconciler: p.EndpointReconciler}}),
		alone("apiserver-count", core.Config{Peers: core.PeersConfig{APIServerCount: p.APIServerCount}}),
	)
}
