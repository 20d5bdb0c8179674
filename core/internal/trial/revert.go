package trial

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/changeset"
	"github.com/outrigger-project/outrigger/store"
)

// fullAttempts bounds how often other writes may overtake a revert.
const fullAttempts = 10

// revertAuthor and a set's name sign, in history, a revert that no user has asked for.
const revertAuthor = "system:changeset:"

var errContended = errors.New("other writes keep coming first")

// revert takes a trial back in one transaction. That keeps what controllers have written
// meanwhile, and recounts quotas. Both are beyond what is certain to succeed, so if it
// fails, a bare revert follows, and the quotas after that.
func (k *Keeper) revert(ctx context.Context, s *Set) error {
	all, err := k.readImages(ctx, s)
	if errors.Is(err, errUnreadable) {
		return k.abandon(ctx, s, err)
	} else if err != nil {
		return err
	}
	if s.Reason != changeset.ReasonRequested { // ctx may be that of a confirmation which came too late
		ctx = registry.SignedBy(ctx, revertAuthor+s.Meta.Name)
	}
	s.Phase = changeset.Reverted
	attempts := 0
	err = k.save(ctx, s, func(ctx context.Context, v *registry.View) error {
		if attempts++; attempts > fullAttempts {
			return errContended
		}
		if err := undoAll(ctx, v, s, all, false); err != nil {
			return err
		}
		return k.recount(ctx, v, s.namespaces()...)
	})
	if err != nil && !errors.Is(err, errOvertaken) && !apierrors.IsServiceUnavailable(err) && ctx.Err() == nil {
		err = k.revertBare(ctx, s, all)
	}
	if err == nil {
		k.cfg.Log.Warn("reverted a change set", "name", s.Meta.Name, "author", s.Author, "reason", s.Reason, "by", s.EndedBy)
	}
	return err
}

func (k *Keeper) revertBare(ctx context.Context, s *Set, all []image) error {
	if err := k.save(ctx, s, func(ctx context.Context, v *registry.View) error { return undoAll(ctx, v, s, all, true) }); err != nil {
		return err
	}
	ctx = store.WithReserve(context.WithoutCancel(ctx)) // the revert stands, whether its caller waits or not
	for _, namespace := range s.namespaces() {
		if err := k.cfg.Registry.Transact(ctx, false, func(v *registry.View) error { return k.recount(ctx, v, namespace) }); err != nil {
			k.cfg.Log.Warn("cannot recount quotas after a revert; the next start does", "namespace", namespace, "error", err)
		}
	}
	return nil
}

// abandon ends a trial that can never be reverted, so that it holds no lock for ever.
func (k *Keeper) abandon(ctx context.Context, s *Set, cause error) error {
	s.Phase = changeset.Abandoned
	err := k.save(ctx, s, nil)
	if err == nil {
		k.cfg.Log.Error("cannot revert a change set, so its changes stay", "name", s.Meta.Name, "error", cause)
	}
	return err
}

func undoAll(ctx context.Context, v *registry.View, s *Set, all []image, bare bool) error {
	for i := range slices.Backward(s.Objects) {
		if o := &s.Objects[i]; o.changed() {
			if err := (undo{Object: o, image: &all[i], bare: bare}).in(ctx, v); err != nil {
				return err
			}
		}
	}
	return nil
}

func (k *Keeper) recount(ctx context.Context, v *registry.View, namespaces ...string) error {
	for _, namespace := range namespaces {
		if err := k.cfg.Recount(ctx, v, namespace); err != nil {
			return err
		}
	}
	return nil
}

// namespaces returns those in which the set has changed an object.
func (s *Set) namespaces() (names []string) {
	for _, o := range s.Objects {
		if o.changed() && o.Namespace != "" && !slices.Contains(names, o.Namespace) {
			names = append(names, o.Namespace)
		}
	}
	return names
}
