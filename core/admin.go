package core

import (
	"context"

	"github.com/outrigger-project/outrigger/core/internal/admin"
	"github.com/outrigger-project/outrigger/internal/atomicfile"
)

// ErrNotRunning is in the error of an Admin whose data directory has no server.
var ErrNotRunning = admin.ErrNotRunning

// Admin gives commands to a running server through admin.sock in its data directory.
// That takes no credential, only the right to open the socket, which is the owner's.
// A server that is only a handler has no socket.
type Admin struct {
	dataDir string
}

// NewAdmin returns the Admin of whichever server runs on dataDir when it is used.
func NewAdmin(dataDir string) *Admin { return &Admin{dataDir: dataDir} }

func (s *Server) openAdmin(context.Context) error {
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
