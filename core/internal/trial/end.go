package trial

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/services"
	"github.com/outrigger-project/outrigger/internal/changeset"
	"github.com/outrigger-project/outrigger/store"
)

// errOvertaken says that a set is no longer as it was when something was decided.
var errOvertaken = errors.New("the change set has changed meanwhile")

// Confirm ends a trial for a user, and keeps its changes, unless it is overdue. It
// returns the set as it is then, however it has ended.
func (k *Keeper) Confirm(ctx context.Context, s *Set, by string) (*Set, error) {
	return k.end(ctx, s, func(s *Set) error {
		if k.Left(s) == 0 {
			// Where not even a revert can be made, as with the key file lost, this is the way out.
			if err := k.step(ctx, s); err == nil || errors.Is(err, errOvertaken) {
				return errOvertaken
			}
		}
		s.Reason, s.EndedBy = changeset.ReasonConfirmed, by
		return k.confirm(ctx, s)
	})
}

// Revert is Confirm's opposite.
func (k *Keeper) Revert(ctx context.Context, s *Set, by string) (*Set, error) {
	return k.end(ctx, s, func(s *Set) error {
		s.Reason, s.EndedBy = changeset.ReasonRequested, by
		return k.revert(ctx, s)
	})
}

func (k *Keeper) end(ctx context.Context, s *Set, how func(*Set) error) (*Set, error) {
	for uid := s.Meta.UID; s.Phase == changeset.OnTrial; {
		err := how(s)
		if !errors.Is(err, errOvertaken) {
			return s, registry.StatusOf(err)
		}
		if s, err = k.Get(ctx, s.Meta.Name); err != nil {
			return nil, err
		}
		if s.Meta.UID != uid {
			return nil, apierrors.NewNotFound(Resource(), s.Meta.Name)
		}
	}
	return s, nil
}

// Forget removes a set that has ended.
func (k *Keeper) Forget(ctx context.Context, s *Set) error {
	_, err := k.cfg.Store.Commit(ctx, []store.Op{{Action: store.Delete, Key: s.key(), If: s.Version}})
	if _, gone := errors.AsType[*store.ConflictError](err); gone {
		return nil
	}
	return registry.StatusOf(err)
}

// save replaces the record that s was read from, together with all that build does. The
// end of a trial drops its images. A full store keeps none of this from happening.
func (k *Keeper) save(ctx context.Context, s *Set, build func(context.Context, *registry.View) error) error {
	ctx = store.WithReserve(ctx)
	var last *registry.View
	err := k.cfg.Registry.Transact(ctx, false, func(v *registry.View) error {
		last = v
		v.DeferLocks()
		if version, err := condition(ctx, v, s.key()); err != nil {
			return err
		} else if version != s.Version {
			return errOvertaken
		}
		if build != nil {
			if err := build(ctx, v); err != nil {
				return err
			}
		}
		// Last, so that whoever sees the trial's end can see all that it has done.
		v.Put(s.key(), s.Version, s.value())
		if s.Phase == changeset.OnTrial {
			return nil
		}
		return dropImages(ctx, v, s)
	})
	if err == nil {
		s.Committed(last)
	}
	return err
}

func dropImages(ctx context.Context, v *registry.View, s *Set) error {
	version, err := condition(ctx, v, s.imagesKey())
	v.Remove(s.imagesKey(), version)
	return err
}

func (k *Keeper) confirm(ctx context.Context, s *Set) error {
	s.Phase = changeset.Confirmed
	err := k.save(ctx, s, func(ctx context.Context, v *registry.View) error { return k.releaseClaims(ctx, v, s) })
	if err == nil {
		k.cfg.Log.Info("confirmed a change set", "name", s.Meta.Name, "reason", s.Reason, "by", s.EndedBy)
	}
	return err
}

// releaseClaims frees the addresses and ports that were held in case of a revert.
func (k *Keeper) releaseClaims(ctx context.Context, v *registry.View, s *Set) error {
	heldBack := func(o Object) bool {
		return o.Collection == serviceCollection && (o.Outcome == changeset.Updated || o.Outcome == changeset.Deleted)
	}
	if !slices.ContainsFunc(s.Objects, heldBack) {
		return nil
	}
	all, err := k.readImages(ctx, s)
	if errors.Is(err, errUnreadable) || errors.Is(err, store.ErrLocked) {
		k.cfg.Log.Warn("what a change set took from its Services stays claimed", "name", s.Meta.Name, "error", err)
		return nil
	} else if err != nil {
		return err
	}
	for i, o := range s.Objects {
		if !heldBack(o) {
			continue
		}
		before, err := decode(all[i].Body)
		if err != nil {
			return err
		}
		_, current, err := load(ctx, v, o.key())
		if err != nil {
			return err
		}
		if err := services.Release(ctx, v, before, current); err != nil {
			return err
		}
	}
	return nil
}
