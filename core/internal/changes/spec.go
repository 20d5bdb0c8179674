package changes

import (
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/core/internal/trial"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/changeset"
)

// maxMetadata bounds the labels and annotations of a set, which anybody can store.
const maxMetadata = 4 << 10

// newSet returns the set that a user asks for, with all that is wrong outside its operations.
func newSet(asked *changeset.ChangeSet, author *request.User) (*trial.Set, field.ErrorList) {
	s := &trial.Set{Author: author.Name, AuthorUID: author.UID}
	var errs field.ErrorList
	s.Meta, errs = newMetadata(&asked.ObjectMeta)

	spec := field.NewPath("spec")
	duration := func(name, text string) time.Duration {
		d, err := time.ParseDuration(text)
		if text != "" && (err != nil || d < changeset.MinTrial || d > changeset.MaxTrial) {
			errs = append(errs, field.Invalid(spec.Child(name), text, "must be a duration from 1s to 1h, such as 2m"))
		}
		return d
	}
	s.ConfirmWithin, s.ReadyWithin = duration("confirmWithin", asked.Spec.ConfirmWithin), duration("readyWithin", asked.Spec.ReadyWithin)
	errs = append(errs, metavalidation.ValidateFieldManager(asked.Spec.FieldManager, spec.Child("fieldManager"))...)
	if len(asked.Spec.Operations) == 0 {
		errs = append(errs, field.Required(spec.Child("operations"), "give at least one"))
	}
	return s, errs
}

func newMetadata(asked *metav1.ObjectMeta) (metav1.ObjectMeta, field.ErrorList) {
	const suffix = 8
	meta := metav1.ObjectMeta{
		Name: asked.Name, GenerateName: asked.GenerateName, Labels: asked.Labels, Annotations: maps.Clone(asked.Annotations),
		UID: uuid.NewUUID(), CreationTimestamp: metav1.Now(),
	}
	delete(meta.Annotations, corev1.LastAppliedConfigAnnotation) // kubectl apply copies the operations there
	if meta.Name == "" {
		meta.Name = "change-" + rand.String(suffix)
	}
	path := field.NewPath("metadata")
	errs := validation.ValidateObjectMeta(&meta, false, validation.NameIsDNSSubdomain, path)
	if sizeOf(meta.Labels)+sizeOf(meta.Annotations) > maxMetadata {
		errs = append(errs, field.Forbidden(path, fmt.Sprintf("the labels and annotations of a change set may have %d bytes in all", maxMetadata)))
	}
	if len(asked.Finalizers) > 0 {
		errs = append(errs, field.Forbidden(path.Child("finalizers"), "a change set can have none"))
	}
	if len(asked.OwnerReferences) > 0 {
		errs = append(errs, field.Forbidden(path.Child("ownerReferences"), "a change set can have none"))
	}
	return meta, errs
}

func sizeOf(pairs map[string]string) (size int) {
	for name, value := range pairs {
		size += len(name) + len(value)
	}
	return size
}

func checkCount(operations int) error {
	if operations <= changeset.MaxOperations {
		return nil
	}
	return apierrors.NewRequestEntityTooLargeError(
		fmt.Sprintf("the change set has %d operations, and may have %d; split it up", operations, changeset.MaxOperations))
}

func invalid(name string, errs field.ErrorList) error {
	return apierrors.NewInvalid(schema.GroupKind{Group: changeset.Group, Kind: changeset.Kind}, name, errs)
}
