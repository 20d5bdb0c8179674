// Package crd serves CustomResourceDefinitions, and the kinds that they define.
//
// A definition gets its status in the write that stores it, and that write
// returns only once the catalog has followed. Just two things happen later: a
// name is granted when its holder gives it up, and a deleted definition's
// objects are removed.
package crd

import (
	"context"
	"hash/maphash"
	"log/slog"
	"math"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/mirror"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/webhook"
	"github.com/outrigger-project/outrigger/internal/work"
	"github.com/outrigger-project/outrigger/store"
)

const collection = catalog.Definitions

// Config is what Definitions needs. Every field is required.
type Config struct {
	Store    store.Store
	Catalog  *catalog.Catalog
	Registry *registry.Registry
	// Caller calls conversion webhooks.
	Caller *webhook.Caller
	// GroupOwner says who, other than definitions, owns an API group.
	GroupOwner func(group string) (owner string, taken bool)
	Log        *slog.Logger
}

// Definitions keeps the catalog in step with the stored definitions. It is also
// the APIInstaller of their own kind.
type Definitions struct {
	cfg    Config
	mirror *mirror.Mirror
	queue  *work.Queue[string]
	sweeps *semaphore.Weighted
	packer *packer
	seed   maphash.Seed
	// refused holds the entries that the catalog would not take. Only the mirror uses it.
	refused map[string]catalog.Entry

	mu    sync.RWMutex
	known map[string]*definition
}

// New puts the stored definitions in the catalog, and adds its stages to the
// registry. Writes of definitions wait for Run.
func New(ctx context.Context, cfg Config) (*Definitions, error) {
	d := &Definitions{
		cfg: cfg, sweeps: semaphore.NewWeighted(maxSweeps), packer: newPacker(), seed: maphash.MakeSeed(),
		refused: map[string]catalog.Entry{}, known: map[string]*definition{},
	}
	// A clean-up waits for other people's finalizers, and must keep no other waiting.
	d.queue = work.New(work.Config[string]{Name: "customresourcedefinitions", Workers: math.MaxInt, Log: cfg.Log, Handle: d.tend})
	var err error
	if d.mirror, err = mirror.Load(ctx, cfg.Store, collection, d.apply); err != nil {
		return nil, err
	}
	cfg.Registry.Await(d.mirror)
	cfg.Registry.Use(registry.Gate, d.gate)
	cfg.Registry.Use(registry.Prepare, markTerminating)
	cfg.Registry.Use(registry.Settle, d.settleStatus)
	return d, nil
}

// Run follows changes and cleans up after deletions, until ctx ends or the store
// fails. It is not a controller that can be paused.
func (d *Definitions) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return d.mirror.Run(ctx) })
	group.Go(func() error { return d.queue.Run(ctx) })
	group.Go(func() error { return d.packer.run(ctx) })
	return group.Wait()
}

func (d *Definitions) lookup(name string) *definition {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.known[name]
}

// tend does what one revision of a definition waits for. A newer revision
// interrupts it, and is queued in its turn.
func (d *Definitions) tend(ctx context.Context, name string) error {
	def := d.lookup(name)
	if def == nil || def.pending == nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(def.pending.current, cancel)()

	var err error
	if def.pending.cleanup {
		err = d.cleanUp(ctx, def)
	} else {
		// Any write brings the status up to date.
		err = d.cfg.Registry.EditMetadata(ctx, key(name), func(*metav1.ObjectMeta) error { return nil })
	}
	if def.pending.current.Err() != nil {
		return nil // any error is about a revision that is gone
	}
	return err
}

func key(name string) store.Key { return store.Key{Collection: collection, ID: name} }
