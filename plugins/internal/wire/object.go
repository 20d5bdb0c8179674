package wire

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
)

// EncodeObject returns obj as JSON, or nothing for nil.
func EncodeObject(obj *unstructured.Unstructured) ([]byte, error) {
	if obj == nil {
		return nil, nil
	}
	if obj.Object == nil {
		return []byte("{}"), nil
	}
	data, err := json.Marshal(obj.Object)
	if err != nil {
		return nil, fmt.Errorf("encode object: %w", err)
	}
	return data, nil
}

// DecodeObject undoes EncodeObject. Whole numbers become int64.
func DecodeObject(data []byte) (*unstructured.Unstructured, error) {
	if len(data) == 0 {
		return nil, nil
	}
	obj := &unstructured.Unstructured{}
	if err := json.Unmarshal(data, &obj.Object); err != nil {
		return nil, fmt.Errorf("decode object: %w", err)
	}
	if obj.Object == nil {
		return nil, errors.New("decode object: it is null")
	}
	return obj, nil
}

// EncodeObjects encodes each of objs.
func EncodeObjects(objs []*unstructured.Unstructured) ([][]byte, error) {
	out := make([][]byte, len(objs))
	for i, obj := range objs {
		var err error
		if out[i], err = EncodeObject(obj); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// DecodeObjects decodes each of items. None may be empty.
func DecodeObjects(items [][]byte) ([]*unstructured.Unstructured, error) {
	out := make([]*unstructured.Unstructured, len(items))
	for i, data := range items {
		var err error
		if out[i], err = DecodeObject(data); err != nil {
			return nil, err
		}
		if out[i] == nil {
			return nil, fmt.Errorf("decode object: item %d is empty", i)
		}
	}
	return out, nil
}
