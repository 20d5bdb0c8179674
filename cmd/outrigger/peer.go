package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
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

// checkPeerFlags has core check each flag alone, so that its error can name the flag.
func checkPeerFlags(c core.Config) error {
	p := c.Peers
	switch { // core would take these for unset
	case p.Interval == 0:
		return errors.New("--endpoint-reconcile-interval is 0; give a duration such as 10s")
	case p.APIServerCount == 0:
		return errors.New("--apiserver-count is 0; give 1 or more")
	}
	for _, alone := range []struct {
		flag string
		cfg  core.PeersConfig
	}{
		{"peer-name", core.PeersConfig{Name: p.Name}},
		{"endpoint-reconcile-interval", core.PeersConfig{Interval: p.Interval}},
		{"endpoint-reconciler-type", core.PeersConfig{EndpointReconciler: p.EndpointReconciler}},
		{"apiserver-count", core.PeersConfig{APIServerCount: p.APIServerCount}},
	} {
		if _, err := (core.Config{DataDir: c.DataDir, Peers: alone.cfg}).Complete(); err != nil {
			return fmt.Errorf("--%s: %w", alone.flag, err)
		}
	}
	return nil
}

func peerCommand() *cobra.Command {
	invite := &cobra.Command{Use: "invite NAME --data-dir DIR", Short: "Print a file with which one server can join, by outrigger serve --join", Args: arguments("NAME")}
	viaAdmin(invite, func(ctx context.Context, server *core.Admin, args []string, out io.Writer) error {
		file, err := server.InvitePeer(ctx, args[0])
		if err == nil {
			_, err = out.Write(file)
		}
		return err
	})
	remove := &cobra.Command{Use: "remove NAME --data-dir DIR", Short: "Remove a peer from the whole site for good, or withdraw its invitation", Args: arguments("NAME")}
	viaAdmin(remove, func(ctx context.Context, server *core.Admin, args []string, out io.Writer) error {
		err := server.RemovePeer(ctx, args[0])
		if err == nil {
			_, err = fmt.Fprintln(out, "removed", args[0])
		}
		return err
	})
	find := &cobra.Command{Use: "find NAME ADDRESS --data-dir DIR", Short: "Say where a peer is, after all addresses have changed at once", Args: arguments("NAME", "ADDRESS")}
	viaAdmin(find, func(ctx context.Context, server *core.Admin, args []string, out io.Writer) error {
		err := server.FindPeer(ctx, args[0], args[1])
		if err == nil {
			_, err = fmt.Fprintln(out, "found", args[0])
		}
		return err
	})
	peer := &cobra.Command{Use: "peer", Short: "Join servers into a site"}
	group(peer, invite, remove, find)
	return peer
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
