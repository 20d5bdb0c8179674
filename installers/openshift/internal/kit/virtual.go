package kit

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/installers"
)

type object = unstructured.Unstructured

// Virtual describes a resource that storage keeps. Get, List, Watch and Write
// make its functions of typed ones.
func (k Kind[T]) Virtual(storage installers.Storage) installers.Resource {
	r := k.resource()
	r.Virtual = &storage
	return r
}

// Subresource describes a subresource whose requests carry this kind.
func (k Kind[T]) Subresource(name string, storage installers.Storage) installers.Subresource {
	return installers.Subresource{Name: name, Kind: k.GVK(), Format: k.version().Format, Storage: storage}
}

// Get makes a Storage.Get. A reply whose TypeMeta is empty gets the resource's.
func Get[T any](get func(context.Context, installers.Request) (*T, error)) func(context.Context, installers.Request) (*object, error) {
	return func(ctx context.Context, req installers.Request) (*object, error) { return reply(get(ctx, req)) }
}

// List makes a Storage.List of a function that returns the items and their resourceVersion.
func List[T any](list func(context.Context, installers.Request) ([]T, string, error)) func(context.Context, installers.Request) (*unstructured.UnstructuredList, error) {
	return func(ctx context.Context, req installers.Request) (*unstructured.UnstructuredList, error) {
		items, version, err := list(ctx, req)
		if err != nil {
			return nil, err
		}
		out := &unstructured.UnstructuredList{}
		out.SetResourceVersion(version)
		for i := range items {
			item, err := Encode(&items[i])
			if err != nil {
				return nil, err
			}
			out.Items = append(out.Items, *item)
		}
		return out, nil
	}
}

// Watch makes a Storage.Watch.
func Watch[T any](
	follow func(context.Context, installers.Request, func(watch.EventType, *T) error) error,
) func(context.Context, installers.Request, func(installers.WatchEvent) error) error {
	return func(ctx context.Context, req installers.Request, send func(installers.WatchEvent) error) error {
		return follow(ctx, req, func(change watch.EventType, obj *T) error {
			u, err := Encode(obj)
			if err != nil {
				return err
			}
			return send(installers.WatchEvent{Type: change, Object: u})
		})
	}
}

// Write makes a Storage.Create or Update. A reply of another kind than the
// request's must set its TypeMeta. Field errors become a 422.
func Write[In, Out any](write func(context.Context, installers.Request, *In) (*Out, error)) func(context.Context, installers.Request, *object) (*object, error) {
	return func(ctx context.Context, req installers.Request, u *object) (*object, error) {
		kind := u.GroupVersionKind().GroupKind()
		in, err := installers.DecodeAs[In](u)
		if err == nil {
			u, err = reply(write(ctx, req, in))
		}
		if err != nil {
			return nil, invalid(kind, req.Name, err)
		}
		return u, nil
	}
}

func reply[T any](obj *T, err error) (*object, error) {
	if err != nil || obj == nil {
		return nil, err
	}
	return Encode(obj)
}

// invalid makes a 422 of a field error, or of an aggregate of them, and returns any other as it is.
func invalid(kind schema.GroupKind, name string, err error) error {
	parts := []error{err}
	if all, ok := errors.AsType[utilerrors.Aggregate](err); ok {
		parts = all.Errors()
	}
	var causes field.ErrorList
	for _, part := range parts {
		cause, ok := errors.AsType[*field.Error](part)
		if !ok {
			return err
		}
		causes = append(causes, cause)
	}
	return apierrors.NewInvalid(kind, name, causes)
}
