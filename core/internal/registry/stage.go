package registry

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store"
)

// Stage is a step that another part of the server adds to the pipeline. It sees
// the writes of every resource, and its error refuses the write. A write can be
// retried or dropped, so a stage acts only through Write.View.
type Stage func(context.Context, *Write) error

// Phase is a place in the pipeline.
type Phase int

// The phases, in order. Deletions pass through them too.
const (
	// Gate refuses writes that have no place to go.
	Gate Phase = iota
	// Mutate is mutating admission. A stage that changes the object must put a
	// new one in Write.Object, which is then pruned and defaulted again.
	Mutate
	// Prepare fills in, in place, what the server decides. By now the object has
	// its name, UID and generation, but it has not been validated.
	Prepare
	// Validate is validating admission. The object has passed its own validation.
	Validate
	// Settle adds what must be committed together with the write.
	Settle

	phases
)

// Write is one object's way through the pipeline.
type Write struct {
	installers.Change
	// Ref has the name once that is known, which for a create is by Prepare.
	Ref     Ref
	Options Options
	View    *View

	// DeleteOptions is set for a Delete.
	DeleteOptions *metav1.DeleteOptions
	// Marked is set for a Delete. It is Old with a deletionTimestamp, and is
	// stored unless the write Removes the object. Prepare stages may change it.
	Marked *unstructured.Unstructured
	// Retain, set by a Prepare stage, keeps a deleted object that has no
	// finalizer left.
	Retain bool
	// Removes tells the phases after Prepare that the object leaves the store:
	// by a Delete, or by an Update that takes off its last finalizer.
	Removes bool

	record    *store.Record // what Old was read from
	generated string        // the name, if the server made it up
	uid       types.UID     // of a new object, once it has been drawn
	mayUpdate bool          // a create that would have been an update, had the object been there
	// keepVersion stores the object in Ref.Version, which spares a conversion.
	keepVersion bool
	// appliesNull is set for an apply that has a null. As in Kubernetes, that is a
	// value to validate, and not a way to leave a field out.
	appliesNull bool
}

func (v *View) newWrite(ref Ref, op installers.Operation, opts Options) *Write {
	opts.DryRun = v.dryRun
	change := installers.Change{Operation: op, Resource: ref.Version.GVR(), Subresource: ref.Subresource, DryRun: v.dryRun}
	return &Write{Change: change, Ref: ref, Options: opts, View: v}
}

func (w *Write) run(ctx context.Context, phases ...Phase) error {
	for _, phase := range phases {
		if w.Options.SkipAdmission && (phase == Mutate || phase == Validate) {
			continue
		}
		for _, stage := range w.View.registry.stages[phase] {
			if err := stage(ctx, w); err != nil {
				return err
			}
		}
	}
	return nil
}
