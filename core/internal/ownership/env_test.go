package ownership_test

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/outrigger-project/outrigger/core/internal/ownership"
	"github.com/outrigger-project/outrigger/core/internal/schema"
)

const (
	pair = `{"type": "object", "properties": {"x": {"type": "integer"}, "y": {"type": "string"}}, "x-kubernetes-map-type": "$map"}`
	half = `{"type": "object", "properties": {
		"text": {"type": "string"}, "number": {"type": "number"}, "flag": {"type": "boolean"},
		"either": {"x-kubernetes-int-or-string": true},
		"free": {"x-kubernetes-preserve-unknown-fields": true},
		"pair": ` + pair + `,
		"byName": {"type": "object", "additionalProperties": ` + pair + `},
		"plain": {"type": "array", "items": ` + pair + `},
		"tags": {"type": "array", "items": {"type": "string"}, "x-kubernetes-list-type": "$set"},
		"ports": {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["protocol", "port"], "items": {
			"type": "object", "properties": {
				"port": {"type": "integer"}, "protocol": {"type": "string", "default": "TCP"}, "name": {"type": "string"}, "pair": ` + pair + `}}}}}`
	whole = `{"type": "object", "properties": {"spec": ` + half + `, "status": ` + half + `}}`
)

var (
	granular = strings.NewReplacer("$map", "granular", "$set", "set").Replace(whole)
	atomic   = strings.NewReplacer("$map", "atomic", "$set", "atomic").Replace(whole)
	thing    = kschema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Thing"}
)

func emptyObject() map[string]any {
	return map[string]any{"apiVersion": "example.com/v1", "kind": "Thing"}
}

// subject is one schema, for the fast path and for the library.
type subject struct {
	kind      *ownership.Kind
	converter managedfields.TypeConverter
}

func newSubject(tb testing.TB, text string, status bool) *subject {
	tb.Helper()
	parsed, err := schema.Parse([]byte(text))
	if err != nil {
		tb.Fatal(err)
	}
	converter, err := schema.TypeConverter(map[kschema.GroupVersionKind]*schema.Schema{thing: parsed})
	if err != nil {
		tb.Fatal(err)
	}
	typed, err := converter.ObjectToTyped(&unstructured.Unstructured{Object: emptyObject()})
	if err != nil {
		tb.Fatal(err)
	}
	return &subject{&ownership.Kind{APIVersion: "example.com/v1", Schema: typed.Schema(), Root: typed.TypeRef(), Status: status}, converter}
}

func (s *subject) library(by ownership.Writer, write func(*managedfields.FieldManager) (runtime.Object, error)) (map[string]any, error) {
	ignored := map[fieldpath.APIVersion]fieldpath.Filter{}
	if s.kind.Status {
		ignored["example.com/v1"] = fieldpath.NewExcludeSetFilter(fieldpath.NewSet(fieldpath.MakePathOrDie("status")))
		if by.Subresource == "status" {
			ignored["example.com/v1"] = fieldpath.NewIncludeMatcherFilter(fieldpath.MakePrefixMatcherOrDie("status"))
		}
	}
	manager, err := managedfields.NewDefaultCRDFieldManager(s.converter, scheme{}, scheme{}, scheme{}, thing, thing.GroupVersion(), by.Subresource, ignored)
	if err != nil {
		return nil, err
	}
	result, err := write(manager)
	if err != nil {
		return nil, err
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(result)
}

func (s *subject) update(live, proposed map[string]any, by ownership.Writer) (map[string]any, error) {
	return s.library(by, func(m *managedfields.FieldManager) (runtime.Object, error) {
		return m.Update(&unstructured.Unstructured{Object: live}, &unstructured.Unstructured{Object: runtime.DeepCopyJSON(proposed)}, by.Manager)
	})
}

func (s *subject) apply(live, config map[string]any, by ownership.Writer, force bool) (map[string]any, error) {
	return s.library(by, func(m *managedfields.FieldManager) (runtime.Object, error) {
		merged, err := m.Apply(&unstructured.Unstructured{Object: live}, &unstructured.Unstructured{Object: config}, by.Manager, force)
		if err != nil {
			return nil, err
		}
		return merged.DeepCopyObject(), nil
	})
}

// scheme knows one version.
type scheme struct{}

func (scheme) ConvertToVersion(in runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return in, nil
}

func (scheme) New(kschema.GroupVersionKind) (runtime.Object, error) {
	return &unstructured.Unstructured{Object: emptyObject()}, nil
}
func (scheme) Default(runtime.Object)    {}
func (scheme) Convert(_, _, _ any) error { return errors.ErrUnsupported }
func (scheme) ConvertFieldLabel(kschema.GroupVersionKind, string, string) (_, _ string, _ error) {
	return "", "", errors.ErrUnsupported
}

// generator makes objects from so few values that they often meet. A few of them
// break the schema.
type generator struct{ *rand.Rand }

func pick[T any](g generator, values ...T) T { return values[g.IntN(len(values))] }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) object() map[string]any {
	obj := g.some("spec", "spec", "status")
	meta := g.some("labels", "annotations", "finalizers", "creationTimestamp")
	meta["name"], obj["metadata"] = "n", meta
	maps.Copy(obj, emptyObject())
	return obj
}

