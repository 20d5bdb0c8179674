package core

import (
	"context"

	"github.com/outrigger-project/outrigger/core/internal/admin"
)

type peerArguments struct {
	Name    string `json:"name"`
	Address string `json:"address,omitempty"`
}

const (
	invitePeer admin.Command[peerArguments, []byte]   = "peer/invite"
	removePeer admin.Command[peerArguments, struct{}] = "peer/remove"
	findPeer   admin.Command[peerArguments, struct{}] = "peer/find"
)

// InvitePeer returns a join file, with which one server can join this one's site under
// the given name. It is a secret until it has been used.
func (a *Admin) InvitePeer(ctx context.Context, name string) ([]byte, error) {
	return invitePeer.Call(ctx, a.dataDir, peerArguments{Name: name})
}

// RemovePeer removes a peer from the whole site, whose name can then never be used
// again. Given the name in an unused join file, it withdraws that.
func (a *Admin) RemovePeer(ctx context.Context, name string) error {
	_, err := removePeer.Call(ctx, a.dataDir, peerArguments{Name: name})
	return err
}

// FindPeer has the server look for a peer at an address, such as 192.0.2.1:6443. Servers
// find each other by themselves, unless all their addresses have changed at once.
func (a *Admin) FindPeer(ctx context.Context, name, address string) error {
	_, err := findPeer.Call(ctx, a.dataDir, peerArguments{Name: name, Address: address})
	return err
}

func (s *Server) servePeerCommands(socket *admin.Server) {
	invitePeer.Serve(socket, func(ctx context.Context, args peerArguments) ([]byte, error) {
		if s.site == nil {
			return nil, errReplica
		}
		return s.site.Invite(ctx, args.Name)
	})
	removePeer.Serve(socket, func(ctx context.Context, args peerArguments) (none struct{}, _ error) {
		if s.site == nil {
			return none, errReplica
		}
		return none, s.site.Remove(ctx, args.Name, false)
	})
	findPeer.Serve(socket, func(ctx context.Context, args peerArguments) (none struct{}, _ error) {
		if s.site == nil {
			return none, errReplica
		}
		return none, s.site.Find(ctx, args.Name, args.Address)
	})
}
