package rest

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
)

// scale serves a stored object as its Scale.
type scale struct{ parent stored }

func scaleColumns() []installers.Column {
	return []installers.Column{
		{Name: "Desired", Type: "integer", JSONPath: ".spec.replicas", Description: "The number of replicas asked for."},
		{Name: "Available", Type: "integer", JSONPath: ".status.replicas", Description: "The number of replicas observed."},
		{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp", Description: "The time since the object was created."},
	}
}

func (s scale) read(ctx context.Context) (registry.Item, error) {
	item, err := s.parent.read(ctx)
	if err != nil {
		return registry.Item{}, err
	}
	obj, err := item.Object()
	if err != nil {
		return registry.Item{}, err
	}
	obj, err = registry.ScaleOf(s.parent.ref.Version, obj)
	return registry.ItemOf(obj), err
}

func (s scale) replace(ctx context.Context, obj *unstructured.Unstructured, opts registry.Options) (*registry.Result, error) {
	return s.update(ctx, func(*unstructured.Unstructured) (*unstructured.Unstructured, error) { return obj.DeepCopy(), nil }, opts)
}

func (s scale) update(ctx context.Context, edit registry.Edit, opts registry.Options) (*registry.Result, error) {
	return s.parent.Registry.UpdateScale(ctx, s.parent.ref, edit, opts)
}

func (s scale) apply(ctx context.Context, config *unstructured.Unstructured, opts registry.Options) (*registry.Result, error) {
	return s.parent.Registry.ApplyScale(ctx, s.parent.ref, config, opts)
}
