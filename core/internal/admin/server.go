package admin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
)

// Server answers commands.
type Server struct {
	dataDir  string
	log      *slog.Logger
	commands http.ServeMux
	listener *net.UnixListener
}

// NewServer returns a server that has no socket and no commands yet.
func NewServer(dataDir string, log *slog.Logger) *Server { return &Server{dataDir: dataDir, log: log} }

// Listen creates the socket, in place of any that a killed server has left. The caller
// must have the data directory to itself, as it does once the store is open.
func (s *Server) Listen() error {
	// The socket is made in a private folder, so that it is never open to others.
	private := filepath.Join(s.dataDir, ".admin")
	defer os.RemoveAll(private)
	err := errors.Join(os.RemoveAll(private), os.Mkdir(private, 0o700))
	// A folder takes a block, which a full disk lacks. A socket takes none.
	if keys := filepath.Join(s.dataDir, "pki"); atomicfile.NoSpace(err) && isPrivate(keys) {
		private, err = keys, os.RemoveAll(filepath.Join(keys, socketName))
	}
	if err == nil {
		err = withShortPath(private, func(path string) (err error) {
			s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("create %s: %w", s.path(), err)
	}
	s.listener.SetUnlinkOnClose(false)
	made := filepath.Join(private, socketName)
	if err = os.Chmod(made, 0o600); err == nil {
		err = os.Rename(made, s.path())
	}
	if err != nil {
		err = errors.Join(fmt.Errorf("create %s: %w", s.path(), err), s.listener.Close())
		s.listener = nil // what is in its place is not ours to remove
		return err
	}
	return nil
}

func isPrivate(dir string) bool {
	info, err := os.Lstat(dir)
	return err == nil && info.Mode() == fs.ModeDir|0o700
}

func (s *Server) path() string { return filepath.Join(s.dataDir, socketName) }

// Run answers until ctx ends, which also ends the commands in progress.
func (s *Server) Run(ctx context.Context) error {
	server := &http.Server{
		Handler: &s.commands, ReadHeaderTimeout: 20 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    slog.NewLogLogger(s.log.Handler(), slog.LevelError),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return errors.Join(fmt.Errorf("accept on %s: %w", s.path(), err), server.Close())
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if server.Shutdown(draining) != nil {
		_ = server.Close() // its error is the listener's, which is closed already
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Close removes the socket.
func (s *Server) Close() error {
	if s.listener == nil {
		return nil
	}
	_ = s.listener.Close() // Run may have done so
	if err := os.Remove(s.path()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
