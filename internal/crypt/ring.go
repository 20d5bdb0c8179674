package crypt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/outrigger-project/outrigger/store"
)

// ownCollection holds the ring, and the notes of Keep.
const ownCollection = "server:encryption"

// The ring is stored twice, or one flipped bit would lose every secret.
const (
	ringPrefix = "ring/"
	ringCopies = 2
)

func ringKey(n int) store.Key {
	return store.Key{Collection: ownCollection, ID: fmt.Sprint(ringPrefix, n+1)}
}

// wrappedKey is a data key, encrypted with a key of the key file.
type wrappedKey struct {
	ID      uint64 `json:"id"`
	Wrapped []byte `json:"wrapped"`
}

// ring is the data keys at one moment. It never changes. A stale one is harmless:
// a reader that lacks a key loads it anew, and a writer's commit depends on it.
type ring struct {
	// keys are in order of ID, and the last one encrypts.
	keys []wrappedKey
	// open holds those that could be unwrapped.
	open map[uint64]*secret
	// locked says why the last one could not be. It wraps store.ErrLocked.
	locked error

	// copies holds the condition under which each record is as it was read, and
	// source is the one that keys came from.
	copies [ringCopies]store.Version
	source int
}

// unborn reports whether the store has never had a key.
func (r *ring) unborn() bool { return len(r.keys) == 0 && r.locked == nil }

func (r *ring) current() uint64 {
	if len(r.keys) == 0 {
		return 0
	}
	return r.keys[len(r.keys)-1].ID
}

func (r *ring) has(id uint64) bool {
	return slices.ContainsFunc(r.keys, func(k wrappedKey) bool { return k.ID == id })
}

// opens reports whether r has what it takes to read rec, which may be nil.
func (r *ring) opens(rec *store.Record) bool {
	return rec == nil || rec.KeyID == 0 || r.open[rec.KeyID] != nil
}

// unchanged keeps a replica from writing under a key that another is retiring.
func (r *ring) unchanged() store.Op {
	return store.Op{Action: store.Check, Key: ringKey(r.source), If: r.copies[r.source]}
}

// encrypt returns v as an engine is to hold it at key.
func (r *ring) encrypt(key store.Key, v store.Value) store.Value {
	v.Secret, v.KeyID = false, r.current()
	v.Body = r.open[v.KeyID].seal(v.Body, place(key, &v.Header))
	return v
}

// decrypt leaves rec, which may be nil or not encrypted, as it is. Its error is a
// *store.DamageError.
func (r *ring) decrypt(rec *store.Record) (*store.Record, error) {
	if rec == nil || rec.KeyID == 0 {
		return rec, nil
	}
	plain, cause := *rec, r.locked
	if key := r.open[rec.KeyID]; key != nil {
		plain.Body, cause = key.open(rec.Body, place(rec.Key, &rec.Header))
	} else if cause == nil {
		cause = fmt.Errorf("its key %d is lost; add the key file's old line again, or delete the record", rec.KeyID)
	}
	if cause != nil {
		return nil, &store.DamageError{Key: rec.Key, Cause: cause}
	}
	plain.Secret, plain.KeyID = true, 0
	return &plain, nil
}

// load reads the ring, and the key file if that may help.
func (s *Store) load(ctx context.Context) (*ring, error) {
	before := s.ring.Load()
	page, err := s.engine.List(ctx, store.Query{Range: store.Range{Collection: ownCollection, Prefix: ringPrefix}})
	if err != nil {
		return nil, fmt.Errorf("read the encryption keys: %w", err)
	}
	r := parseRing(page)

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case len(r.keys) == 0 && (r.copies != [ringCopies]store.Version{} || !before.unborn()):
		r.locked = fmt.Errorf("%w: its data keys are damaged; restore the store from a backup, %s", store.ErrLocked, orAbandon)
	case r.copies == before.copies && len(before.open) == len(r.keys):
		r.open = before.open
	default:
		s.unwrap(r)
	}
	switch was := s.ring.Swap(r).locked; {
	case r.locked != nil && (was == nil || was.Error() != r.locked.Error()):
		s.opts.Log.Error(r.locked.Error())
	case r.locked == nil && was != nil:
		s.opts.Log.Info("the encrypted part of the store is available again")
	}
	return r, nil
}

