// Package trial keeps change sets, and takes back those that are not confirmed in time.
//
// A trial is committed with the changes that it is about, and with the records that those
// replace. While it runs, its objects are locked, so putting those records back is all
// that a revert has to do. That is one transaction, which needs no plugin and no hook.
package trial

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/mirror"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/changeset"
	"github.com/outrigger-project/outrigger/internal/work"
	"github.com/outrigger-project/outrigger/store"
)

// Config is what a Keeper works with.
type Config struct {
	Store    store.Store
	Registry *registry.Registry
	// Recount puts the quotas of a namespace right, in a view.
	Recount func(ctx context.Context, v *registry.View, namespace string) error
	// Shared says that the store outlives this server, whose start then ends no trial.
	Shared bool
	Log    *slog.Logger
}

// Keeper keeps the sets of one store. On a shared store each server has one, and
// whichever first sees a deadline pass reverts the trial.
type Keeper struct {
	cfg    Config
	mirror *mirror.Mirror
	queue  *work.Queue[string]
	// locks is nil while no trial runs.
	locks atomic.Pointer[locks]
	// restored is closed once no trial from before the start is left.
	restored chan struct{}
	restore  func()

	mu      sync.Mutex
	running map[string]*running
	ended   map[string]store.Version
}

// running is a trial, as this server has seen it.
type running struct {
	*Set
	// began has only a monotonic reading that counts.
	began       time.Time
	interrupted bool
}

// New loads the sets, and adds the lock to the pipeline. Follow must run before any write.
func New(ctx context.Context, cfg Config) (_ *Keeper, err error) {
	k := &Keeper{cfg: cfg, running: map[string]*running{}, ended: map[string]store.Version{}, restored: make(chan struct{})}
	k.restore = sync.OnceFunc(func() { close(k.restored) })
	k.queue = work.New(work.Config[string]{Name: "change sets", Workers: 4, Log: cfg.Log, Handle: k.handle})
	starting := !cfg.Shared
	if k.mirror, err = mirror.Load(ctx, cfg.Store, sets, func(changes []mirror.Change) { k.apply(changes, starting) }); err != nil {
		return nil, err
	}
	starting = false
	cfg.Registry.Await(k.mirror)
	cfg.Registry.Use(registry.Settle, k.enforce)
	return k, nil
}

// Follow keeps the locks in step with the store, until ctx ends or the store fails.
func (k *Keeper) Follow(ctx context.Context) error { return k.mirror.Run(ctx) }

// Run ends trials when they are due, until ctx ends.
func (k *Keeper) Run(ctx context.Context) error { return k.queue.Run(ctx) }

func (k *Keeper) apply(changes []mirror.Change, interrupted bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, c := range changes {
		earlier := k.running[c.ID]
		delete(k.running, c.ID)
		delete(k.ended, c.ID)
		if c.Record == nil {
			continue
		}
		s, err := decodeSet(c.Record)
		if err != nil || s.Phase != changeset.OnTrial {
			k.ended[c.ID] = c.Record.Version
			continue
		}
		r := &running{Set: s, began: time.Now().Add(-s.Elapsed), interrupted: interrupted}
		if earlier != nil && earlier.Meta.UID == s.Meta.UID {
			if r.interrupted = earlier.interrupted; earlier.began.Before(r.began) {
				r.began = earlier.began
			}
		}
		k.running[c.ID] = r
		k.queue.Add(c.ID)
	}
	k.locks.Store(locksOf(k.running))
	if len(k.ended) > keptSets+pruneBatch {
		k.queue.Add(pruning)
	}
	if len(k.interrupted()) == 0 {
		k.restore()
	}
}

// interrupted names the trials from before the start. The caller holds mu.
func (k *Keeper) interrupted() (names []string) {
	for name, r := range k.running {
		if r.interrupted {
			names = append(names, name)
		}
	}
	return names
}

// age returns how long a trial has run, and whether that was before the start.
func (k *Keeper) age(s *Set) (_ time.Duration, interrupted bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if r := k.running[s.Meta.Name]; r != nil && r.Meta.UID == s.Meta.UID {
		return max(time.Since(r.began), s.Elapsed), r.interrupted
	}
	return s.Elapsed, false
}

// Left returns the time to a running trial's nearest deadline.
func (k *Keeper) Left(s *Set) time.Duration {
	age, interrupted := k.age(s)
	if _, deadline := s.Needs(); !interrupted {
		return max(deadline-age, 0)
	}
	return 0
}

// RevertInterrupted takes back the trials that were running when the server last stopped.
// Run goes on trying those that fail.
func (k *Keeper) RevertInterrupted(ctx context.Context) {
	k.mu.Lock()
	names := k.interrupted()
	k.mu.Unlock()
	for _, name := range names {
		if err := k.handle(ctx, name); err != nil && ctx.Err() == nil {
			k.cfg.Log.Error("cannot revert an unconfirmed change set yet; nothing is reconciled until it is reverted or confirmed", "name", name, "error", err)
		}
	}
}

// AfterRestoring returns a loop that starts only once no trial from before the start is left.
func (k *Keeper) AfterRestoring(loop controller.Loop) controller.Loop {
	return func(ctx context.Context) error {
		select {
		case <-k.restored:
			return loop(ctx)
		case <-ctx.Done():
			return nil
		}
	}
}
