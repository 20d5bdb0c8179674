package core

import (
	"context"

	"github.com/outrigger-project/outrigger/core/internal/manifests"
)

func (s *Server) openManifests(context.Context) error {
	if dir := s.cfg.ManifestDir; dir != "" {
		s.manifests = manifests.New(manifests.Config{Dir: dir, Store: s.store, Catalog: s.catalog, Registry: s.registry, Log: s.cfg.Logger})
	}
	return nil
}
