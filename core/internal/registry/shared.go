package registry

import (
	"context"
	"errors"

	"github.com/outrigger-project/outrigger/store"
)

// turnCollection has a record for each name that LockEverywhere has guarded. Its
// version changes with each write made under that name.
const turnCollection = "server:turns"

// Share says that other servers write to the store too. sync returns its latest
// version, once watchers can see that. It must be called before any write.
func (r *Registry) Share(sync func(context.Context) (store.Version, error)) { r.sync = sync }

// CatchUp returns once the mirrors hold all that other servers have committed.
func (r *Registry) CatchUp(ctx context.Context) error {
	if r.sync == nil {
		return nil
	}
	latest, err := r.sync(ctx)
	if err != nil {
		return StatusOf(err)
	}
	for _, mirrors := range r.mirrors {
		for _, m := range mirrors {
			if err := m.CatchUp(ctx, latest); err != nil {
				return err
			}
		}
	}
	return nil
}

// LockEverywhere is Lock for a decision that rests on a mirror, and so is not
// guarded by the view's own conditions. If another server commits under the same
// name first, the view starts over.
func (v *View) LockEverywhere(ctx context.Context, name string) error {
	if v.deferred != nil {
		v.deferred.decisive = true
	}
	if err := v.Lock(ctx, name); err != nil || v.registry.sync == nil {
		return err
	}
	turn := store.Op{Action: store.Put, Key: store.Key{Collection: turnCollection, ID: name}, Value: store.Value{Body: []byte("{}")}}
	for _, taken := range v.turns {
		if taken.Key == turn.Key {
			return nil
		}
	}
	switch record, err := v.registry.store.Get(ctx, turn.Key); {
	case err == nil:
		turn.If = record.Version
	case !errors.Is(err, store.ErrNotFound):
		return StatusOf(err)
	}
	v.turns = append(v.turns, turn)
	return v.registry.CatchUp(ctx)
}
