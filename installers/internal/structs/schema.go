package structs

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Schema is a structural OpenAPI v3 schema, or a part of one.
type Schema = map[string]any

const (
	listType     = "x-kubernetes-list-type"
	listKeys     = "x-kubernetes-list-map-keys"
	validations  = "x-kubernetes-validations"
	intOrString  = "x-kubernetes-int-or-string"
	keepsUnknown = "x-kubernetes-preserve-unknown-fields"
)

// Description gathers what the types of one object say about it.
type Description struct {
	Columns []Column
	// Selectable holds paths like spec.role.
	Selectable []string
	// Loose says that a value can pass the schema and yet not fit its Go type.
	Loose bool

	open []reflect.Type
}

// Column is a field that kubectl's tables show.
type Column struct {
	Name, Type, Doc string
	// Path is like spec.mtu.
	Path string
	Wide bool
}

// selfDescribing is a type that brings its own schema, in YAML or JSON.
type selfDescribing interface{ OpenAPISchema() string }

// Describe returns the schema of t, which lies at path, and adds to d.
func (d *Description) Describe(t reflect.Type, path string) (Schema, error) {
	t = indirect(t)
	if slices.Contains(d.open, t) {
		return nil, fmt.Errorf("%s contains itself, which a schema cannot express; give it an OpenAPISchema method", t)
	}
	d.open = append(d.open, t)
	defer func() { d.open = d.open[:len(d.open)-1] }()

	if own, ok := reflect.TypeAssert[selfDescribing](reflect.New(t)); ok {
		d.Loose = true
		s := Schema{}
		if err := yaml.UnmarshalStrict([]byte(own.OpenAPISchema()), &s); err != nil {
			return nil, fmt.Errorf("read the OpenAPISchema of %s: %w", t, err)
		}
		if len(s) == 0 {
			return nil, fmt.Errorf("the OpenAPISchema of %s is empty", t)
		}
		return s, nil
	}
	if s := d.encodedByMethods(t); s != nil {
		return s, nil
	}
	switch t.Kind() {
	case reflect.Struct:
		return d.object(t, path)
	case reflect.Slice, reflect.Array:
		return d.list(t)
	case reflect.Map:
		return d.dictionary(t)
	case reflect.Interface:
		if t.NumMethod() == 0 {
			return Schema{keepsUnknown: true}, nil
		}
	default:
		return d.scalar(t)
	}
	return nil, fmt.Errorf("JSON cannot be read into the interface %s; use a struct", t)
}

// encodedByMethods returns nil for a type that its structure describes.
func (d *Description) encodedByMethods(t reflect.Type) Schema {
	switch t {
	case reflect.TypeFor[metav1.Condition]():
		return condition()
	case reflect.TypeFor[json.RawMessage]():
		return Schema{keepsUnknown: true}
	case reflect.TypeFor[runtime.RawExtension]():
		return Schema{"type": "object", keepsUnknown: true}
	}
	text, custom := implements[encoding.TextUnmarshaler](t), implements[json.Unmarshaler](t)
	d.Loose = d.Loose || text || custom
	switch t {
	case reflect.TypeFor[time.Time](), reflect.TypeFor[metav1.Time](), reflect.TypeFor[metav1.MicroTime]():
		return Schema{"type": "string", "format": "date-time"}
	case reflect.TypeFor[metav1.Duration]():
		return Schema{"type": "string"}
	case reflect.TypeFor[resource.Quantity](), reflect.TypeFor[intstr.IntOrString]():
		return Schema{intOrString: true, "anyOf": []Schema{{"type": "integer"}, {"type": "string"}}}
	}
	switch {
	case custom || implements[json.Marshaler](t):
		if zero, _ := json.Marshal(reflect.New(t).Interface()); text && len(zero) > 0 && zero[0] == '"' {
			return Schema{"type": "string"}
		}
		d.Loose = true
		return Schema{keepsUnknown: true}
	case text || implements[encoding.TextMarshaler](t):
		d.Loose = true
		return Schema{"type": "string"}
	}
	return nil
}

func (d *Description) scalar(t reflect.Type) (Schema, error) {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String:
		return Schema{"type": "string"}, nil
	case t.Kind() == reflect.Bool:
		return Schema{"type": "boolean"}, nil
	case zero.CanFloat():
		d.Loose = d.Loose || t.Bits() < 64
		return Schema{"type": "number"}, nil
	case zero.CanInt() && t.Bits() == 64:
		return Schema{"type": "integer", "format": "int64"}, nil
	case zero.CanInt():
		return Schema{"type": "integer", "minimum": int64(-1) << (t.Bits() - 1), "maximum": int64(1)<<(t.Bits()-1) - 1}, nil
	case zero.CanUint() && t.Bits() == 64:
		return Schema{"type": "integer", "format": "int64", "minimum": int64(0)}, nil
	case zero.CanUint():
		return Schema{"type": "integer", "minimum": int64(0), "maximum": int64(math.MaxUint32) >> (32 - t.Bits())}, nil
	}
	return nil, fmt.Errorf(`%s has no JSON form; tag it json:"-"`, t)
}

