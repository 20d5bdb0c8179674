package rest

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/core/internal/registry"
)

// stored serves a resource whose objects the registry keeps.
type stored struct{ *exchange }

func (s stored) verb() verb {
	switch s.info.Verb {
	case "create":
		return func(ctx context.Context) error { return s.put(ctx, s.create) }
	case "list":
		return s.list
	case "watch":
		return s.watch
	case "delete":
		return s.delete
	case "deletecollection":
		if !s.ref.Version.Resource.Conventions.NoDeleteCollection {
			return s.deleteCollection
		}
	}
	return s.objectVerb(s)
}

func (s stored) read(ctx context.Context) (registry.Item, error) {
	if s.ref.Name == registry.SelfName && s.ref.Version.Resource.Hooks.Self != nil {
		return s.Registry.Self(ctx, s.ref.Version)
	}
	atLeast, err := parseVersion(s.info.Query.Get("resourceVersion"))
	if err == nil {
		err = s.Registry.Reach(ctx, atLeast)
	}
	if err != nil {
		return registry.Item{}, err
	}
	return s.Registry.Read(ctx, s.ref)
}

func (s stored) create(ctx context.Context, obj *unstructured.Unstructured, opts registry.Options) (*registry.Result, error) {
	if err := s.checkType(obj); err != nil {
		return nil, err
	}
	return s.Registry.Create(ctx, s.ref, obj, opts)
}

func (s stored) replace(ctx context.Context, obj *unstructured.Unstructured, opts registry.Options) (*registry.Result, error) {
	if err := s.checkType(obj); err != nil {
		return nil, err
	}
	return s.Registry.Replace(ctx, s.ref, obj, opts)
}

// checkType asks of a custom object what Kubernetes does. Only a built-in kind's
// body may leave its type to the URL.
func (s stored) checkType(obj *unstructured.Unstructured) error {
	want := s.ref.Version.GVK
	switch apiVersion, kind := obj.GetAPIVersion(), obj.GetKind(); {
	case s.ref.Version.Native != nil:
	case apiVersion == "" || kind == "":
		return apierrors.NewBadRequest(fmt.Sprintf("the object does not name its type; set apiVersion to %s and kind to %s", want.GroupVersion(), want.Kind))
	case apiVersion == want.GroupVersion().String() && kind != want.Kind:
		return apierrors.NewInvalid(want.GroupKind(), obj.GetName(), field.ErrorList{field.Invalid(field.NewPath("kind"), kind, "must be "+want.Kind)})
	}
	return nil
}

func (s stored) update(ctx context.Context, edit registry.Edit, opts registry.Options) (*registry.Result, error) {
	return s.Registry.Update(ctx, s.ref, edit, opts)
}

func (s stored) apply(ctx context.Context, config *unstructured.Unstructured, opts registry.Options) (*registry.Result, error) {
	return s.Registry.Apply(ctx, s.ref, config, opts)
}
