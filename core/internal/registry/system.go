package registry

import (
	"context"
	"errors"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/internal/clip"
	"github.com/outrigger-project/outrigger/store"
)

// This file holds the rules for the fields that belong to the server.

var resourceVersionPath = field.NewPath("metadata", "resourceVersion")

func (w *Write) checkResourceVersion() error {
	given := w.Object.GetResourceVersion()
	if w.Old == nil || given == "" || given == "0" || given == w.Old.GetResourceVersion() {
		return nil
	}
	if _, err := strconv.ParseUint(given, 10, 64); err != nil {
		return w.invalid(field.Invalid(resourceVersionPath, given, "must be a number, as the server gave it"))
	}
	return staleError(w.Ref)
}

// separateStatus leaves status to the status subresource, and all else to the
// main resource.
func (w *Write) separateStatus() {
	switch {
	case !w.Ref.Version.Status:
	case w.Subresource == "status":
		proposed := w.Object
		w.Object = w.Old.DeepCopy()
		setManagedFields(w.Object, managedFields(proposed))
		copyField(w.Object.Object, proposed.Object, "status")
		if w.Ref.Version.Resource.Conventions.AnnotationsWithStatus {
			copyField(metadata(w.Object), metadata(proposed), "annotations")
		}
	case w.Old == nil && w.Ref.Version.Resource.Conventions.StatusOnCreate:
	case w.Old != nil && w.Ref.Version.Resource.Conventions.StatusOnUpdate:
	case w.Old != nil:
		copyField(w.Object.Object, w.Old.Object, "status")
	case w.Ref.Version.Native != nil:
		w.Object.Object["status"] = map[string]any{} // a Go struct is never absent
	default:
		delete(w.Object.Object, "status")
	}
}

func copyField(to, from map[string]any, name string) {
	if value, ok := from[name]; ok {
		to[name] = runtime.DeepCopyJSONValue(value)
	} else {
		delete(to, name)
	}
}

// resetSystemFields undoes what a client may send but cannot set. What it must
// not even try is left for validation to refuse.
func (w *Write) resetSystemFields() {
	meta := metadata(w.Object)
	delete(meta, "selfLink")
	if w.Old == nil {
		for _, name := range [...]string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"} {
			delete(meta, name)
		}
		return
	}
	old := metadata(w.Old)
	for _, name := range [...]string{"resourceVersion", "generation", "creationTimestamp"} {
		copyField(meta, old, name)
	}
	for _, name := range [...]string{"uid", "deletionGracePeriodSeconds"} {
		if meta[name] == nil {
			copyField(meta, old, name)
		}
	}
	if old["deletionTimestamp"] != nil {
		copyField(meta, old, "deletionTimestamp")
	}
}

func (w *Write) fillSystemFields() {
	w.resetSystemFields() // again, since a hook has had the object
	if w.Old == nil {
		w.Object.SetUID(w.newUID())
		w.Object.SetCreationTimestamp(metav1.NewTime(w.View.registry.now()))
	}
	if !w.Ref.Version.Resource.Conventions.NoGeneration && (w.Old == nil || w.specChanged()) {
		w.Object.SetGeneration(w.Object.GetGeneration() + 1)
	}
}

// newUID returns the UID of the object that is being created.
func (w *Write) newUID() types.UID {
	if w.uid == "" {
		w.uid = uuid.NewUUID()
	}
	return w.uid
}

func (w *Write) specChanged() bool {
	if w.Ref.Version.Status && (w.Subresource == "status" || !w.Ref.Version.Resource.Conventions.StatusOnUpdate) {
		return !object.EqualExcept(w.Object.Object, w.Old.Object, "metadata", "status")
	}
	return !object.EqualExcept(w.Object.Object, w.Old.Object, "metadata")
}

func (w *Write) generateName() {
	if w.Old == nil && wantsName(w.Object) {
		w.generated = drawName(w.Object)
		w.Object.SetName(w.generated)
	}
}

func wantsName(obj *unstructured.Unstructured) bool {
	return obj.GetGenerateName() != "" && obj.GetName() == ""
}

func drawName(obj *unstructured.Unstructured) string {
	const suffix = 5
	return clip.Text(obj.GetGenerateName(), validation.DNS1123LabelMaxLength-suffix) + rand.String(suffix)
}

func (w *Write) checkNameIsFree(ctx context.Context) error {
	switch _, err := w.View.Get(ctx, w.Ref.Key()); {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return StatusOf(err)
	case w.mayUpdate || w.Ref.Name == w.generated:
		return errRetry
	}
	exists := apierrors.NewAlreadyExists(w.Ref.groupResource(), w.Ref.Name)
	if meta, err := w.View.registry.Metadata(ctx, w.Ref.Key()); err == nil && meta.DeletionTimestamp != nil {
		exists.ErrStatus.Message = "object is being deleted: " + exists.ErrStatus.Message
	}
	return exists
}
