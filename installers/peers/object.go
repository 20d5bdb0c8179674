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

// errNotServed means that the operator has turned the object's API off.
var errNotServed = errors.New("resource is not served")

// object is one of the things called default/kubernetes.
type object struct {
	plural string
	repair func(context.Context) error
	watch  func(ctx context.Context, changed func()) error

	published, watched atomic.Bool
}

func (o *object) String() string { return o.plural + " " + namespace + "/" + name }

// publish puts the object right. It asks to be called again until the watch has
// shown the object, since a deletion before that would go unseen.
func (o *object) publish(ctx context.Context) (again bool, err error) {
	err = o.repair(ctx)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		err = o.repair(ctx) // losing one race is not worth a line in the log
	}
	if err != nil && !errors.Is(err, errNotServed) {
		return false, fmt.Errorf("publish %s: %w", o, err)
	}
	o.published.Store(true)
	return err == nil && !o.watched.Load(), nil
}

// follow calls changed after each change to the object, until ctx ends.
func (o *object) follow(ctx context.Context, changed func()) error {
	o.watched.Store(false)
	err := o.watch(ctx, func() {
		o.watched.Store(true)
		changed()
	})
	if ctx.Err() == nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("watch %s: %w", o, err)
	}
	return nil
}

// kind is a pointer to a type of k8s.io/api.
type kind[T any] interface {
	*T
	metav1.Object
	DeepCopy() *T
}

// newObject keeps an object as shape leaves it. Whatever shape does not touch,
// such as annotations, stays as others have set it.
func newObject[T any, P kind[T]](c *installers.Client, apiVersion, plural string, shape func(P)) *object {
	client := installers.For[T](c, apiVersion, plural).In(namespace).Selecting("", "metadata.name="+name)
	return &object{
		plural: plural,
		repair: func(ctx context.Context) error { return repair(ctx, client, shape) },
		watch: func(ctx context.Context, changed func()) error {
			return client.Watch(ctx, func(watch.EventType, *T) error {
				changed()
				return nil
			})
		},
	}
}

func repair[T any, P kind[T]](ctx context.Context, client installers.ResourceClient[T], shape func(P)) error {
	got, err := client.Get(ctx, name)
	if apierrors.IsNotFound(err) {
		return create(ctx, client, shape)
	}
	if err != nil {
		return err
	}
	want := P(got).DeepCopy()
	if shape(want); equality.Semantic.DeepEqual(got, want) {
		return nil
	}
	_, err = client.Update(ctx, want)
	if cause, ok := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid); ok && cause.Field == "addressType" {
		// A slice cannot move between IPv4 and IPv6.
		if err = client.Delete(ctx, name); err == nil {
			err = create(ctx, client, shape)
		}
	}
	return err
}

func create[T any, P kind[T]](ctx context.Context, client installers.ResourceClient[T], shape func(P)) error {
	obj := P(new(T))
	obj.SetName(name)
	shape(obj)
	_, err := client.Create(ctx, obj)
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsNotFound(err) {
		if details := status.ErrStatus.Details; details == nil || details.Kind != "namespaces" {
			return errNotServed
		}
	}
	return err
}