func (d *Description) list(t reflect.Type) (Schema, error) {
	if isBytes(t) {
		return Schema{"type": "string", "format": "byte"}, nil
	}
	items, err := d.Describe(t.Elem(), "")
	s := Schema{"type": "array", "items": items}
	if t.Kind() == reflect.Array {
		s["minItems"], s["maxItems"] = t.Len(), t.Len()
	}
	if t.Elem() == reflect.TypeFor[metav1.Condition]() {
		s[listType], s[listKeys] = "map", []string{"type"}
	}
	return s, err
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 &&
		!implements[json.Marshaler](t.Elem()) && !implements[encoding.TextMarshaler](t.Elem())
}

func (d *Description) dictionary(t reflect.Type) (Schema, error) {
	key := reflect.Zero(t.Key())
	parsed := key.CanInt() || key.CanUint() || implements[encoding.TextUnmarshaler](t.Key())
	if !parsed && key.Kind() != reflect.String {
		return nil, fmt.Errorf("the keys of %s have no JSON form; use strings", t)
	}
	d.Loose = d.Loose || parsed
	if t.Elem() == reflect.TypeFor[any]() {
		return Schema{"type": "object", keepsUnknown: true}, nil
	}
	values, err := d.Describe(t.Elem(), "")
	return Schema{"type": "object", "additionalProperties": values}, err
}

// object describes a struct. The path is empty inside a list or a map.
func (d *Description) object(t reflect.Type, path string) (Schema, error) {
	s := Schema{"type": "object"}
	for _, m := range members(t) {
		if err := d.addMember(s, m, path); err != nil {
			return nil, fmt.Errorf("%s: %w", m, err)
		}
	}
	return s, nil
}

func (d *Description) addMember(parent Schema, m member, path string) error {
	if m.blank() {
		return d.applyTags(parent, m, "")
	}
	if Property(parent, m.name) != nil {
		return fmt.Errorf("another field is called %q too", m.name)
	}
	if m.quoted {
		return errors.New(`the JSON option "string" is not supported; use a string, or leave it out`)
	}
	if path != "" {
		path += "." + m.name
	}
	s, err := d.Describe(m.Type, path)
	if err != nil {
		return err
	}
	if err := d.applyTags(s, m, path); err != nil {
		return err
	}
	// Go cannot tell an absent struct from an empty one, so both get its defaults.
	if m.Type.Kind() == reflect.Struct && !Demands(s) {
		DefaultToEmpty(s)
	}
	_, defaulted := s["default"]
	SetProperty(parent, m.name, s, !m.optional && !defaulted && !m.optionalByComment())
	return nil
}

// Property returns the schema of an object's field, or nil.
func Property(s Schema, name string) Schema {
	properties, _ := s["properties"].(Schema)
	property, _ := properties[name].(Schema)
	return property
}

// SetProperty adds a field to an object's schema.
func SetProperty(s Schema, name string, property Schema, required bool) {
	properties, ok := s["properties"].(Schema)
	if !ok {
		properties = Schema{}
		s["properties"] = properties
	}
	properties[name] = property
	if required {
		names, _ := s["required"].([]string)
		s["required"] = append(names, name)
	}
}

// Demands reports whether s might refuse an empty object.
func Demands(s Schema) bool { return s["required"] != nil || s[validations] != nil }

// DefaultToEmpty lets the defaults inside an object apply when it is left out.
func DefaultToEmpty(s Schema) {
	properties, _ := s["properties"].(Schema)
	for name := range properties {
		if Property(s, name)["default"] != nil && s["default"] == nil {
			s["default"] = Schema{}
		}
	}
}

// Conditions returns the schema of status.conditions.
func Conditions() Schema {
	return Schema{
		"type": "array", "items": condition(), listType: "map", listKeys: []string{"type"},
		"description": "What is known of the object's state. Ready says whether the spec has been put into effect.",
	}
}

func condition() Schema {
	return Schema{
		"type":     "object",
		"required": []string{"type", "status"},
		"properties": Schema{
			"type":               Schema{"type": "string", "description": "What the condition is about, such as Ready."},
			"status":             Schema{"type": "string", "enum": []string{"True", "False", "Unknown"}, "description": "Whether it holds."},
			"reason":             Schema{"type": "string", "description": "Why, in one word, for programs."},
			"message":            Schema{"type": "string", "description": "Why, for people."},
			"observedGeneration": Schema{"type": "integer", "format": "int64", "description": "The metadata.generation that it was found for."},
			"lastTransitionTime": Schema{"type": "string", "format": "date-time", "description": "When its status last changed."},
		},
	}
}
