package native

import (
	"context"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/installers"
)

// Default makes a Default hook of fill, which changes obj in place. On a create
// old is nil. Neither object has its managedFields.
func Default[T any](fill func(obj, old *T)) func(context.Context, *installers.Change) error {
	return func(_ context.Context, change *installers.Change) error {
		return Edit(change, func(obj, old *T) error {
			fill(obj, old)
			return nil
		})
	}
}

// Edit passes the Objects of a create or an update to edit and, if that
// succeeds, keeps what it did to obj.
func Edit[T any](change *installers.Change, edit func(obj, old *T) error) error {
	obj, old, err := Objects[T](change)
	if err != nil {
		return err
	}
	if err := edit(obj, old); err != nil {
		return err
	}
	content, err := encode(obj)
	if err != nil {
		return err
	}
	if managed, ok := metadata(change.Object.Object)["managedFields"]; ok {
		metadata(content)["managedFields"] = managed
	}
	change.Object.Object = content
	return nil
}

// Objects returns typed copies of a change's objects, or nil for one that it
// lacks. They have no managedFields, which would cost more than all the rest.
func Objects[T any](change *installers.Change) (obj, old *T, err error) {
	if obj, err = decodeUnmanaged[T](change.Object); err != nil {
		return nil, nil, err
	}
	if old, err = decodeUnmanaged[T](change.Old); err != nil {
		return nil, nil, err
	}
	return obj, old, nil
}

func decodeUnmanaged[T any](obj *unstructured.Unstructured) (*T, error) {
	if obj == nil {
		return nil, nil
	}
	content := obj.Object
	if meta := metadata(content); meta["managedFields"] != nil {
		content, meta = maps.Clone(content), maps.Clone(meta)
		delete(meta, "managedFields")
		content["metadata"] = meta
	}
	return Decode[T](&unstructured.Unstructured{Object: content})
}

func metadata(content map[string]any) map[string]any {
	meta, _ := content["metadata"].(map[string]any)
	return meta
}
