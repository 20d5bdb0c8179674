package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/outrigger-project/outrigger/core"
)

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
