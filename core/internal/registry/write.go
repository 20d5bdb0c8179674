package registry

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
)

// Create adds obj, which it leaves unchanged.
func (v *View) Create(ctx context.Context, ref Ref, obj *unstructured.Unstructured, opts Options) (*Result, error) {
	if obj.GetResourceVersion() != "" {
		return nil, apierrors.NewBadRequest("resourceVersion should not be set on objects to be created")
	}
	w := v.newWrite(ref, installers.Create, opts)
	w.Object = obj.DeepCopy()
	return w.process(ctx, w.recordManager)
}

// Replace puts obj, which it leaves unchanged, in the place of an object. Its
// resourceVersion and UID are preconditions.
func (v *View) Replace(ctx context.Context, ref Ref, obj *unstructured.Unstructured, opts Options) (*Result, error) {
	conventions := ref.Version.Resource.Conventions
	w, err := v.begin(ctx, ref, opts, conventions.CreateOnUpdate, obj)
	if err != nil {
		return nil, err
	}
	if w.Old != nil {
		if uid := obj.GetUID(); uid != "" && uid != w.Old.GetUID() {
			return nil, preconditionError(ref, "UID", uid, w.Old.GetUID())
		}
		if given := obj.GetResourceVersion(); (given == "" || given == "0") && !conventions.UnconditionalUpdate {
			return nil, w.invalid(field.Invalid(resourceVersionPath, 0, "must be specified for an update"))
		}
	}
	w.Object = obj.DeepCopy()
	return w.process(ctx, w.recordManager)
}

// Update changes an object that exists. If edit returns an object with another
// resourceVersion, that is a conflict.
func (v *View) Update(ctx context.Context, ref Ref, edit Edit, opts Options) (*Result, error) {
	w, err := v.begin(ctx, ref, opts, false, nil)
	if err != nil {
		return nil, err
	}
	if w.Object, err = edit(w.Old.DeepCopy()); err != nil {
		return nil, err
	}
	return w.process(ctx, w.recordManager)
}

// Apply is server-side apply: it merges config, which it leaves unchanged, into
// an object, and creates that if need be.
func (v *View) Apply(ctx context.Context, ref Ref, config *unstructured.Unstructured, opts Options) (*Result, error) {
	nameless := config.GetName() == ""
	if nameless {
		config = config.DeepCopy()
		config.SetName(ref.Name)
	}
	w, err := v.begin(ctx, ref, opts, true, config)
	if err != nil {
		return nil, err
	}
	if nameless && w.Old == nil {
		return nil, apierrors.NewBadRequest("metadata.name is missing, and an apply that creates an object needs it")
	}
	w.appliesNull = holdsNull(config.Object)
	if w.Object, err = w.merge(ctx, config); err != nil {
		return nil, err
	}
	return w.process(ctx, func(context.Context) error { return nil })
}

// begin starts an update of the object at ref or, if that is missing and
// mayCreate holds, its creation from proposed.
func (v *View) begin(ctx context.Context, ref Ref, opts Options, mayCreate bool, proposed *unstructured.Unstructured) (*Write, error) {
	if proposed != nil {
		if err := CheckPlace(ref, proposed); err != nil {
			return nil, err
		}
	}
	w := v.newWrite(ref, installers.Update, opts)
	err := w.load(ctx)
	if !apierrors.IsNotFound(err) || !mayCreate || ref.Subresource != "" {
		return w, err
	}
	if uid := proposed.GetUID(); uid != "" {
		return nil, apierrors.NewConflict(ref.groupResource(), ref.Name,
			fmt.Errorf("uid mismatch: the provided object specified UID %s, and no existing object was found", uid))
	}
	if opts.BeforeCreate != nil {
		if err := opts.BeforeCreate(ctx); err != nil {
			return nil, err
		}
	}
	w.Operation, w.mayUpdate = installers.Create, true
	return w, nil
}

func (w *Write) load(ctx context.Context) (err error) {
	if w.record, err = w.View.Get(ctx, w.Ref.Key()); err != nil {
		return readError(w.Ref, err)
	}
	w.Old, err = Decode(ctx, w.Ref.Version, w.record)
	return err
}

// CheckPlace refuses an object whose name or namespace contradicts its URL.
func CheckPlace(ref Ref, obj *unstructured.Unstructured) error {
	if name := obj.GetName(); ref.Name != "" && name != ref.Name {
		return apierrors.NewBadRequest(fmt.Sprintf("the name of the object (%s) does not match the name on the URL (%s)", name, ref.Name))
	}
	if namespace := obj.GetNamespace(); namespace != "" && ref.Namespace != "" && namespace != ref.Namespace {
		return apierrors.NewBadRequest("the namespace of the provided object does not match the namespace sent on the request")
	}
	return nil
}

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
	if err := CheckPlace(w.Ref, w.Object); err != nil {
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
		if err := shape.Normalize(ctx, w.Object, Options{FieldValidation: "Ignore"}); err != nil {
			return apierrors.NewInternalError(fmt.Errorf("the Default hook of %s left an unreadable object: %w", w.Ref.groupResource(), err))
		}
	}
	w.Object.SetNamespace(w.Ref.Namespace)
	return CheckPlace(w.Ref, w.Object)
}

func (w *Write) admit(ctx context.Context) error {
	proposed := w.Object
	if err := w.run(ctx, Gate, Mutate); err != nil || w.Object == proposed {
		return err
	}
	// The client's own mistakes have been reported, and it cannot mend a webhook's.
	w.Options.FieldValidation, w.appliesNull = "Ignore", false
	err := w.normalize(ctx)
	if decodeErr, ok := errors.AsType[*DecodeError](err); ok {
		return apierrors.NewInternalError(fmt.Errorf("mutating admission left an unreadable object: %w", decodeErr.Cause))
	}
	if !readableManagedFields(w.Object) {
		setManagedFields(w.Object, managedFields(proposed))
	}
	return err
}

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
