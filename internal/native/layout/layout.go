// Package layout is what the schema generator and its reader must agree on: how
// a Go type looks as JSON, and how its schema is filed.
package layout

import (
	"path"
	"reflect"
	"slices"
	"strings"
)

// Schema is the part of OpenAPI v3 that describes Kubernetes' own types.
type Schema struct {
	Description          string             `json:"description,omitempty"`
	Type                 string             `json:"type,omitempty"`
	Format               string             `json:"format,omitempty"`
	Default              any                `json:"default,omitempty"`
	Enum                 []string           `json:"enum,omitempty"`
	Required             []string           `json:"required,omitempty"`
	Properties           map[string]*Schema `json:"properties,omitempty"`
	AdditionalProperties *Schema            `json:"additionalProperties,omitempty"`
	Items                *Schema            `json:"items,omitempty"`
	AnyOf                []*Schema          `json:"anyOf,omitempty"`
	IntOrString          bool               `json:"x-kubernetes-int-or-string,omitempty"`
	PreserveUnknown      bool               `json:"x-kubernetes-preserve-unknown-fields,omitempty"`
	ListType             string             `json:"x-kubernetes-list-type,omitempty"`
	ListMapKeys          []string           `json:"x-kubernetes-list-map-keys,omitempty"`
	MapType              string             `json:"x-kubernetes-map-type,omitempty"`
	PatchStrategy        string             `json:"x-kubernetes-patch-strategy,omitempty"`
	PatchMergeKey        string             `json:"x-kubernetes-patch-merge-key,omitempty"`
}

// File returns the name of t's schema file, as in core.v1.Secret.json.gz.
func File(t reflect.Type) string {
	group, version := path.Split(t.PkgPath())
	return path.Base(group) + "." + version + "." + t.Name() + ".json.gz"
}

// Field is one member of a struct's JSON object.
type Field struct {
	reflect.StructField
	// Key is the member's name.
	Key       string
	OmitEmpty bool
	// Owner declares the field. It differs from the struct for inlined fields.
	Owner reflect.Type
}

// Fields returns the members of the struct t, with those of inlined structs.
func Fields(t reflect.Type) []Field {
	var fields []Field
	for f := range t.Fields() {
		tag := strings.Split(f.Tag.Get("json"), ",")
		switch key := tag[0]; {
		case key == "" && f.Anonymous:
			fields = append(fields, Fields(f.Type)...)
		case key != "" && key != "-":
			fields = append(fields, Field{f, key, slices.Contains(tag[1:], "omitempty"), t})
		}
	}
	return fields
}

// Indirect returns the type that t points to, or t if it is no pointer.
func Indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