func (g generator) some(names ...string) map[string]any {
	fields := map[string]any{}
	for _, name := range names {
		if g.oneIn(2) {
			fields[name] = g.value(name)
		}
	}
	return fields
}

func (g generator) value(name string) any {
	if g.oneIn(400) {
		return pick[any](g, nil, nil, "é<", 1.5, map[string]any{"unknown": true}, []any{"a", "a"})
	}
	switch name {
	case "spec", "status":
		return g.some("text", "number", "flag", "either", "free", "pair", "byName", "plain", "tags", "ports")
	case "labels":
		return g.some("l1", "l2", ".")
	case "annotations":
		if g.oneIn(10) {
			return g.some("kubectl.kubernetes.io/last-applied-configuration")
		}
		return g.some("note")
	case "creationTimestamp":
		return nil
	case "pair", "left", "right":
		return g.some("x", "y")
	case "byName":
		return g.some("left", "right")
	case "free":
		if g.oneIn(10) {
			return g.value(pick(g, "text", "tags"))
		}
		return g.some("text", "pair", "tags")
	case "plain", "tags", "finalizers", "ports":
		return g.list(name)
	case "x", "number":
		return int64(g.IntN(2))
	case "flag":
		return g.oneIn(2)
	case "either":
		return g.value(pick(g, "x", "text"))
	}
	return pick(g, "a", "b")
}

func (g generator) list(name string) []any {
	items := []any{}
	for i, tag := range []string{"a", "b", "c", "d"} {
		switch {
		case g.oneIn(2):
		case name == "plain":
			items = append(items, g.value("pair"))
		case name == "ports":
			port := g.some("protocol", "name", "pair")
			port["port"] = int64(i)
			items = append(items, port)
		default:
			items = append(items, tag)
		}
	}
	if g.oneIn(15) {
		slices.Reverse(items)
	}
	return items
}

// vary returns a copy of obj with a few fields added, changed and, if drop is set, removed.
func (g generator) vary(obj map[string]any, drop bool) map[string]any {
	obj = runtime.DeepCopyJSON(obj)
	other := g.object()
	for _, section := range []string{"metadata", "spec", "status"} {
		to, _ := obj[section].(map[string]any)
		from, _ := other[section].(map[string]any)
		if to == nil {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(from)) {
			_, isText := to[name].(string)
			switch {
			case drop && name != "name" && g.oneIn(6):
				delete(to, name)
			case (drop || isText || to[name] == nil) && g.oneIn(3):
				to[name] = from[name]
			}
		}
	}
	return obj
}
