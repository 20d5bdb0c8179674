package core

import (
	"context"

	"github.com/outrigger-project/outrigger/installers/peers"
)

// PeersConfig says how a server keeps track of other servers.
type PeersConfig struct{}

func (c *Config) completePeers() error { return nil }

// peering is the server's standing among others.
type peering struct{}

func (s *Server) openPeers(ctx context.Context) error {
	if s.endpoint == nil || !s.endpoint.advertised.IsValid() {
		return nil
	}
	return s.installBuiltIn(ctx, "peers", peers.New(peers.Config{Address: s.endpoint.advertised}))
}
