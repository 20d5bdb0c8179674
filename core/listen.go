package core

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/pki"
)

// drainTime is how long requests in progress may take once shutdown has begun.
const drainTime = 10 * time.Second

// endpoint is the server's place on the network.
type endpoint struct {
	listener net.Listener
	// advertised is where others reach it. It is invalid, and url and kubeconfig
	// are empty, if the listener is not for TCP.
	advertised      netip.AddrPort
	url, kubeconfig string
	tls             *tls.Config
}

func (s *Server) openEndpoint(ctx context.Context) (err error) {
	if s.cfg.HandlerOnly {
		return nil
	}
	if s.listener == nil {
		if s.listener, err = listen(ctx, &s.cfg); err != nil {
			return err
		}
	}
	s.endpoint, err = newEndpoint(s.limitConnections(s.listener), s.cfg.AdvertiseAddress, s.keys, s.keys.ClientCAs())
	return err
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

// newEndpoint issues the certificate for a listener, and writes the
// administrator's kubeconfig.
func newEndpoint(listener net.Listener, advertise string, keys *pki.PKI, clientCAs *x509.CertPool) (*endpoint, error) {
	e := &endpoint{listener: listener}
	names := []string{"kubernetes", "kubernetes.default", "kubernetes.default.svc"}
	if hostname, err := os.Hostname(); err == nil {
		names = append(names, hostname)
	}
	if tcp, ok := listener.Addr().(*net.TCPAddr); ok {
		bound := tcp.AddrPort()
		local, reachable := addressesOf(bound.Addr().Unmap())
		if advertised, err := netip.ParseAddr(advertise); err == nil {
			reachable = append([]netip.Addr{advertised}, reachable...)
		}
		for _, addr := range reachable {
			names = append(names, addr.WithZone("").String())
		}
		e.advertised = netip.AddrPortFrom(reachable[0].WithZone(""), bound.Port())
		e.url = "https://" + netip.AddrPortFrom(local, bound.Port()).String()
	}

	cert, err := keys.Serving(names...)
	if err != nil {
		return nil, err
	}
	// The authenticator checks a client's certificate, so that a bad one gets a 401.
	e.tls = &tls.Config{Certificates: []tls.Certificate{cert}, ClientAuth: tls.RequestClientCert, ClientCAs: clientCAs, MinVersion: tls.VersionTLS12}
	if e.url != "" {
		e.kubeconfig, err = keys.WriteKubeconfig(e.url, keys.CA())
	}
	return e, err
}

// addressesOf returns how a listener is reached from this machine, and from
// anywhere, the best way first.
func addressesOf(bound netip.Addr) (local netip.Addr, reachable []netip.Addr) {
	if !bound.IsUnspecified() {
		return bound, []netip.Addr{bound}
	}
	addresses, _ := net.InterfaceAddrs() // without them, loopback will do
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().IsGlobalUnicast() && (bound.Is6() || prefix.Addr().Is4()) {
			reachable = append(reachable, prefix.Addr())
		}
	}
	local = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	return local, append(reachable, local)
}

// serve answers with handler until ctx ends, and returns once requests have drained.
func (e *endpoint) serve(ctx context.Context, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler:   handler,
		TLSConfig: e.tls,
		// There is no WriteTimeout, which would cut watches. Each request has its own deadline.
		ReadHeaderTimeout: 20 * time.Second,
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
