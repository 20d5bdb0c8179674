package trial

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/services"
	"github.com/outrigger-project/outrigger/internal/changeset"
	"github.com/outrigger-project/outrigger/store"
)

// maxRunning bounds the trials of one author, which memory holds.
const maxRunning = 32

// Change is what an operation has done in a view.
type Change struct {
	Object
	Ref registry.Ref
	// Before is the record that it found, if there was a readable one.
	Before *store.Record
	// After is nil if the object is gone.
	After *unstructured.Unstructured
}

// CheckName refuses a new set whose name is taken.
func (s *Set) CheckName(ctx context.Context, v *registry.View) (err error) {
	if s.Version, err = condition(ctx, v, s.key()); err == nil && s.Version != store.Absent && s.Version != store.Present {
		return apierrors.NewAlreadyExists(Resource(), s.Meta.Name)
	}
	return err
}

// Record adds a set that has passed CheckName to the view that holds its changes, which must
// have passed Check if it is a trial. It reports false for a set that there is no reason to keep.
func (k *Keeper) Record(ctx context.Context, v *registry.View, s *Set, changes []*Change) (kept bool, _ error) {
	s.Phase, s.Objects = changeset.Committed, nil
	for _, c := range changes {
		c.Awaited = s.ReadyWithin > 0 && reportsReadiness(c)
		s.Objects, kept = append(s.Objects, c.Object), kept || c.changed()
	}
	switch {
	case s.IsTrial():
		s.Phase = changeset.OnTrial
		if err := k.begin(ctx, v, s, changes); err != nil {
			return false, err
		}
	case !kept:
		return false, nil
	}
	v.Put(s.key(), s.Version, s.value())
	return true, nil
}

// Committed gives s its version, once the view that it was recorded in has committed.
func (s *Set) Committed(v *registry.View) { s.Version = v.Committed(s.key()) }

func (k *Keeper) begin(ctx context.Context, v *registry.View, s *Set, changes []*Change) error {
	if k.runningBy(s.Author) >= maxRunning {
		return apierrors.NewForbidden(Resource(), s.Meta.Name,
			fmt.Errorf("user %q has %d change sets on trial, which is the limit; confirm or revert one", s.Author, maxRunning))
	}
	size, err := revertSize(ctx, v, s, changes)
	if err != nil {
		return err
	}
	if !size.Fits() {
		return TooLarge("reverting the change set", size)
	}
	value, err := encodeImages(changes)
	if err != nil {
		return err
	}
	free, err := condition(ctx, v, s.imagesKey())
	v.Put(s.imagesKey(), free, value)
	v.RaiseFence()
	return err
}

func (k *Keeper) runningBy(author string) (n int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, r := range k.running {
		if r.Author == author {
			n++
		}
	}
	return n
}

// revertSize returns the most that a bare revert can take. The lock keeps that true.
func revertSize(ctx context.Context, v *registry.View, s *Set, changes []*Change) (registry.Size, error) {
	const (
		marks  = 640     // of an object: a deletion, a generation, and who made them
		ending = 4 << 10 // of the set: why it was reverted
	)
	value := s.value()
	size := registry.SizeOf(s.key(), &value).Plus(registry.SizeOf(s.imagesKey(), nil)).Plus(services.Claimed(v))
	size.Bytes += ending
	for _, c := range changes {
		if !c.changed() {
			continue
		}
		record := c.Before
		if c.Outcome == changeset.Created {
			if !outlastsDeletion(c.Collection, c.After.GetFinalizers()) {
				size = size.Plus(registry.SizeOf(c.key(), nil))
				continue
			}
			var err error
			if record, err = v.Get(ctx, c.key()); err != nil {
				return size, err
			}
			size.Ops++ // its entry in the index of deletions
		}
		size = size.Plus(registry.SizeOf(c.key(), &record.Value))
		size.Bytes += marks
	}
	return size, nil
}

// TooLarge is the refusal of a transaction of that size.
func TooLarge(what string, size registry.Size) error {
	limit := registry.MaxSize()
	return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf(
		"%s would take at least %d store operations and %d KiB, and one transaction holds %d and %d KiB; split it up",
		what, size.Ops, (size.Bytes+1023)>>10, limit.Ops, limit.Bytes>>10))
}
