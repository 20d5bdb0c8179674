// Package coretest starts a real server inside a Go test: its own store, its own
// certificates and a free port on loopback. There is no fake to drift from it.
package coretest

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers"
)

// Server is a running server. It stops when its test ends.
type Server struct {
	*core.Server
	// DataDir holds the store and, under plugins/NAME, each plugin's files.
	DataDir string

	https *http.Client
	stop  func()
}

// Start runs a server with the installers inside it, and returns once it is ready.
func Start(t testing.TB, all ...installers.APIInstaller) *Server {
	t.Helper()
	return StartConfig(t, core.Config{Installers: all})
}

// StartConfig is Start for any configuration. Unless cfg says otherwise, the data
// goes to a temporary folder and the log to the test's output.
func StartConfig(t testing.TB, cfg core.Config) *Server {
	t.Helper()
	cfg = withDefaults(t, cfg)
	server, err := core.New(cfg)
	if err != nil {
		t.Fatalf("start server: %v", err)
	}
	s := &Server{Server: server, DataDir: cfg.DataDir}
	transport := &http.Transport{ForceAttemptHTTP2: true}
	s.https = &http.Client{Transport: transport}

	ended := make(chan struct{})
	var runErr error
	go func() {
		defer close(ended)
		runErr = server.Run(context.Background()) // t.Context ends before the test's cleanups
	}()
	s.stop = sync.OnceFunc(func() {
		transport.CloseIdleConnections()
		closeErr := server.Close()
		<-ended
		if err := errors.Join(runErr, closeErr); err != nil {
			t.Errorf("run server: %v", err)
		}
	})
	t.Cleanup(s.stop)

	select {
	case <-server.Ready():
	case <-ended:
		t.Fatal("the server ended before it was ready")
	case <-time.After(patience):
		t.Fatalf("the server is not ready after %v; its log says why", patience)
	}
	if transport.TLSClientConfig, err = trust(cfg.DataDir); err != nil {
		t.Fatalf("read the server's CA: %v", err)
	}
	return s
}

func withDefaults(t testing.TB, cfg core.Config) core.Config {
	if cfg.DataDir == "" {
		cfg.DataDir = filepath.Join(t.TempDir(), "data")
	}
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	}
	if cfg.ShutdownTimeout == 0 {
		cfg.ShutdownTimeout = 20 * time.Second // so that a busy machine cuts nothing short
	}
	if cfg.Listener == nil && !cfg.HandlerOnly && cfg.SecurePort == 0 {
		cfg.SecurePort = core.AnyPort
	}
	return cfg
}

func trust(dataDir string) (*tls.Config, error) {
	ca, err := os.ReadFile(filepath.Join(dataDir, "pki", "ca.crt"))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	return &tls.Config{RootCAs: roots}, err
}

// HTTPClient returns a client that trusts the server and has no credentials, for
// requests to URL as a stranger or with a token. Client is the administrator's.
func (s *Server) HTTPClient() *http.Client { return s.https }

// Stop ends the server and its plugins early, and fails the test if that fails.
// Another can then start on DataDir, as after a reboot.
func (s *Server) Stop() { s.stop() }
