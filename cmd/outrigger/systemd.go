package main

import (
	"fmt"
	"net"
	"net/netip"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/settings"
	"github.com/outrigger-project/outrigger/core"
)

// onSocket returns cfg for a listener that systemd has passed. It refuses settings that
// ask for another address, which would otherwise go unheeded.
func onSocket(cfg core.Config, listener net.Listener, given *settings.Settings) (core.Config, error) {
	var bound netip.AddrPort
	if tcp, ok := listener.Addr().(*net.TCPAddr); ok {
		bound = tcp.AddrPort()
	}
	asked, _ := netip.ParseAddr(cfg.BindAddress) // it has been checked
	for _, s := range given.Given {
		otherAddress := s.Name == "bind-address" && asked.Unmap() != bound.Addr().Unmap() && (!asked.IsUnspecified() || !bound.Addr().IsUnspecified())
		otherPort := s.Name == "secure-port" && cfg.SecurePort != core.AnyPort && cfg.SecurePort != int(bound.Port())
		if otherAddress || otherPort {
			return cfg, fmt.Errorf("%s is %s, but systemd's socket listens on %s; remove the setting, or change ListenStream", s.Name, given.Value(s), listener.Addr())
		}
	}
	cfg.Listener, cfg.BindAddress, cfg.SecurePort = listener, "", 0
	return cfg, nil
}
