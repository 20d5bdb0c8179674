package installers

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// blueprint is what Kind and VirtualKind have in common: names, and versions to
// read and write objects in.
type blueprint[Spec, Status any] struct {
	base       Resource
	apiVersion string
	// versions starts with the kind's own.
	versions           []KindVersion[Spec, Status]
	stored, reconciled bool
}

func newBlueprint[Spec, Status any](apiVersion string, others []KindVersion[Spec, Status], base Resource) *blueprint[Spec, Status] {
	group, version, _ := strings.Cut(apiVersion, "/")
	base.Group = group
	base.Kind = cmp.Or(base.Kind, new(Object[Spec, Status]).defaultKind())
	base.Plural = cmp.Or(base.Plural, plural(strings.ToLower(base.Kind)))
	versions := append([]KindVersion[Spec, Status]{ownVersion[Spec, Status](version)}, others...)
	return &blueprint[Spec, Status]{base: base, apiVersion: apiVersion, versions: versions}
}

func plural(noun string) string {
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(noun, ending) })
	}
	switch {
	case endsIn("s", "x", "z", "ch", "sh"):
		return noun + "es"
	case endsIn("y") && !endsIn("ay", "ey", "oy", "uy"):
		return strings.TrimSuffix(noun, "y") + "ies"
	}
	return noun + "s"
}

// resource describes the kind, without its functions. It is loose if an object
// can pass a schema and yet not fit the Go types.
func (b *blueprint[Spec, Status]) resource() (r Resource, loose bool, err error) {
	r = b.base
	if err := b.check(); err != nil {
		return r, false, fmt.Errorf("describe kind %q: %w", r.Kind, err)
	}
	for _, v := range b.versions {
		desc, looser, err := describe(v.spec, v.status, b.stored, b.reconciled)
		if err != nil {
			return r, false, fmt.Errorf("describe kind %q, version %s: %w", r.Kind, v.name, err)
		}
		desc.Name, desc.Deprecation = v.name, v.Deprecation
		r.Versions, loose = append(r.Versions, desc), loose || looser
	}
	return r, loose, nil
}

func (b *blueprint[Spec, Status]) check() error {
	if b.base.Group == "" || b.versions[0].name == "" {
		return fmt.Errorf("APIVersion is %q; it needs a group and a version, as in net.example.com/v1", b.apiVersion)
	}
	if kind := b.base.Kind; kind == "" || kind[0] < 'A' || kind[0] > 'Z' {
		return errors.New("a kind starts with a capital letter; set Name, or rename the Spec type")
	}
	if slices.ContainsFunc(b.versions, func(v KindVersion[Spec, Status]) bool { return v.read == nil }) {
		return errors.New("each of Versions must come from NewKindVersion, given both functions")
	}
	for _, sub := range b.base.Subresources {
		if sub.Schema == nil {
			continue
		}
		if _, err := sub.Schema(); err != nil {
			return fmt.Errorf("subresource %s: %w", sub.Name, err)
		}
	}
	return checkMethods(reflect.TypeFor[Spec]())
}

// The optional methods of a Spec.
type (
	defaulter interface{ Default() }
	validator interface{ Validate() error }
)

// checkMethods finds the methods that would be ignored, or have no effect.
func checkMethods(spec reflect.Type) error {
	pointer := reflect.PointerTo(spec)
	_, defaults := pointer.MethodByName("Default")
	_, defaultsCopy := spec.MethodByName("Default")
	_, validates := pointer.MethodByName("Validate")
	switch {
	case spec.Kind() == reflect.Pointer:
		return fmt.Errorf("the Spec type must be %s, not a pointer to it", spec.Elem())
	case defaults && (defaultsCopy || !pointer.Implements(reflect.TypeFor[defaulter]())):
		return fmt.Errorf("the method must be func (*%s) Default()", spec.Name())
	case validates && !pointer.Implements(reflect.TypeFor[validator]()):
		return fmt.Errorf("the method must be func (%s) Validate() error", spec.Name())
	}
	return nil
}

func (b *blueprint[Spec, Status]) client(c *Client) ResourceClient[Object[Spec, Status]] {
	client := ClientFor[Object[Spec, Status]](c, b.apiVersion, b.base.Plural)
	client.kind = b.base.Kind
	return client
}

// version finds a version by its name, or by its API version.
func (b *blueprint[Spec, Status]) version(name string) (*KindVersion[Spec, Status], error) {
	name = strings.TrimPrefix(name, b.base.Group+"/")
	for i := range b.versions {
		if b.versions[i].name == name {
			return &b.versions[i], nil
		}
	}
	return nil, fmt.Errorf("%s has no version %q; add it to Versions", b.base.Kind, name)
}

// read returns u in the kind's own types, less the values that do not fit, which
// it lists. A nil u gives a nil object.
func (b *blueprint[Spec, Status]) read(u *unstructured.Unstructured) (*Object[Spec, Status], field.ErrorList, error) {
	if u == nil {
		return nil, nil, nil
	}
	v, err := b.version(u.GetAPIVersion())
	if err != nil {
		return nil, nil, err
	}
	obj, misfits, err := v.read(u)
	if err != nil {
		return nil, misfits, err
	}
	obj.APIVersion, obj.Kind = b.apiVersion, b.base.Kind
	return obj, misfits, nil
}

// write returns obj in the given version.
func (b *blueprint[Spec, Status]) write(obj *Object[Spec, Status], version string) (*unstructured.Unstructured, error) {
	if obj == nil {
		return nil, fmt.Errorf("a function of %s returned neither an object nor an error", b.base.Kind)
	}
	v, err := b.version(version)
	if err != nil {
		return nil, err
	}
	u, err := v.write(obj)
	if err != nil {
		return nil, err
	}
	u.SetGroupVersionKind(schema.GroupVersionKind{Group: b.base.Group, Version: v.name, Kind: b.base.Kind})
	return u, nil
}
