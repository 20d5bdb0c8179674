package peers

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/installers"
)

const (
	namespace = metav1.NamespaceDefault
	name      = "kubernetes"
)

// pointerTo is a pointer to a type of k8s.io/api.
type pointerTo[T any] interface {
	*T
	metav1.Object
	DeepCopy() *T
}

// objects are those of one kind that make up default/kubernetes.
type objects[T any, P pointerTo[T]] struct {
	plural string
	client installers.ResourceClient[T]
	// present says that one has been seen or made, which never happens if the operator
	// has turned its API off. watched says that the watch has shown one.
	present, watched atomic.Bool
}

func newObjects[T any, P pointerTo[T]](c *installers.Client, apiVersion, plural, labels, fields string) *objects[T, P] {
	return &objects[T, P]{plural: plural, client: installers.ClientFor[T](c, apiVersion, plural).In(namespace).MatchingLabels(labels).MatchingFields(fields)}
}

func (o *objects[T, P]) unwatched() bool { return o.present.Load() && !o.watched.Load() }

// follow calls changed after each change to one of the objects, until ctx ends.
func (o *objects[T, P]) follow(ctx context.Context, changed func()) error {
	o.watched.Store(false)
	err := o.client.Watch(ctx, func(watch.EventType, *T) error {
		o.watched.Store(true)
		changed()
		return nil
	})
	if ctx.Err() == nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("watch %s: %w", o.plural, err)
	}
	return nil
}

// repair makes an object as shape leaves it. Whatever shape does not touch, such as
// annotations, stays as others have set it.
func (o *objects[T, P]) repair(ctx context.Context, name string, shape func(P)) error {
	got, err := o.client.Get(ctx, name)
	if err == nil {
		o.present.Store(true)
		err = o.update(ctx, got, shape)
	}
	if apierrors.IsNotFound(err) {
		err = o.create(ctx, name, shape)
	}
	if err != nil {
		return fmt.Errorf("publish %s %s/%s: %w", o.plural, namespace, name, err)
	}
	return nil
}

func (o *objects[T, P]) update(ctx context.Context, got P, shape func(P)) error {
	want := P(got.DeepCopy())
	if shape(want); equality.Semantic.DeepEqual(got, want) {
		return nil
	}
	_, err := o.client.Update(ctx, want)
	if cause, ok := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid); ok && cause.Field == "addressType" {
		// A slice cannot move between IPv4 and IPv6.
		if err = o.client.Delete(ctx, got.GetName()); err == nil {
			err = o.create(ctx, got.GetName(), shape)
		}
	}
	return err
}

func (o *objects[T, P]) create(ctx context.Context, name string, shape func(P)) error {
	obj := P(new(T))
	obj.SetName(name)
	shape(obj)
	_, err := o.client.Create(ctx, obj)
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsNotFound(err) {
		if details := status.ErrStatus.Details; details == nil || details.Kind != "namespaces" {
			return nil // its API is off
		}
	}
	if err == nil {
		o.present.Store(true)
	}
	return err
}

// prune deletes the objects whose names are spare.
func (o *objects[T, P]) prune(ctx context.Context, spare func(name string) bool) error {
	for obj, err := range o.client.List(ctx) {
		if err == nil && spare(P(obj).GetName()) {
			err = o.client.Delete(ctx, P(obj).GetName())
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("delete spare %s: %w", o.plural, err)
		}
	}
	return nil
}