const orAbandon = "or give up what is encrypted with: outrigger keys rotate --abandon-lost-keys"

func parseRing(page store.Page) *ring {
	r := &ring{}
	for n := range r.copies {
		if slices.Contains(page.Damaged, ringKey(n)) {
			r.copies[n] = store.Present
		}
		for _, rec := range page.Records {
			if rec.Key != ringKey(n) {
				continue
			}
			r.copies[n] = rec.Version
			var keys []wrappedKey
			if len(r.keys) == 0 && json.Unmarshal(rec.Body, &keys) == nil {
				r.keys, r.source = keys, n
			}
		}
	}
	return r
}

// unwrap opens what it can of r. The caller holds s.mu.
func (s *Store) unwrap(r *ring) {
	keys, problem := s.file.read()
	s.remember(keys)
	r.open = map[uint64]*secret{}
	for _, k := range r.keys {
		for _, fileKey := range s.fileKeys {
			if key, err := fileKey.open(k.Wrapped, slot(k.ID)); err == nil && len(key) == keySize {
				r.open[k.ID] = (*secret)(key)
			}
		}
	}
	if r.open[r.current()] != nil {
		return
	}
	if problem == nil {
		problem = fmt.Errorf("the key file %s is not this store's", s.file)
	}
	r.locked = fmt.Errorf("%w: %v; put the right one there, from a backup or another replica, or name it with --encryption-key-file, %s", store.ErrLocked, problem, orAbandon) //nolint:errorlint // a file's error is not the store's
}

// remember needs s.mu.
func (s *Store) remember(keys []*secret) {
	for _, key := range keys {
		if !slices.ContainsFunc(s.fileKeys, func(known *secret) bool { return *known == *key }) {
			s.fileKeys = append(s.fileKeys, key)
		}
	}
}

// save replaces r with keys, or fails with a *store.ConflictError.
func (s *Store) save(ctx context.Context, r *ring, keys []wrappedKey) error {
	body, err := json.Marshal(keys)
	if err != nil {
		return err
	}
	var ops []store.Op
	for n, version := range r.copies {
		ops = append(ops, store.Op{Action: store.Put, Key: ringKey(n), If: version, Value: store.Value{Body: body}})
	}
	if _, err = s.engine.Commit(ctx, ops); err == nil {
		_, err = s.load(ctx)
	}
	return err
}

// mend replaces a copy that is damaged or gone, while the other is whole.
func (s *Store) mend(ctx context.Context, r *ring) {
	if len(r.keys) > 0 && (slices.Contains(r.copies[:], store.Present) || slices.Contains(r.copies[:], store.Absent)) {
		s.opts.Log.Warn("one copy of the data keys is damaged; writing it anew")
		if err := s.save(ctx, r, r.keys); err != nil && !isConflict(err) {
			s.opts.Log.Warn("could not write the data keys; the next start will try again", "error", err)
		}
	}
}

// grow saves r with a new key, and all that it can open wrapped anew with fileKey.
func (s *Store) grow(ctx context.Context, r *ring, fileKey *secret) error {
	if err := s.file.sync(); err != nil {
		return fmt.Errorf("sync the key file: %w", err)
	}
	s.mu.Lock()
	s.remember([]*secret{fileKey})
	s.mu.Unlock()
	keys := slices.Clone(r.keys)
	for i, k := range keys {
		if key := r.open[k.ID]; key != nil {
			keys[i].Wrapped = fileKey.seal(key[:], slot(k.ID))
		}
	}
	id := r.current() + 1
	return s.save(ctx, r, append(keys, wrappedKey{ID: id, Wrapped: fileKey.seal(newSecret()[:], slot(id))}))
}

// born is load, after it has given the store its first key if need be.
func (s *Store) born(ctx context.Context) (*ring, error) {
	for {
		r, err := s.load(ctx)
		if err != nil || !r.unborn() {
			return r, err
		}
		keys, err := s.file.ensure()
		if err != nil {
			return nil, err
		}
		if err := s.grow(ctx, r, keys[0]); err != nil && !isConflict(err) {
			return nil, err
		}
	}
}

func isConflict(err error) bool { return errors.As(err, new(*store.ConflictError)) }
