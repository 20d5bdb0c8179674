package crypt

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/outrigger-project/outrigger/store"
)

// rewriteWidth lets rewrites share their syncs, and leaves room for other writers.
const rewriteWidth = 16

// rewrite encrypts, with the current key, the records of a collection whose key ID
// is due. It calls begin before the first write, and passes over the unreadable.
func (s *Store) rewrite(ctx context.Context, collection string, due func(keyID uint64) bool, begin func() error) (int, error) {
	var rewritten atomic.Int64
	q := store.Query{Range: store.Range{Collection: collection}, Match: func(_ string, h *store.Header) bool { return due(h.KeyID) }}
	for more := true; more; more = q.After != "" {
		page, err := s.List(ctx, q)
		if err == nil && len(page.Records) > 0 {
			err = begin()
		}
		if err != nil {
			return 0, err
		}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(rewriteWidth)
		for _, rec := range page.Records {
			group.Go(func() error {
				rec.Secret = true
				_, err := s.Commit(ctx, []store.Op{{Action: store.Put, Key: rec.Key, If: rec.Version, Value: rec.Value}})
				if err == nil {
					rewritten.Add(1)
				}
				if blames(err, rec.Key) {
					return nil // another write has done the work
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return 0, err
		}
		q.After = page.Next
	}
	return int(rewritten.Load()), nil
}

// purge drops the history of all that has happened so far.
func (s *Store) purge(ctx context.Context) error {
	upTo, err := s.Version(ctx)
	if err != nil {
		return err
	}
	select {
	case <-time.After(s.opts.Grace):
		return s.Forget(ctx, upTo)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Keep sees to it that a collection holds no plain record, until ctx ends or it
// fails. It encrypts those that it finds, and any that a writer who has not heard
// adds later, and then drops the history that holds their text. wasPlain has it drop
// that in any case. Several processes may keep one collection.
func (s *Store) Keep(ctx context.Context, collection string, wasPlain bool) error {
	for {
		start, err := s.Version(ctx)
		if err != nil {
			return err
		}
		if err := s.cleanse(ctx, collection, wasPlain); err != nil {
			return err
		}
		err = s.awaitPlain(ctx, collection, start)
		if err != nil && !errors.Is(err, store.ErrExpired) {
			return err
		}
		wasPlain = err == nil
	}
}

// cleanse leaves a note in the store until history is clean, so that it finishes
// after a crash too.
func (s *Store) cleanse(ctx context.Context, collection string, wasPlain bool) error {
	note := store.Op{Action: store.Put, Key: store.Key{Collection: ownCollection, ID: "plain/" + collection}}
	switch rec, err := s.engine.Get(ctx, note.Key); {
	case err == nil:
		note.If = rec.Version
	case blames(err, note.Key):
		note.If = store.Present
	case !errors.Is(err, store.ErrNotFound):
		return err
	}
	noted := note.If != store.Absent
	begin := func() (err error) {
		if !noted {
			noted = true
			if note.If, err = s.engine.Commit(ctx, []store.Op{note}); isConflict(err) {
				return nil // another process has made it, and will remove it
			}
		}
		return err
	}
	if wasPlain {
		if err := begin(); err != nil {
			return err
		}
	}
	n, err := s.rewrite(ctx, collection, func(keyID uint64) bool { return keyID == 0 }, begin)
	if err != nil || !noted {
		return err
	}
	if err := s.purge(ctx); err != nil {
		return err
	}
	s.opts.Log.Info("encrypted what was stored, and dropped the history", "collection", collection, "records", n)
	note.Action = store.Delete
	if _, err := s.engine.Commit(ctx, []store.Op{note}); !isConflict(err) {
		return err
	}
	return nil
}

// awaitPlain returns nil once a plain record is written after a version.
func (s *Store) awaitPlain(ctx context.Context, collection string, after store.Version) error {
	w, err := s.engine.Watch(ctx, store.Range{Collection: collection}, after)
	if err != nil {
		return err
	}
	defer w.Close()
	for {
		events, err := w.Next(ctx)
		if err != nil || slices.ContainsFunc(events, func(e *store.Event) bool { return e.New != nil && e.New.KeyID == 0 }) {
			return err
		}
	}
}
