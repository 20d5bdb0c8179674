package crypt

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/outrigger-project/outrigger/store"
)

// Key describes a data key.
type Key struct {
	ID uint64
	// Current is set for the one that new writes use.
	Current bool
	// Lost says that the key file does not unwrap it.
	Lost bool
	// Records counts those that it protects, history aside.
	Records int
}

// Keys returns the data keys, the oldest first. It reads every record's header.
func (s *Store) Keys(ctx context.Context) ([]Key, error) {
	counts, err := s.census(ctx)
	if err != nil {
		return nil, err
	}
	r, err := s.load(ctx)
	if err != nil {
		return nil, err
	}
	if len(r.keys) == 0 {
		return nil, r.locked
	}
	keys := make([]Key, len(r.keys))
	for i, k := range r.keys {
		keys[i] = Key{ID: k.ID, Current: k.ID == r.current(), Lost: r.open[k.ID] == nil, Records: counts[k.ID]}
	}
	return keys, nil
}

// census counts the records of each key.
func (s *Store) census(ctx context.Context) (map[uint64]int, error) {
	collections, err := s.Collections(ctx)
	if err != nil {
		return nil, err
	}
	counts := map[uint64]int{}
	for _, collection := range collections {
		q := store.Query{Range: store.Range{Collection: collection}, Match: func(_ string, h *store.Header) bool {
			counts[h.KeyID]++
			return false
		}}
		for more := true; more; more = q.After != "" {
			page, err := s.engine.List(ctx, q)
			if err != nil {
				return nil, err
			}
			q.After = page.Next
		}
	}
	return counts, nil
}

// Rotation adjusts Rotate.
type Rotation struct {
	// RenewKeyFile also gives the key file a new key, in place of those that it has.
	// It is refused for a shared store, whose other processes would lack that.
	RenewKeyFile bool
	// AbandonLostKeys goes ahead in a locked store, with a new key file if that is
	// missing. The lost keys are kept, still wrapped, for as long as records need them.
	AbandonLostKeys bool
}

// Rotate adds a data key, wraps them all with the first key of the key file, rewrites
// the records of the older ones, drops history, and retires the keys that nothing
// needs any more. It returns the number of records that it rewrote. Every step leaves
// a whole store, so it may be interrupted, and the next call finishes its work.
func (s *Store) Rotate(ctx context.Context, how Rotation) (rewritten int, err error) {
	if how.RenewKeyFile && s.opts.Shared {
		return 0, errors.New("the other replicas would lack the new key; put one on the first line of every replica's key file, and then rotate")
	}
	if !s.rotating.TryLock() {
		return 0, errors.New("a rotation is running already; wait for that one")
	}
	defer s.rotating.Unlock()

	id, fileKey, err := s.addKey(ctx, how)
	if err != nil {
		return 0, err
	}
	// From here on, no commit can use an older key.
	collections, err := s.Collections(ctx)
	if err != nil {
		return 0, err
	}
	for _, collection := range collections {
		n, err := s.rewrite(ctx, collection, func(keyID uint64) bool { return keyID != 0 && keyID < id }, func() error { return nil })
		if err != nil {
			return 0, fmt.Errorf("rewrite %s: %w", collection, err)
		}
		rewritten += n
	}
	if err := s.retireBefore(ctx, id); err != nil {
		return 0, fmt.Errorf("retire the old keys: %w", err)
	}
	if how.RenewKeyFile {
		err = s.file.replace([]*secret{fileKey})
	}
	return rewritten, err
}

// addKey returns the new data key's ID, and the key that wraps it.
func (s *Store) addKey(ctx context.Context, how Rotation) (uint64, *secret, error) {
	for {
		r, err := s.load(ctx)
		if err != nil {
			return 0, nil, err
		}
		if r.locked != nil && !how.AbandonLostKeys {
			return 0, nil, r.locked
		}
		fileKey, err := s.wrappingKey(how)
		if err != nil {
			return 0, nil, err
		}
		if err := s.grow(ctx, r, fileKey); !isConflict(err) {
			return r.current() + 1, fileKey, err
		}
	}
}

// wrappingKey reads the file anew, since that is what the next start will have.
func (s *Store) wrappingKey(how Rotation) (*secret, error) {
	if how.RenewKeyFile || how.AbandonLostKeys {
		if _, err := s.file.ensure(); err != nil {
			return nil, err
		}
	}
	keys, err := s.file.read()
	if err != nil {
		return nil, fmt.Errorf("%w; put it back before the server stops", err)
	}
	if !how.RenewKeyFile {
		return keys[0], nil
	}
	if len(keys) == maxFileKeys {
		return nil, fmt.Errorf("the key file %s is full; rotate without renewing it, and then delete all its keys but the first", s.file)
	}
	// The old ones stay until the store has no more use for them.
	keys = slices.Insert(keys, 0, newSecret())
	return keys[0], s.file.replace(keys)
}

func (s *Store) retireBefore(ctx context.Context, id uint64) error {
	counts, err := s.census(ctx)
	if err != nil {
		return err
	}
	// A key that no record had by now is in no history after now.
	if err := s.purge(ctx); err != nil {
		return err
	}
	for {
		r, err := s.load(ctx)
		if err != nil {
			return err
		}
		needed := slices.DeleteFunc(slices.Clone(r.keys), func(k wrappedKey) bool { return k.ID < id && counts[k.ID] == 0 })
		if len(needed) == len(r.keys) {
			return nil
		}
		if err := s.save(ctx, r, needed); err != nil && !isConflict(err) {
			return err
		}
	}
}
