package core

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/connlimit"
	"github.com/outrigger-project/outrigger/core/internal/machine"
)

// endpoint is the server's place on the network.
type endpoint struct {
	place *machine.Place
	// url and kubeconfig are empty if the listener is not for TCP.
	url, kubeconfig string
	tls             *tls.Config
}

// openEndpoint listens, issues the certificate, and writes the administrator's kubeconfig.
func (s *Server) openEndpoint(ctx context.Context) (err error) {
	if err := errors.Join(s.loadClientCAs(), s.loadServingCertificate()); err != nil || s.cfg.HandlerOnly {
		return err
	}
	if s.listener == nil {
		if s.listener, err = listen(ctx, &s.cfg); err != nil {
			return err
		}
	}
	system := machine.This()
	if s.cfg.TLS.system != nil {
		system = *s.cfg.TLS.system
	}
	advertise, _ := netip.ParseAddr(s.cfg.AdvertiseAddress) // Complete has checked it, if it is set
	s.observers.connections = connlimit.New(s.cfg.Connections.Max, s.cfg.Connections.MaxPerSource)
	e := &endpoint{
		place: machine.Locate(machine.Config{
			Bound: tcpAddress(s.listener.Addr()), Advertise: advertise, Rename: s.keys.Rename, System: system, Log: s.cfg.Logger,
		}),
		tls: &tls.Config{GetConfigForClient: s.handshake},
	}
	if local := e.place.Local(); local.IsValid() {
		e.url, e.kubeconfig = "https://"+local.String(), s.keys.AdminKubeconfig()
	}
	s.endpoint = e
	return s.whenRoom("admin.kubeconfig", s.keys.Serve(e.url, e.place.Names()), s.keys.Save)
}

// advertisedURL returns where others reach the server now, or "" if not by TCP.
func (e *endpoint) advertisedURL() string {
	if e.url == "" {
		return ""
	}
	return "https://" + e.place.Advertised().String()
}

// handshake returns the certificate and the issuers that hold for a new connection.
func (s *Server) handshake(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	if s.site != nil {
		if forPeer, err := s.site.TLS(hello); forPeer != nil || err != nil {
			return forPeer, err
		}
	}
	s.certificates.clock.Look(time.Now())
	dialled := tcpAddress(hello.Conn.LocalAddr()).Addr().Unmap().WithZone("")
	s.endpoint.place.Dialled(dialled, hello.ServerName)
	return s.keys.TLS(dialled, hello.ServerName), nil
}

// tcpAddress is invalid for any other network.
func tcpAddress(address net.Addr) netip.AddrPort {
	if tcp, ok := address.(*net.TCPAddr); ok {
		return tcp.AddrPort()
	}
	return netip.AddrPort{}
}
