package history

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/outrigger-project/outrigger/store"
)

// A save is due at the first of these bounds on the log after the cursor. The counts are
// far below those at which a store trims it, and the delay is below the five minutes
// that a kube-apiserver on the same etcd leaves it.
const (
	saveDelay      = 3 * time.Minute
	backlogChanges = 1000
	backlogBytes   = 512 << 10
)

// Run saves whenever that is due, and erases the history of namespaces that are deleted,
// until ctx ends. One server of a store is enough for that.
func (k *Keeper) Run(ctx context.Context) error {
	for wait := time.Second; ; {
		err := k.round(ctx)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // a shutdown is no failure
		case err == nil:
			wait = time.Second
			continue
		case !errors.Is(err, store.ErrUnavailable): // the store reports that itself
			k.cfg.Log.Error("cannot save history", "error", err, "retryIn", wait)
		}
		select {
		case <-time.After(wait):
			wait = min(2*wait, saveDelay)
		case <-ctx.Done():
		}
	}
}

func (k *Keeper) round(ctx context.Context) error {
	if k.cfg.Size == 0 {
		_, err := k.tidy(ctx)
		if err == nil {
			<-ctx.Done()
		}
		return err
	}
	if due, err := k.awaitBacklog(ctx); !due {
		return err
	}
	return k.save(ctx, true)
}

// awaitBacklog returns once a save is due, or another has been made. It has no timer
// while no version awaits saving.
func (k *Keeper) awaitBacklog(ctx context.Context) (due bool, _ error) {
	c, err := k.cursorAt(ctx, 0)
	if err != nil {
		return false, err
	}
	if c.Size > k.cfg.Size { // the bound has been lowered
		return true, nil
	}
	w, start, err := k.watch(ctx, store.Range{}, c.Position)
	if err != nil {
		return false, err
	}
	defer w.Close()

	waiting, overdue := context.WithCancel(ctx)
	defer overdue()
	var timer *time.Timer
	for erases, count, size := start > c.Position, 0, 0; count < backlogChanges && size < min(backlogBytes, k.cfg.Size); {
		if erases {
			if _, err := k.tidy(ctx); err != nil {
				return false, err
			}
		}
		changes, err := w.Next(waiting)
		if err != nil {
			return ctx.Err() == nil && (waiting.Err() != nil || errors.Is(err, store.ErrExpired)), err
		}
		for _, change := range changes {
			if change.Key == cursorKey() && change.Version > c.version {
				return false, nil
			}
			if count++; change.Old != nil {
				size += len(change.Old.Body)
			}
		}
		erases = slices.ContainsFunc(changes, mayErase)
		if timer == nil && slices.ContainsFunc(changes, endsRevision) {
			timer = time.AfterFunc(saveDelay, overdue)
			defer timer.Stop()
		}
	}
	return true, nil
}
