// Package etcd is the store in an etcd cluster, which several servers can share. Beside
// the records it holds what they need to work together: leases, elections and a note
// from each. docs/storage.md describes the format.
package etcd

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
	"github.com/outrigger-project/outrigger/internal/sealed"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/etcd/internal/cluster"
	"github.com/outrigger-project/outrigger/store/internal/feed"
)

// watchBytes bounds the records held in memory for watchers that have yet to read
// them. Slower watchers read from etcd.
const watchBytes = 4 << 20

// Store is a store.Store whose reads are never stale. While etcd is out of reach,
// calls fail with store.ErrUnavailable after five seconds, and watchers wait.
type Store struct {
	seal //nolint:unused // store.Store needs its method

	cfg    Config
	client *cluster.Client
	keys   keys

	// These are set by adopt.
	epoch
	marker      marker
	markerBytes []byte

	hub *feed.Hub
	// seen is the latest transaction known, and compacted a revision before which
	// etcd is known to have no history.
	seen, compacted watermark
	hints           hints
	pageSizes       pageSizes
	syncs           syncs
	leases          leases

	// life ends with ErrClosed, or with the reason for Err.
	life      context.Context
	endLife   context.CancelCauseFunc
	stopLoops func()
	// commits is shared by the commits in progress, and taken by Close.
	commits sync.RWMutex
	close   func() error
}

// seal keeps the mark from being a field that others can see.
type seal = sealed.Mark //nolint:unused // Store embeds it

var _ store.Store = (*Store)(nil)

// Open opens the store under cfg.Prefix, or creates it. ctx bounds only the opening.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	return open(ctx, cfg, (*Store).load)
}

// open connects, has settle adopt a marker, and starts to follow the store.
func open(ctx context.Context, cfg Config, settle func(*Store, context.Context) error) (*Store, error) {
	s, err := connect(cfg)
	if err != nil {
		return nil, err
	}
	if err = settle(s, ctx); err == nil {
		err = s.start(ctx)
	}
	if err == nil {
		return s, nil
	}
	s.endLife(store.ErrClosed)
	s.client.Close()
	if errors.Is(err, store.ErrUnavailable) && !errors.Is(err, store.ErrFull) {
		err = fmt.Errorf("%w; start etcd, or correct the etcd servers and their TLS files", err)
	}
	return nil, fmt.Errorf("open %s: %w", s.name(), err)
}

func connect(cfg Config) (*Store, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	cfg.historyBytes = cmp.Or(cfg.historyBytes, 64<<20)
	cfg.historyChanges = cmp.Or(cfg.historyChanges, 50_000)
	cfg.Log = cmp.Or(cfg.Log, slog.New(slog.DiscardHandler))

	var security *tls.Config
	addresses, secure, err := cfg.addresses()
	if err == nil && secure {
		security, err = cfg.tls()
	}
	if err != nil {
		return nil, err
	}
	s := &Store{cfg: cfg, keys: keys(cfg.prefix() + "/")}
	if s.client, err = cluster.New(addresses, security); err != nil {
		return nil, err
	}
	s.leases.store, s.leases.held = s, map[string]*claim{}
	s.life, s.endLife = context.WithCancelCause(context.Background())
	s.close = sync.OnceValue(s.shutDown)
	return s, nil
}

func (s *Store) start(ctx context.Context) error {
	now, err := s.read(ctx)
	if err != nil {
		return err
	}
	if err := s.saveSeen(); atomicfile.NoSpace(err) {
		s.cfg.Log.Warn("could not note the store's last version", "error", err)
	} else if err != nil {
		return err
	}
	s.hub = feed.NewHub(feed.Source{Replay: s.replay, Usable: s.usable, Ended: s.life.Done()}, s.end(now.head), watchBytes)
	s.syncs.wanted = make(chan struct{}, 1)

	running, cancel := context.WithCancel(s.life)
	var loops sync.WaitGroup
	loops.Go(func() { s.follow(running, now) })
	loops.Go(func() { s.serveSyncs(running) })
	loops.Go(func() { s.keepSeen(running) })
	s.stopLoops = func() {
		cancel()
		loops.Wait()
	}
	return nil
}

func (s *Store) name() string {
	return fmt.Sprintf("the store %s in etcd at %s", s.cfg.prefix(), strings.Join(s.cfg.Servers, ","))
}

// Err returns why the store has stopped for good, or nil. It stops when etcd is
// restored or emptied under it, and opening it again clears the error. An outage
// is no such error; Version shows that.
func (s *Store) Err() error {
	if err := context.Cause(s.life); !errors.Is(err, store.ErrClosed) {
		return err
	}
	return nil
}

// Close implements store.Store.
func (s *Store) Close() error { return s.close() }

func (s *Store) shutDown() error {
	s.commits.Lock()
	s.stop(store.ErrClosed)
	s.commits.Unlock()
	s.stopLoops()
	s.client.Close()
	s.noteSeen()
	return nil
}

// stop has all calls fail with the first reason given.
func (s *Store) stop(reason error) {
	if s.endLife(reason); s.hub != nil {
		s.hub.Fail(context.Cause(s.life))
	}
}

func (s *Store) fail(reason error) error {
	if s.life.Err() == nil {
		s.cfg.Log.Error("the store has stopped", "error", reason)
	}
	s.stop(reason)
	return context.Cause(s.life)
}

func (s *Store) usable(ctx context.Context) error {
	return cmp.Or(context.Cause(s.life), ctx.Err())
}

// explain gives the reason why a call failed, if that is the store's end.
func (s *Store) explain(err error) error {
	if errors.Is(err, store.ErrUnconfirmed) {
		return err
	}
	return cmp.Or(context.Cause(s.life), err)
}

// watermark is a number that only rises.
type watermark struct{ atomic.Int64 }

func (w *watermark) raise(to int64) {
	for old := w.Load(); old < to && !w.CompareAndSwap(old, to); {
		old = w.Load()
	}
}
