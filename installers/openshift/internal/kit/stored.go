package kit

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/outrigger-project/outrigger/installers"
)

// Hooks are those of installers.Hooks, with types. On a create, old is nil. Writes
// to the status subresource run them too: see request.From(ctx).Subresource.
type Hooks[T any] struct {
	Default  func(ctx context.Context, obj, old *T) error
	Validate func(ctx context.Context, obj, old *T) error
}

// Stored describes a resource that the server stores. It takes strategic merge
// patches, and updates without a resourceVersion. What T omits when it is empty
// counts as unset, since oc sends empty strings and lists for that.
func (k Kind[T]) Stored(hooks Hooks[T]) installers.Resource {
	r := k.resource()
	r.Conventions.UnconditionalUpdate = true
	r.Hooks.Default = hooks.setDefaults
	if hooks.Validate != nil {
		r.Hooks.Validate = hooks.validate
	}
	return r
}

func (h Hooks[T]) setDefaults(ctx context.Context, change *installers.Change) error {
	old, err := installers.DecodeAs[T](change.Old)
	if err != nil {
		return err
	}
	var result *unstructured.Unstructured
	err = installers.EditAs(change.Object, func(obj *T) (err error) {
		if h.Default != nil {
			if err := h.Default(ctx, obj, old); err != nil {
				return err
			}
		}
		result, err = Encode(obj)
		return err
	})
	if err == nil {
		keepOnly(change.Object.Object, result.Object)
	}
	return err
}

// keepOnly removes the fields of value that model lacks.
func keepOnly(value, model any) {
	switch value := value.(type) {
	case map[string]any:
		fields, _ := model.(map[string]any)
		for key := range value {
			inner, kept := fields[key]
			_, fraction := value[key].(float64)
			switch _, text := inner.(string); {
			case !kept:
				delete(value, key)
			case fraction && text: // a quantity such as 0.5, which a schema cannot allow
				value[key] = inner
			default:
				keepOnly(value[key], inner)
			}
		}
	case []any:
		if items, _ := model.([]any); len(items) == len(value) {
			for i := range value {
				keepOnly(value[i], items[i])
			}
		}
	}
}

func (h Hooks[T]) validate(ctx context.Context, change *installers.Change) error {
	obj, err := installers.DecodeAs[T](change.Object)
	if err != nil {
		return err
	}
	old, err := installers.DecodeAs[T](change.Old)
	if err != nil {
		return err
	}
	return h.Validate(ctx, obj, old)
}

// Encode returns obj in its unstructured form.
func Encode(obj any) (*unstructured.Unstructured, error) {
	u := &unstructured.Unstructured{}
	data, err := json.Marshal(obj)
	if err == nil {
		err = json.Unmarshal(data, &u.Object)
	}
	if err != nil {
		return nil, fmt.Errorf("encode %T: %w", obj, err)
	}
	return u, nil
}
