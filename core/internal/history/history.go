// Package history keeps the versions that objects have had, and shows them.
//
// A write costs it nothing but a byline, because the store already logs each
// record that is replaced. That log is short, so a save copies the versions from
// there into segments, in one transaction with a cursor that says how far it has
// come. A reader takes the segments, and the log after the cursor.
package history

import (
	"context"
	"log/slog"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

// Config holds what a Keeper needs. Every field is required.
type Config struct {
	// Store must take Secret records.
	Store    store.Store
	Registry *registry.Registry
	// Size bounds the bytes of all segments. At zero there is no history.
	Size int
	// Unlocked returns why encrypted records cannot be read, or nil.
	Unlocked func(context.Context) error
	Log      *slog.Logger
}

// Keeper saves and reads history. It remembers nothing, so all the servers of a
// store may use theirs at once.
type Keeper struct {
	cfg Config
	// saving spares two saves of one server the same work.
	saving chan struct{}
}

// New returns a Keeper. It must be called before any write to the registry.
func New(cfg Config) *Keeper {
	if cfg.Size > 0 {
		cfg.Registry.SignWrites(hasHistory)
	}
	return &Keeper{cfg: cfg, saving: make(chan struct{}, 1)}
}

// hasHistory leaves out what programs write all the time, and credentials that are
// meant to end.
func hasHistory(r *catalog.Resource) bool {
	if r.Stored == nil {
		return false
	}
	switch r.Collection {
	case "leases.coordination.k8s.io", "endpoints", "endpointslices.discovery.k8s.io",
		"oauthaccesstokens.oauth.openshift.io", "oauthauthorizetokens.oauth.openshift.io":
		return false
	}
	return r.Stored.Resource.TTL == 0
}
