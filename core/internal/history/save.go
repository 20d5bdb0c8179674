package history

import (
	"context"
	"errors"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/store"
)

// Save copies into segments all that only the store's log holds. It is for the moment
// before that log is dropped or left behind, and writes nothing if there is no need.
func (k *Keeper) Save(ctx context.Context) error {
	if k.cfg.Size == 0 {
		return nil
	}
	if err := k.save(ctx, false); err != nil {
		return err
	}
	_, err := k.tidy(ctx) // a damaged segment would stop a migration
	return err
}

// save brings the segments up to the present. With advance, the cursor moves even if
// nothing is saved, so that the log after it stays short.
func (k *Keeper) save(ctx context.Context, advance bool) error {
	select {
	case k.saving <- struct{}{}:
		defer func() { <-k.saving }()
	case <-ctx.Done():
		return ctx.Err()
	}
	until, err := k.cfg.Store.Version(ctx)
	if err != nil {
		return err
	}
	var p packer
	for {
		c, err := k.cursorAt(ctx, 0)
		switch {
		case err != nil:
			return err
		case c.Size > k.cfg.Size:
			err = k.shrink(ctx, c)
		case c.Position >= until:
			return nil
		default:
			err = k.saveBatch(ctx, c, until, advance, &p)
		}
		if errors.Is(err, errNothingNew) {
			return nil
		}
		if err != nil && !controller.Conflicted(err) {
			return err
		}
	}
}

var errNothingNew = errors.New("nothing needs saving")

func (k *Keeper) saveBatch(ctx context.Context, c cursor, until store.Version, advance bool, p *packer) error {
	b, err := k.gather(ctx, c.Position, until)
	if err != nil {
		return err
	}
	if len(b.entries) == 0 && !advance {
		return errNothingNew
	}
	if b.erases { // first, since nothing would tell of it once the cursor has passed
		if _, err := k.tidy(ctx); err != nil {
			return err
		}
	}
	ops, growth, err := k.shelve(ctx, b, p)
	if err != nil {
		return err
	}
	if c.Position = b.end; len(ops) > 0 {
		grown := c
		grown.Size += growth
		if _, err := k.cfg.Store.Commit(ctx, append(ops, grown.put())); !advance || !errors.Is(err, store.ErrFull) {
			return err
		}
		// To try again would take the room that an operator makes for objects.
		k.cfg.Log.Warn("the store is full, so some versions are left out of history", "versions", len(b.entries))
	}
	_, err = k.cfg.Store.Commit(store.WithReserve(ctx), []store.Op{c.put()})
	return err
}

// shrink brings the segments within the bound, and the cursor's size down to theirs.
func (k *Keeper) shrink(ctx context.Context, c cursor) (err error) {
	if c.Size, err = k.tidy(ctx); err == nil {
		_, err = k.cfg.Store.Commit(store.WithReserve(ctx), []store.Op{c.put()})
	}
	return err
}
