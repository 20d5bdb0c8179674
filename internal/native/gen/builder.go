package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/outrigger-project/outrigger/internal/native/layout"
)

// builder turns Go types into inline schemas.
type builder struct {
	sources map[string]*source // by import path
	// open holds the structs that are being described, outermost first.
	open []reflect.Type
}

func newBuilder() *builder {
	// Unnamed and predeclared types have no package.
	return &builder{sources: map[string]*source{"": {}}}
}

func (b *builder) source(t reflect.Type) (*source, error) {
	if s, ok := b.sources[t.PkgPath()]; ok {
		return s, nil
	}
	s, err := readSource(t.PkgPath())
	if err != nil {
		return nil, err
	}
	b.sources[t.PkgPath()] = s
	return s, nil
}

// root describes a whole object. As in a CustomResourceDefinition, its metadata
// is left for the server to fill in.
func (b *builder) root(t reflect.Type) (*layout.Schema, error) {
	s, err := b.schema(t)
	if err != nil {
		return nil, err
	}
	if _, ok := t.FieldByName("ObjectMeta"); ok {
		s.Properties["metadata"] = &layout.Schema{Type: "object"}
	}
	return s, nil
}

// custom describes the types that encode themselves. It returns nil for others.
func custom(t reflect.Type) *layout.Schema {
	switch t {
	case reflect.TypeFor[[]byte]():
		return &layout.Schema{Type: "string", Format: "byte"}
	case reflect.TypeFor[metav1.Time](), reflect.TypeFor[metav1.MicroTime]():
		return &layout.Schema{Type: "string", Format: "date-time"}
	case reflect.TypeFor[intstr.IntOrString](), reflect.TypeFor[resource.Quantity]():
		return &layout.Schema{IntOrString: true, AnyOf: []*layout.Schema{{Type: "integer"}, {Type: "string"}}}
	case reflect.TypeFor[metav1.FieldsV1]():
		return &layout.Schema{Type: "object", PreserveUnknown: true}
	case reflect.TypeFor[runtime.RawExtension]():
		return opaque()
	case reflect.TypeFor[apiextensionsv1.JSON](),
		reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrArray](),
		reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrBool](),
		reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrStringArray]():
		return &layout.Schema{PreserveUnknown: true}
	}
	return nil
}

func opaque() *layout.Schema {
	return &layout.Schema{Type: "object", PreserveUnknown: true, MapType: "atomic"}
}

func (b *builder) schema(t reflect.Type) (*layout.Schema, error) {
	t = layout.Indirect(t)
	if s := custom(t); s != nil {
		return s, nil
	}
	if t.Implements(reflect.TypeFor[json.Marshaler]()) {
		return nil, fmt.Errorf("%v encodes itself; add it to custom", t)
	}
	src, err := b.source(t)
	if err != nil {
		return nil, err
	}
	s, err := b.shape(t)
	if err != nil {
		return nil, err
	}
	m := src.markers[t.Name()]
	if m.has("enum") {
		s.Enum = slices.Compact(slices.Sorted(slices.Values(src.constants[t.Name()])))
	}
	mark(s, m)
	return s, nil
}

func (b *builder) shape(t reflect.Type) (*layout.Schema, error) {
	switch t.Kind() {
	case reflect.String:
		return &layout.Schema{Type: "string"}, nil
	case reflect.Bool:
		return &layout.Schema{Type: "boolean"}, nil
	case reflect.Int32, reflect.Int64:
		return &layout.Schema{Type: "integer", Format: t.Kind().String()}, nil
	case reflect.Float64:
		return &layout.Schema{Type: "number", Format: "double"}, nil
	case reflect.Slice:
		items, err := b.schema(t.Elem())
		return &layout.Schema{Type: "array", Items: items}, err
	case reflect.Map:
		values, err := b.schema(t.Elem())
		return &layout.Schema{Type: "object", AdditionalProperties: values}, err
	case reflect.Struct:
		return b.object(t)
	default:
		return nil, fmt.Errorf("%v is of the unsupported kind %v", t, t.Kind())
	}
}

func (b *builder) object(t reflect.Type) (*layout.Schema, error) {
	if slices.Contains(b.open, t) {
		return opaque(), nil // an inline schema cannot hold itself
	}
	b.open = append(b.open, t)
	defer func() { b.open = b.open[:len(b.open)-1] }()

	s := &layout.Schema{Type: "object", Properties: map[string]*layout.Schema{}}
	for _, f := range layout.Fields(t) {
		m, err := b.fieldMarkers(f)
		if err != nil {
			return nil, err
		}
		if s.Properties[f.Key], err = b.property(f, m); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Key, err)
		}
		if m.has("required") || !m.has("optional") && !f.OmitEmpty {
			s.Required = append(s.Required, f.Key)
		}
	}
	return s, nil
}

func (b *builder) fieldMarkers(f layout.Field) (markers, error) {
	src, err := b.source(f.Owner)
	if err != nil {
		return nil, err
	}
	return src.markers[f.Owner.Name()+"."+f.Name], nil
}

func (b *builder) property(f layout.Field, m markers) (*layout.Schema, error) {
	s, err := b.schema(f.Type)
	if err != nil {
		return nil, err
	}
	mark(s, m)
	// Kubernetes' strategic merge reads the struct tags, and not their markers.
	s.PatchStrategy, s.PatchMergeKey = f.Tag.Get("patchStrategy"), f.Tag.Get("patchMergeKey")
	if len(s.ListMapKeys) > 0 {
		err = b.defaultKeys(s, f.Type.Elem())
	}
	return s, err
}

// mark applies the markers that say how a value is merged.
func mark(s *layout.Schema, m markers) {
	s.ListType = cmp.Or(m.value("listType"), s.ListType)
	s.MapType = cmp.Or(m.value("mapType"), m.value("structType"), s.MapType)
	if keys := m["listMapKey"]; keys != nil {
		s.ListMapKeys = keys
	}
}

// defaultKeys gives a keyed list's keys their defaults, by which server-side
// apply identifies an item that leaves a key out. Every other default is the
// business of the kind's own hook.
func (b *builder) defaultKeys(list *layout.Schema, item reflect.Type) error {
	for _, f := range layout.Fields(item) {
		if !slices.Contains(list.ListMapKeys, f.Key) {
			continue
		}
		m, err := b.fieldMarkers(f)
		if err != nil {
			return err
		}
		key := list.Items.Properties[f.Key]
		switch {
		case m.has("default"):
			if err := json.Unmarshal([]byte(m.value("default")), &key.Default); err != nil {
				return fmt.Errorf("read the default of %s: %w", f.Key, err)
			}
		case !f.OmitEmpty:
			key.Default = reflect.Zero(f.Type).Interface()
		}
	}
	return nil
}
