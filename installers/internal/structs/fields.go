// Package structs reads Go types as encoding/json does, to derive their OpenAPI
// schemas and to say where a value does not fit them.
package structs

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// member is a field of a struct's JSON form, or a blank field, whose tags
// describe the struct itself.
type member struct {
	reflect.StructField
	owner reflect.Type
	name  string
	depth int
	// optional is omitempty or omitzero, and quoted is the option "string".
	optional, quoted bool
}

func (m member) blank() bool { return m.Name == "_" }

// optionalByComment is true of Kubernetes' own types, which say in comments what is required.
func (m member) optionalByComment() bool { return strings.HasPrefix(m.owner.PkgPath(), "k8s.io/") }

func (m member) String() string { return cmp.Or(m.owner.Name(), "struct") + "." + m.Name }

// IsEmpty reports whether t is a struct with no fields.
func IsEmpty(t reflect.Type) bool { return t.Kind() == reflect.Struct && t.NumField() == 0 }

// Has reports whether the JSON form of t can have a field of that name.
func Has(t reflect.Type, name string) bool {
	t = indirect(t)
	return t.Kind() != reflect.Struct || slices.ContainsFunc(members(t), func(m member) bool { return m.name == name })
}

// members returns the fields of t and of the structs that it embeds, without
// those that a shallower one hides.
func members(t reflect.Type) []member {
	all := collect(t, nil)
	return slices.DeleteFunc(slices.Clone(all), func(m member) bool {
		return !m.blank() && slices.ContainsFunc(all, func(other member) bool { return other.name == m.name && other.depth < m.depth })
	})
}

func collect(t reflect.Type, outer []reflect.Type) []member {
	if slices.Contains(outer, t) {
		return nil
	}
	var all []member
	for f := range t.Fields() {
		tag := f.Tag.Get("json")
		name, rest, _ := strings.Cut(tag, ",")
		options := strings.Split(rest, ",")
		embedded := f.Anonymous && indirect(f.Type).Kind() == reflect.Struct
		switch {
		case tag == "-":
		case embedded && name == "":
			all = append(all, collect(indirect(f.Type), append(outer, t))...)
		case f.IsExported() || embedded || f.Name == "_":
			all = append(all, member{
				StructField: f, owner: t, name: cmp.Or(name, f.Name), depth: len(outer),
				optional: slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero"),
				quoted:   slices.Contains(options, "string"),
			})
		}
	}
	return all
}

func indirect(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// implements reports whether a pointer to t has the methods of I.
func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}
