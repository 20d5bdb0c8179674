package installers

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/internal/apierr"
)

// typedStorage stands between the server's Storage and a VirtualKind's functions.
type typedStorage[Spec, Status any] struct {
	kind VirtualKind[Spec, Status]
	*blueprint[Spec, Status]
}

func (s typedStorage[Spec, Status]) storage() *Storage {
	k := s.kind
	storage := &Storage{Create: s.writer(k.Create), Update: s.writer(k.Update), Delete: k.Delete, DryRun: k.DryRun}
	if k.Get != nil || k.List != nil {
		storage.Get = s.get
	}
	if k.List != nil {
		storage.List = s.list
	}
	if k.Watch != nil {
		storage.Watch = s.watch
	}
	return storage
}

// reply returns obj in the caller's version.
func (s typedStorage[Spec, Status]) reply(req Request, obj *Object[Spec, Status]) (*unstructured.Unstructured, error) {
	if len(s.versions) == 1 {
		req.Version = s.apiVersion // a subresource has the same under each of its parent's
	}
	return s.write(obj, req.Version)
}

func (s typedStorage[Spec, Status]) get(ctx context.Context, req Request) (*unstructured.Unstructured, error) {
	get := s.kind.Get
	if get == nil {
		get = s.search
	}
	obj, err := get(ctx, req)
	if err != nil {
		return nil, err
	}
	return s.reply(req, obj)
}

func (s typedStorage[Spec, Status]) search(ctx context.Context, req Request) (*Object[Spec, Status], error) {
	objs, err := s.kind.List(ctx, Request{Version: req.Version, Namespace: req.Namespace})
	if err != nil {
		return nil, err
	}
	for i := range objs {
		if objs[i].Name == req.Name && objs[i].Namespace == req.Namespace {
			return &objs[i], nil
		}
	}
	return nil, apierrors.NewNotFound(s.base.GroupResource(), req.Name)
}

func (s typedStorage[Spec, Status]) list(ctx context.Context, req Request) (*unstructured.UnstructuredList, error) {
	list := &unstructured.UnstructuredList{}
	if s.kind.ResourceVersion != nil {
		version, err := s.kind.ResourceVersion(ctx, req)
		if err != nil {
			return nil, err
		}
		list.SetResourceVersion(version)
	}
	objs, err := s.kind.List(ctx, req)
	if err != nil {
		return nil, err
	}
	for i := range objs {
		u, err := s.reply(req, &objs[i])
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, *u)
	}
	return list, nil
}

func (s typedStorage[Spec, Status]) watch(ctx context.Context, req Request, send func(WatchEvent) error) error {
	return s.kind.Watch(ctx, req, func(change watch.EventType, obj *Object[Spec, Status]) error {
		u, err := s.reply(req, obj)
		if err != nil {
			return err
		}
		return send(WatchEvent{Type: change, Object: u})
	})
}

func (s typedStorage[Spec, Status]) writer(
	write func(context.Context, Request, *Object[Spec, Status]) (*Object[Spec, Status], error),
) func(context.Context, Request, *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if write == nil {
		return nil
	}
	return func(ctx context.Context, req Request, u *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		obj, err := s.accept(u)
		if err != nil {
			return nil, invalid(schema.GroupKind{Group: s.base.Group, Kind: s.base.Kind}, u.GetName(), err)
		}
		if obj, err = write(ctx, req, obj); err != nil {
			return nil, err
		}
		return s.reply(req, obj)
	}
}

// accept reads a request's body, and runs Spec's methods on it.
func (s typedStorage[Spec, Status]) accept(u *unstructured.Unstructured) (*Object[Spec, Status], error) {
	obj, err := s.readWhole(u)
	if err != nil {
		return nil, err
	}
	if spec, ok := any(&obj.Spec).(defaulter); ok {
		spec.Default()
	}
	return obj, validateSpec(&obj.Spec)
}

// invalid makes a 422 of err, as the server does for a stored kind.
func invalid(kind schema.GroupKind, name string, err error) error {
	if apierr.HasStatus(err) {
		return err
	}
	causes := apierr.Fields(err)
	if causes == nil {
		causes = append(causes, apierr.Plain(err))
	}
	return apierrors.NewInvalid(kind, name, causes)
}
