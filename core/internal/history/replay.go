package history

import (
	"context"
	"errors"
	"iter"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

// watch follows r after a version or, if the store's log no longer reaches that far
// back, from as early as it does. It returns where it starts.
func (k *Keeper) watch(ctx context.Context, r store.Range, after store.Version) (store.Watcher, store.Version, error) {
	for {
		w, err := k.cfg.Store.Watch(ctx, r, after)
		if !errors.Is(err, store.ErrExpired) {
			return w, after, err
		}
		if after, err = k.oldest(ctx, r, after); err != nil {
			return nil, 0, err
		}
	}
}

// oldest searches for the first version that r can be followed from, which a store
// does not tell. expired is one that it cannot.
func (k *Keeper) oldest(ctx context.Context, r store.Range, expired store.Version) (store.Version, error) {
	kept, err := k.cfg.Store.Version(ctx)
	for err == nil && expired+1 < kept {
		middle := expired + (kept-expired)/2
		var w store.Watcher
		if w, err = k.cfg.Store.Watch(ctx, r, middle); err == nil {
			w.Close()
			kept = middle
		} else if errors.Is(err, store.ErrExpired) {
			expired, err = middle, nil
		}
	}
	return kept, err
}

// isGap reports whether a change from replay stands for those, up to its version, that
// the log has lost.
func isGap(change *store.Event) bool { return change.Key == store.Key{} }

// replay yields the changes of r in (after, until], and the gaps between them. until
// must have been issued. An error ends the sequence.
func (k *Keeper) replay(ctx context.Context, r store.Range, after, until store.Version) iter.Seq2[*store.Event, error] {
	return func(yield func(*store.Event, error) bool) {
		for skip := store.Version(0); after < until; {
			w, start, err := k.watch(ctx, r, min(after+skip, until))
			if err != nil {
				yield(nil, err)
				return
			}
			if start > after && !yield(&store.Event{Version: min(start, until)}, nil) {
				w.Close()
				return
			}
			after, err = drain(ctx, w, start, until, yield)
			if errors.Is(err, store.ErrExpired) {
				// An unreadable change is passed over, unless all it lacks is the key file.
				err = k.cfg.Unlocked(ctx)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if skip = 2*skip + 1; after > start {
				skip = 1
			}
		}
	}
}

// drain yields what w has up to until, and closes it. It returns how far it has come,
// which is until if yield wants no more.
func drain(ctx context.Context, w store.Watcher, reached, until store.Version, yield func(*store.Event, error) bool) (store.Version, error) {
	defer w.Close()
	for reached < until {
		// Next would wait if nothing were due.
		if reached = w.Position(); reached >= until {
			break
		}
		changes, err := w.Next(ctx)
		if err != nil {
			return reached, err
		}
		for _, change := range changes {
			if change.Version > until || !yield(change, nil) {
				return until, nil
			}
			reached = change.Version
		}
	}
	return until, nil
}

// signDeletions finds who has made the deletions among entries, which are in the order
// of their ends. until ends a transaction, and is no earlier than those.
func (k *Keeper) signDeletions(ctx context.Context, entries []entry, until store.Version) error {
	var unsigned []*entry
	for i := range entries {
		if e := &entries[i]; e.last && e.Deleted.Author == "" {
			unsigned = append(unsigned, e)
		}
	}
	if len(unsigned) == 0 {
		return nil
	}
	for change, err := range k.replay(ctx, store.Range{Collection: registry.Receipts}, unsigned[0].ended, until) {
		if err != nil {
			return err
		}
		if change.New == nil {
			continue
		}
		for receipt := registry.ParseReceipt(change.New); len(unsigned) > 0 && unsigned[0].ended < receipt.End; unsigned = unsigned[1:] {
			if unsigned[0].ended >= receipt.First {
				unsigned[0].Deleted = receipt.Signature
			}
		}
		if len(unsigned) == 0 {
			break
		}
	}
	return nil
}
