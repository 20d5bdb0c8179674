package core

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"syscall"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/connlimit"
)

// drainTime is how long requests in progress may take once shutdown has begun.
const drainTime = 10 * time.Second

func listen(ctx context.Context, cfg *Config) (net.Listener, error) {
	network, address := "tcp", netip.AddrPortFrom(netip.MustParseAddr(cfg.BindAddress), uint16(max(cfg.SecurePort, 0))) //nolint:gosec // Complete has checked both
	if address.Addr().Is4() {
		network = "tcp4" // or else 0.0.0.0 would take IPv6 too
	}
	listener, err := new(net.ListenConfig).Listen(ctx, network, address.String())
	switch {
	case errors.Is(err, syscall.EADDRINUSE), errors.Is(err, syscall.EACCES):
		return nil, fmt.Errorf("%w; choose another secure port", err)
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return nil, fmt.Errorf("%w; choose a bind address that this machine has", err)
	}
	return listener, err
}

// serve answers with handler until ctx ends, and returns once requests have drained.
func (e *endpoint) serve(ctx context.Context, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler:   connlimit.Drain(handler),
		TLSConfig: e.tls,
		// There is no WriteTimeout, which would cut watches. Each request has its own deadline.
		ReadHeaderTimeout: 10 * time.Second, // and for the handshake
		MaxHeaderBytes:    64 << 10,
		ConnContext:       connlimit.ConnContext,
		ConnState:         connlimit.ConnState,
		IdleTimeout:       2 * time.Minute,
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: 1000, MaxReadFrameSize: 256 << 10, MaxReceiveBufferPerStream: 256 << 10,
			SendPingTimeout: 3 * time.Minute, WriteByteTimeout: time.Minute,
		},
		// Anyone can cause a failed handshake, so those are not worth the flash.
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.ServeTLS(e.listener, "", "") }()
	select {
	case err := <-failed:
		return errors.Join(fmt.Errorf("accept connections: %w", err), server.Close())
	case <-ctx.Done():
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	if err := server.Shutdown(ctx); err != nil {
		log.Warn("closing the connections that have not finished", "after", drainTime)
		_ = server.Close() // its error is the listener's, which is closed already
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("accept connections: %w", err)
	}
	return nil
}
