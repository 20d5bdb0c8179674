package registry

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// process is the pipeline of every create and update.
func (w *Write) process(ctx context.Context, recordManager func(context.Context) error) (*Result, error) {
	for _, step := range [...]func(context.Context) error{w.normalize, recordManager, w.admit, w.prepare, w.validate} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	if err := w.run(ctx, Validate); err != nil {
		return nil, err
	}
	if w.Old == nil {
		if err := w.checkNameIsFree(ctx); err != nil {
			return nil, err
		}
	}
	return w.settle(ctx, w.Object)
}

// normalize turns what a client or a webhook proposes into what it may store.
func (w *Write) normalize(ctx context.Context) error {
	shape := ShapeOf(w.Ref.Version)
	shape.keepNulls = w.appliesNull
	if err := shape.Normalize(ctx, w.Object, w.Options); err != nil {
		return err
	}
	if err := checkPlace(w.Ref, w.Object); err != nil {
		return err
	}
	if err := w.checkResourceVersion(); err != nil {
		return err
	}
	w.Object.SetNamespace(w.Ref.Namespace)
	w.dropRepeatedOwners(ctx)
	w.separateStatus()
	w.resetSystemFields()
	if err := shape.Default(w.Object); err != nil {
		return err
	}
	w.generateName()
	if hook := w.Ref.Version.Resource.Hooks.Default; hook != nil && !w.Options.SkipHooks {
		if w.Old == nil {
			w.Object.SetUID(w.newUID()) // a Job's selector is made of it
			defer func() { w.Object.SetUID("") }()
		}
		if err := hook(ctx, &w.Change); err != nil {
			return w.refusal(err)
		}
		return w.confine(ctx)
	}
	return nil
}

// confine holds what a Default hook has left to the schema, since reads copy
// stored bytes unpruned. A hook can assign a name, but it cannot move an object.
func (w *Write) confine(ctx context.Context) error {
	if shape := ShapeOf(w.Ref.Version); shape.Native == nil {
		if err := shape.Normalize(ctx, w.Object, Options{FieldValidation: metav1.FieldValidationIgnore}); err != nil {
			return apierrors.NewInternalError(fmt.Errorf("the Default hook of %s left an unreadable object: %w", w.Ref.groupResource(), err))
		}
	}
	w.Object.SetNamespace(w.Ref.Namespace)
	return checkPlace(w.Ref, w.Object)
}

// admit runs the phases that may refuse or replace the object before it is validated.
func (w *Write) admit(ctx context.Context) error {
	proposed := w.Object
	if err := w.run(ctx, Gate, Mutate); err != nil || w.Object == proposed {
		return err
	}
	// The client's own mistakes have been reported, and it cannot mend a webhook's.
	w.Options.FieldValidation, w.appliesNull = metav1.FieldValidationIgnore, false
	err := w.normalize(ctx)
	if decodeErr, ok := errors.AsType[*DecodeError](err); ok {
		return apierrors.NewInternalError(fmt.Errorf("mutating admission left an unreadable object: %w", decodeErr.Cause))
	}
	if !readableManagedFields(w.Object) {
		setManagedFields(w.Object, managedFields(proposed))
	}
	return err
}

// prepare fills in what the server decides, and finds out whether the object stays.
func (w *Write) prepare(ctx context.Context) error {
	w.Ref.Name = w.Object.GetName()
	w.fillSystemFields()
	if err := w.run(ctx, Prepare); err != nil {
		return err
	}
	w.Removes = w.Old != nil && w.Old.GetDeletionTimestamp() != nil && len(w.Object.GetFinalizers()) == 0 && !w.Retain
	return nil
}

// settle adds the write's own operation to the view: obj is stored, unless the
// write removes it or changes nothing.
func (w *Write) settle(ctx context.Context, obj *unstructured.Unstructured) (*Result, error) {
	if err := w.run(ctx, Settle); err != nil {
		return nil, err
	}
	if w.Removes {
		w.View.sheds = true
		w.View.Remove(w.record.Key, w.record.Version)
		w.View.written = append(w.View.written, written{w.record.Key, obj})
		return &Result{Object: obj, Gone: true}, nil
	}
	if w.Old != nil {
		keepManagerTimes(obj, w.Old)
	}
	return w.put(ctx, obj)
}
