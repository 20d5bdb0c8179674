// Package crypt lies on top of an engine, and encrypts the bodies of the records
// that are marked Secret. The engine never sees their text, so neither does its
// history. Data keys are kept in the store, wrapped with the key in a file.
// docs/encryption.md describes the format.
package crypt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/outrigger-project/outrigger/store"
)

// Options describes a Store. Only KeyFile is required.
type Options struct {
	// KeyFile is created, in a folder that exists, if the store has no keys yet.
	KeyFile string
	// Shared says that other processes open the store too. Its first data key is
	// then made at once, so that one with another key file hears of it at once.
	Shared bool
	// Grace is how long watchers and lists get to pass rewritten records, before
	// history is dropped.
	Grace time.Duration
	// Log hears of a key file that is missing or wrong. Nil discards.
	Log *slog.Logger
}

// engine keeps the embedded store from being a field that others can reach.
type engine = store.Store

// Store is a store.Store that takes Secret records. Each costs 40 bytes more, and
// a transaction that puts any has room for one operation less.
//
// While the key file is missing or wrong, the store is locked: whatever needs a key
// fails with store.ErrLocked, and looks at the file again. All else works.
type Store struct {
	engine
	opts Options
	file keyFile
	ring atomic.Pointer[ring]

	mu sync.Mutex
	// fileKeys is every key that the file has been seen to hold.
	fileKeys []*secret

	rotating sync.Mutex
}

// Open returns engine with encryption, locked or not. Closing that closes engine.
func Open(ctx context.Context, engine store.Store, opts Options) (*Store, error) {
	if opts.KeyFile == "" {
		return nil, errors.New("no key file is named")
	}
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	s := &Store{engine: engine, opts: opts, file: keyFile(opts.KeyFile)}
	s.ring.Store(&ring{})
	r, err := s.load(ctx)
	switch {
	case err != nil:
	case !r.unborn():
		s.mend(ctx, r)
	case opts.Shared:
		_, err = s.born(ctx)
	default: // now, so that a backup or a copy of its folder cannot miss it
		_, err = s.file.ensure()
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Check returns why the store is locked, or nil.
func (s *Store) Check(ctx context.Context) error {
	r, err := s.load(ctx)
	if err != nil {
		return err
	}
	return r.locked
}

// Get implements store.Store. A record that it cannot decrypt gives a *store.DamageError.
func (s *Store) Get(ctx context.Context, key store.Key) (*store.Record, error) {
	for tried := store.Absent; ; {
		rec, err := s.engine.Get(ctx, key)
		if err != nil || rec.KeyID == 0 {
			return rec, err
		}
		r := s.ring.Load()
		if !r.opens(rec) {
			if r, err = s.load(ctx); err != nil {
				return nil, err
			}
		}
		if r.has(rec.KeyID) || rec.Version == tried {
			return r.decrypt(rec)
		}
		tried = rec.Version // a rotation may have rewritten it since, and retired its key
	}
}

// List implements store.Store. In a locked store it fails at an encrypted record,
// rather than give a list from which they all seem to have gone.
func (s *Store) List(ctx context.Context, q store.Query) (store.Page, error) {
	for {
		page, err := s.engine.List(ctx, q)
		if err != nil || !slices.ContainsFunc(page.Records, isEncrypted) {
			return page, err
		}
		switch err := s.decryptPage(ctx, &page); {
		case err == nil:
			return page, nil
		case q.At != 0 || !errors.Is(err, errRetired):
			return store.Page{}, err
		}
		q.Reuse = nil
	}
}

func isEncrypted(rec *store.Record) bool { return rec != nil && rec.KeyID != 0 }

var errRetired = fmt.Errorf("%w: a key has been retired since then", store.ErrExpired)

func (s *Store) decryptPage(ctx context.Context, page *store.Page) (err error) {
	r := s.ring.Load()
	if slices.ContainsFunc(page.Records, func(rec *store.Record) bool { return !r.opens(rec) }) {
		if r, err = s.load(ctx); err != nil {
			return err
		}
	}
	readable := page.Records[:0]
	for _, rec := range page.Records {
		switch plain, err := r.decrypt(rec); {
		case err == nil:
			readable = append(readable, plain)
		case errors.Is(err, store.ErrLocked):
			return err
		case !r.has(rec.KeyID) && r.copies[r.source] > page.Version:
			return errRetired
		default:
			page.Damaged = append(page.Damaged, rec.Key)
		}
	}
	page.Records = readable
	return nil
}

// Commit implements store.Store.
func (s *Store) Commit(ctx context.Context, ops []store.Op) (store.Version, error) {
	if !slices.ContainsFunc(ops, putsSecret) {
		return s.engine.Commit(ctx, ops)
	}
	for r, stale := s.ring.Load(), false; ; stale = true {
		if stale || r.unborn() || r.locked != nil {
			var err error
			if r, err = s.born(ctx); err != nil {
				return 0, err
			}
		}
		if r.locked != nil {
			return 0, r.locked
		}
		// The check goes last, so that the caller's ops keep their positions.
		encrypted := append(slices.Clip(ops), r.unchanged())
		for i, op := range ops {
			if putsSecret(op) {
				encrypted[i].Value = r.encrypt(op.Key, op.Value)
			}
		}
		if first, err := s.engine.Commit(ctx, encrypted); !blames(err, ringKey(r.source)) {
			return first, err
		}
	}
}

func putsSecret(op store.Op) bool { return op.Action == store.Put && op.Value.Secret }

// blames reports whether a commit has failed on the condition for key.
func blames(err error, key store.Key) bool {
	if conflict, ok := errors.AsType[*store.ConflictError](err); ok {
		return conflict.Key == key
	}
	damage, ok := errors.AsType[*store.DamageError](err)
	return ok && damage.Key == key
}
