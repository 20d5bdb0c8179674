package structs

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DescribeWhole returns the schema of a struct that stands for a whole object, and adds to d.
func (d *Description) DescribeWhole(t reflect.Type) (Schema, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%s is not a struct", t)
	}
	root := Schema{"type": "object"}
	for _, m := range members(t) {
		switch {
		case m.name == "metadata" && m.Type == reflect.TypeFor[metav1.ObjectMeta](), m.owner == reflect.TypeFor[metav1.TypeMeta]():
			continue // the server knows them
		case m.owner == reflect.TypeFor[metav1.ObjectMeta]():
			return nil, fmt.Errorf(`the ObjectMeta of %s needs the tag json:"metadata"`, t)
		}
		if err := d.addMember(root, m, rootPath); err != nil {
			return nil, fmt.Errorf("%s: %w", m, err)
		}
	}
	// A status is filled in bit by bit.
	delete(Property(root, "status"), "required")
	if names, ok := root["required"].([]string); ok {
		root["required"] = slices.DeleteFunc(names, func(name string) bool { return name == "status" })
	}
	for i := range d.Columns {
		d.Columns[i].Path = strings.TrimPrefix(d.Columns[i].Path, rootPath+".")
	}
	for i := range d.Selectable {
		d.Selectable[i] = strings.TrimPrefix(d.Selectable[i], rootPath+".")
	}
	return root, nil
}

// rootPath stands for the object itself, since an empty path is one inside a list or a map.
const rootPath = "$"
