package core

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"

	"github.com/outrigger-project/outrigger/core/internal/httpserver"
)

// ConnectionsConfig bounds the connections to the server's own listener. At a limit,
// whoever holds the most loses one. A negative value means no bound.
type ConnectionsConfig struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Max counts all of them, and MaxPerSource those of one IP address. The defaults
	// are 2048 and 1024.
	Max, MaxPerSource int
}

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

// serveEndpoint answers until ctx ends, and returns once requests have drained.
func (s *Server) serveEndpoint(ctx context.Context) error {
	return httpserver.Run(ctx, httpserver.Config{
		Listener: s.listener, Limiter: s.observers.connections, TLS: s.endpoint.tls, Handler: s.Handler(),
		DrainTime: s.cfg.drainTime(), Log: s.cfg.Logger,
	})
}
