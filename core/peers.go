package core

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/outrigger-project/outrigger/installers/peers"
)

// PeersConfig says how a server keeps track of other servers.
type PeersConfig struct{}

func (c *Config) completePeers() error { return nil }

// peering is the server's standing among others.
type peering struct{}

func (s *Server) openPeers(ctx context.Context) error {
	enabled := runtimeConfig(s.cfg.RuntimeConfig).enabled
	if s.endpoint == nil || !s.endpoint.advertised.IsValid() || !enabled(corev1.SchemeGroupVersion) || !enabled(discoveryv1.SchemeGroupVersion) {
		return nil
	}
	return s.installBuiltIn(ctx, "peers", peers.New(peers.Config{Address: s.endpoint.advertised}))
}
