package core

import (
	"context"

	"github.com/outrigger-project/outrigger/core/internal/admin"
	"github.com/outrigger-project/outrigger/internal/atomicfile"
)

// Admin gives commands to a running server through admin.sock in its data directory.
// That takes no credential, only the right to open the socket, which is the owner's.
// A server that is only a handler has no socket.
type Admin struct {
	dataDir string
}

// NewAdmin returns the Admin of whichever server runs on dataDir when it is used.
func NewAdmin(dataDir string) *Admin { return &Admin{dataDir: dataDir} }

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

func (s *Server) openAdmin() error {
	if s.cfg.HandlerOnly {
		return nil
	}
	socket := admin.NewServer(s.cfg.DataDir, s.cfg.Logger)
	s.servePeerCommands(socket)
	s.serveUserCommands(socket)
	s.serveCertificateCommands(socket)
	s.serveKeyCommands(socket)
	s.serveStatusCommand(socket)
	s.serveBackupCommand(socket)
	s.serveConsoleCommand(socket)
	err := socket.Listen()
	if err != nil {
		// Some file systems cannot hold a socket, and the API does not depend on it.
		s.cfg.Logger.Warn("commands that take --data-dir will not reach this server", "error", err)
	}
	// Unlike a worker, it also answers while the bootstrap fails.
	s.closers, s.followers = append(s.closers, socket.Close), append(s.followers, func(ctx context.Context) error {
		if atomicfile.NoSpace(err) {
			err = awaitRoom(ctx, socket.Listen)
		}
		if err != nil {
			return nil //nolint:nilerr // it has been logged
		}
		return socket.Run(ctx)
	})
	return nil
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
