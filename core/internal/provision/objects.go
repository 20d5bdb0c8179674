package provision

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/outrigger-project/outrigger/core/internal/events"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/changeset"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/store"
)

// errGone says that an object is absent, and errGoing that only finalizers hold it.
var (
	errGone  = errors.New("the object is gone")
	errGoing = fmt.Errorf("%w but for its finalizers", errGone)
)

// options skip admission, since a webhook may be waiting for this very certificate.
func options() registry.Options { return registry.Options{SkipAdmission: true} }

// stored is an object as it was read.
type stored[T any] struct {
	ref   registry.Ref
	raw   *unstructured.Unstructured
	typed *T
}

func (p *Provisioner) ref(key store.Key) registry.Ref {
	namespace, name := registry.SplitID(key.ID)
	return p.cfg.Registry.Ref(corev1.Resource(key.Collection), namespace, name)
}

func get[T any](ctx context.Context, p *Provisioner, key store.Key) (_ *stored[T], err error) {
	obj := &stored[T]{ref: p.ref(key)}
	if !isName(obj.ref.Name) { // it may come from an annotation
		return nil, errGone
	}
	switch obj.raw, err = p.cfg.Registry.Get(ctx, obj.ref); {
	case apierrors.IsNotFound(err):
		return nil, errGone
	case err != nil:
		return nil, err
	case obj.raw.GetDeletionTimestamp() != nil:
		return nil, errGoing
	}
	obj.typed, err = native.Decode[T](obj.raw)
	return obj, err
}

func isName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }

// write creates obj or, if it has a resourceVersion, replaces that version. Its owner
// learns of a refusal through an Event on asker.
func (p *Provisioner) write(ctx context.Context, ref registry.Ref, obj runtime.Object, asker *unstructured.Unstructured) error {
	encoded, err := native.Encode(obj)
	if err != nil {
		return err
	}
	if encoded.GetResourceVersion() == "" {
		ref.Name = ""
		_, err = p.cfg.Registry.Create(ctx, ref, encoded, options())
	} else {
		_, err = p.cfg.Registry.Replace(ctx, ref, encoded, options())
	}
	switch {
	case overtaken(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return nil
	case apierrors.IsInvalid(err) || apierrors.IsRequestEntityTooLargeError(err): // until someone changes the object
		return p.warn(ctx, asker, err.Error())
	}
	return err
}

// overtaken reports whether someone else has changed an object that is in the index, which
// has it looked at again anyway. The end of a trial need not change its objects.
func overtaken(err error) bool {
	return apierrors.IsConflict(err) && !apierrors.HasStatusCause(err, changeset.CauseOnTrial) || apierrors.IsNotFound(err)
}

// remove deletes a Secret, unless it has changed since it was read.
func (p *Provisioner) remove(ctx context.Context, secret *stored[corev1.Secret]) error {
	unchanged := &metav1.Preconditions{ResourceVersion: &secret.typed.ResourceVersion}
	if _, err := p.cfg.Registry.Delete(ctx, secret.ref, metav1.DeleteOptions{Preconditions: unchanged}, options()); !overtaken(err) {
		return err
	}
	return nil
}

func (p *Provisioner) warn(ctx context.Context, obj *unstructured.Unstructured, message string) error {
	return events.Warn(ctx, p.cfg.Registry, obj, "NotProvisioned", message)
}
