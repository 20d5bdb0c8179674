package bolt

import (
	"bytes"
	"context"
	"errors"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/internal/record"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/internal/validate"
)

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, key store.Key) (rec *store.Record, err error) {
	if err := validate.Key(key); err != nil {
		return nil, err
	}
	err = s.view(ctx, func(tx *bbolt.Tx, durable store.Version) error {
		rec, err = get(tx, key, durable)
		return err
	})
	if _, damage := errors.AsType[*store.DamageError](err); damage {
		s.met(key)
	}
	return rec, err
}

func get(tx *bbolt.Tx, key store.Key, at store.Version) (*store.Record, error) {
	var view record.View
	raw := record.Key(key)
	data := recordsBucket.in(tx).Get(raw)
	if view.Parse(raw, data) == nil && view.Stamp <= at {
		return view.Copy(key), nil
	}
	for c, err := range changesAfter(tx, at) {
		if err != nil {
			return nil, err
		}
		if bytes.Equal(c.key, raw) {
			data = c.old
			break
		}
	}
	if data == nil {
		return nil, store.ErrNotFound
	}
	switch err := view.Parse(raw, data); {
	case errors.Is(err, record.ErrDamaged):
		return nil, &store.DamageError{Key: key}
	case err != nil:
		return nil, err
	}
	return view.Copy(key), nil
}

// Collections implements store.Store.
func (s *Store) Collections(ctx context.Context) ([]string, error) {
	var names []string
	err := s.viewSettled(ctx, func(tx *bbolt.Tx) {
		cursor := recordsBucket.in(tx).Cursor()
		for key, _ := cursor.First(); key != nil; {
			collection, _ := split(key)
			names = append(names, string(collection))
			past := []byte(string(collection) + "\x01")
			if key, _ = cursor.Seek(past); key != nil && bytes.Compare(key, past) < 0 {
				panic("keys are out of order") // rather than go round for ever
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return names, nil
}

// viewSettled is view for readers that cannot undo a commit. It returns once
// whatever they saw is durable.
func (s *Store) viewSettled(ctx context.Context, read func(*bbolt.Tx)) error {
	var seen state
	err := s.view(ctx, func(tx *bbolt.Tx, _ store.Version) (err error) {
		read(tx)
		seen, err = loadState(tx)
		return err
	})
	if err != nil {
		return err
	}
	return s.hub.Await(ctx, seen.head())
}
