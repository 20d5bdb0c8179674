package registry

import (
	"context"
	"fmt"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
)

// SelfName stands for the caller, in a resource with the hook Self.
const SelfName = "~"

// Self returns the object that the hook Self says the caller is, in version v.
func (r *Registry) Self(ctx context.Context, v *catalog.Version) (Item, error) {
	obj, err := v.Resource.Hooks.Self(ctx)
	if err != nil {
		return Item{}, err
	}
	if obj == nil {
		return Item{}, fmt.Errorf("the hook Self of %s returned neither an object nor an error", v.Resource.GroupResource())
	}
	obj.SetGroupVersionKind(v.Resource.Stored.GVK)
	if v != v.Resource.Stored {
		if obj, err = convert(ctx, v.Resource, v, obj); err != nil {
			return Item{}, err
		}
	}
	return ItemOf(obj), nil
}
