package trial

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/internal/changeset"
	"github.com/outrigger-project/outrigger/store"
)

const (
	// retryPause keeps a revert that has failed from waiting out a long backoff.
	retryPause = time.Second
	// Readiness is looked at often at first, and then at this interval.
	firstLook, lookInterval = 10 * time.Millisecond, 500 * time.Millisecond
	// checkpoints is how often, at most, a trial on a shared store notes its age.
	checkpoints = 60

	// pruning is the key, beside the names of trials, that asks for old sets to be dropped.
	pruning = ""
	// keptSets is how many of those that have ended stay. They go pruneBatch at a time.
	keptSets, pruneBatch = 100, 10
)

func (k *Keeper) handle(ctx context.Context, name string) error {
	if name == pruning {
		return k.prune(ctx)
	}
	s, err := k.Get(ctx, name)
	if err == nil && s.Phase == changeset.OnTrial {
		err = k.step(ctx, s)
	}
	if err == nil || errors.Is(err, errOvertaken) || apierrors.IsNotFound(err) { // a change queues it again
		return nil
	}
	k.queue.AddAfter(name, retryPause)
	return err
}

// step does what is due for a running trial, or has it looked at when something may be.
func (k *Keeper) step(ctx context.Context, current *Set) error {
	s := *current
	age, interrupted := k.age(&s)
	needs, deadline := s.Needs()
	next := deadline - age
	switch {
	case interrupted:
		s.Reason = changeset.ReasonRestarted
		return k.revert(ctx, &s)
	case slices.Contains(needs, changeset.NeedReady) && (next > 0 || deadline == s.ReadyWithin):
		unready, err := k.firstUnready(ctx, &s)
		switch {
		case err != nil:
			return err
		case unready == nil:
			return k.noteReady(ctx, &s, age)
		case next <= 0:
			s.Reason, s.Unready = changeset.ReasonNotReady, unready
			return k.revert(ctx, &s)
		}
		next = min(next, max(firstLook, age/4), lookInterval)
	case next <= 0:
		s.Reason = changeset.ReasonNotConfirmed
		return k.revert(ctx, &s)
	}
	// A replica that starts later learns the trial's age from its record, and from no wall clock.
	if k.cfg.Shared {
		due := s.Elapsed + max(deadline/checkpoints, time.Second) - age
		if next = min(next, due); due <= 0 {
			s.Elapsed = age
			return k.save(ctx, &s, nil)
		}
	}
	k.queue.AddAfter(s.Meta.Name, next)
	return nil
}

func (k *Keeper) noteReady(ctx context.Context, s *Set, age time.Duration) error {
	s.Ready, s.Elapsed = true, age
	if s.ConfirmWithin > 0 {
		return k.save(ctx, s, nil)
	}
	s.Reason = changeset.ReasonReady
	return k.confirm(ctx, s)
}

// prune drops the sets that ended longest ago.
func (k *Keeper) prune(ctx context.Context) error {
	k.mu.Lock()
	ended := maps.Clone(k.ended)
	k.mu.Unlock()
	names := slices.SortedFunc(maps.Keys(ended), func(a, b string) int { return cmp.Compare(ended[a], ended[b]) })
	for batch := range slices.Chunk(names[:max(len(names)-keptSets, 0)], store.MaxOps) {
		ops := make([]store.Op, len(batch))
		for i, name := range batch {
			ops[i] = store.Op{Action: store.Delete, Key: setKey(name), If: ended[name]}
		}
		_, err := k.cfg.Store.Commit(ctx, ops)
		if _, overtaken := errors.AsType[*store.ConflictError](err); err != nil && !overtaken {
			return err
		}
	}
	return nil
}
