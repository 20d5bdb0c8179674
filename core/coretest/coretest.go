// Package coretest starts a real server inside a Go test: its own store, its own
// certificates and a free port on loopback. There is no fake to drift from it.
//
// Start gives one test a server. New is for TestMain, and with RESTConfig takes the
// place of the etcd and kube-apiserver that controller-runtime's envtest would start.
package coretest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers"
)

// Server is a server that is running and ready.
type Server struct {
	*core.Server
	// DataDir holds the store and, under plugins/NAME, each plugin's files.
	DataDir string

	stranger http.Client
	admin    *rest.Config
	close    func() error
}

// Start runs a server with the installers inside it, until the test ends.
func Start(t testing.TB, all ...installers.APIInstaller) *Server {
	t.Helper()
	return StartConfig(t, core.Config{Installers: all})
}

// StartConfig is Start for any configuration. Unless cfg says otherwise, the data
// goes to a temporary folder of the test's, and the log to its output.
func StartConfig(t testing.TB, cfg core.Config) *Server {
	t.Helper()
	if cfg.DataDir == "" {
		cfg.DataDir = filepath.Join(t.TempDir(), "data")
	}
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	}
	s, err := New(cfg)
	if err != nil {
		t.Fatalf("start server: %v", err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Errorf("run server: %v", err)
		}
	})
	return s
}

// New runs a server until the caller closes it. Unless cfg says otherwise, the data goes
// to a temporary folder that Close removes, and warnings and errors to standard error.
func New(cfg core.Config) (*Server, error) {
	removeData := func() error { return nil }
	if cfg.DataDir == "" {
		dir, err := os.MkdirTemp("", "outrigger")
		if err != nil {
			return nil, err
		}
		cfg.DataDir, removeData = dir, func() error { return os.RemoveAll(dir) }
	}
	server, err := core.New(withDefaults(cfg))
	if err != nil {
		return nil, errors.Join(err, removeData())
	}

	s, ended := &Server{Server: server, DataDir: cfg.DataDir}, make(chan struct{})
	var runErr error
	go func() {
		defer close(ended)
		runErr = server.Run(context.Background())
	}()
	s.close = sync.OnceValue(func() error {
		if s.stranger.Transport != nil {
			s.stranger.CloseIdleConnections()
		}
		closeErr := server.Close()
		<-ended
		return errors.Join(runErr, closeErr, removeData())
	})

	select {
	case <-server.Ready():
		err = s.openClients()
	case <-ended:
		err = errors.New("the server ended before it was ready")
	case <-time.After(patience):
		err = fmt.Errorf("the server is not ready after %v; its log says why", patience)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func withDefaults(cfg core.Config) core.Config {
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
	cfg.ShutdownTimeout = cmp.Or(cfg.ShutdownTimeout, 20*time.Second) // so that a busy machine cuts nothing short
	if cfg.Listener == nil && !cfg.HandlerOnly {
		cfg.SecurePort = cmp.Or(cfg.SecurePort, core.AnyPort)
	}
	return cfg
}

// Close ends the server and its plugins, and returns what went wrong while it ran. A test
// that has used Start may call it early, and start another on DataDir, as after a reboot.
func (s *Server) Close() error { return s.close() }
