package schema_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/core/internal/schema"
	"github.com/outrigger-project/outrigger/internal/native"
)

const link = `
type: object
properties:
  spec:
    type: object
    x-kubernetes-validations:
    - {rule: "!has(self.min) || self.min <= self.mtu", message: min exceeds mtu}
    properties:
      mtu: {type: integer, default: 1500, maximum: 9000}
      min: {type: integer}
      weight: {type: integer, format: int32}
      address: {type: string, format: ipv4}
      note: {type: string, nullable: true}
      device:
        type: string
        maxLength: 8
        x-kubernetes-validations: [{rule: self == oldSelf, message: device is immutable}]
      tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
      ports:
        type: array
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [name]
        items: {type: object, required: [name], properties: {name: {type: string}}}
      extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
      template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
  status:
    type: object
    properties:
      speed: {type: integer, minimum: 0}
      peers: {type: integer}
`

func toJSON(t testing.TB, text string) []byte {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func parse(t testing.TB, text string) *schema.Schema {
	t.Helper()
	s, err := schema.Parse(toJSON(t, text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// object returns nil for empty text.
func object(t testing.TB, text string) (obj map[string]any) {
	t.Helper()
	if err := json.Unmarshal(toJSON(t, text), &obj); err != nil {
		t.Fatal(err)
	}
	return obj
}

func wantErrors(t *testing.T, got field.ErrorList, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(err *field.Error, part string) bool { return strings.Contains(err.Error(), part) }) {
		t.Errorf("errors = %v, want %q", got, want)
	}
}

func TestParse_RefusesWhatIsNoSchema(t *testing.T) {
	for _, text := range []string{"", "null", "[]", "{"} {
		if _, err := schema.Parse([]byte(text)); err == nil {
			t.Errorf("Parse(%q) succeeded", text)
		}
	}
}

func TestSchema_ReportsABadKeywordOnFirstUse(t *testing.T) {
	s := parse(t, "properties: 1")
	_, pruneErr := s.Prune(map[string]any{})
	_, openAPIErr := s.OpenAPI()
	_, mergeErr := schema.TypeConverter(map[kschema.GroupVersionKind]*schema.Schema{{Version: "v1", Kind: "A"}: s})
	for i, err := range []error{pruneErr, openAPIErr, mergeErr, s.Validate(t.Context(), map[string]any{}, nil).ToAggregate()} {
		if err == nil || !strings.Contains(err.Error(), "decode schema") {
			t.Errorf("use %d: error %v", i, err)
		}
	}
	if name := s.PatchMeta().Name(); name != "object" {
		t.Errorf("patches see a %s, want a free-form object", name)
	}
}

func TestSchema_PrunesThenDefaults(t *testing.T) {
	s := parse(t, link)
	obj := object(t, `
metadata: {name: a, odd: kept}
stray: 1
spec: {mtu: null, min: null, note: null, typo: 1, extra: {any: 1}, template: {kind: K, metadata: {name: t, odd: 1}}}`)
	unknown, err := s.Prune(obj)
	if err != nil {
		t.Fatal(err)
	}
	s.Default(obj)
	if diff := cmp.Diff([]string{"spec.typo", "stray", "spec.template.metadata.odd"}, unknown); diff != "" {
		t.Errorf("unknown fields: %s", diff)
	}
	want := object(t, `
metadata: {name: a, odd: kept}
spec: {mtu: 1500, note: null, extra: {any: 1}, template: {kind: K, metadata: {name: t}}}`)
	if diff := cmp.Diff(want, obj); diff != "" {
		t.Error(diff)
	}
}

func TestSchema_PruneRefusesMalformedEmbeddedMetadata(t *testing.T) {
	_, err := parse(t, link).Prune(object(t, `spec: {template: {metadata: {labels: 7}}}`))
	if err == nil || !strings.Contains(err.Error(), "spec.template.metadata") {
		t.Errorf("Prune = %v, want an error about the metadata", err)
	}
}

func TestSchema_Validate(t *testing.T) {
	s := parse(t, link)
	for name, tc := range map[string]struct {
		obj, old string
		want     []string
	}{
		"valid":                        {obj: `spec: {mtu: 1500, device: eth0}`},
		"value out of range":           {obj: `spec: {mtu: 9001}`, want: []string{"spec.mtu"}},
		"format of a string":           {obj: `spec: {address: 1.2.3}`, want: []string{"spec.address", "were not checked"}},
		"format of a number":           {obj: `spec: {weight: 2147483648}`},
		"a number past int64":          {obj: `spec: {weight: 1.0e+19}`, want: []string{"must be of type integer", "were not checked"}},
		"broken rule":                  {obj: `spec: {mtu: 1, min: 2}`, want: []string{"min exceeds mtu"}},
		"wrong type holds back rules":  {obj: `spec: {mtu: 1, min: 2, device: 3}`, want: []string{"spec.device", "were not checked"}},
		"duplicate in a set":           {obj: `spec: {tags: [a, a]}`, want: []string{"spec.tags[1]: Duplicate"}},
		"duplicate key in a list":      {obj: `spec: {ports: [{name: a}, {name: a}]}`, want: []string{"spec.ports[1]: Duplicate"}},
		"embedded without a kind":      {obj: `spec: {template: {apiVersion: v1}}`, want: []string{"spec.template.kind", "were not checked"}},
		"transition rule":              {obj: `spec: {device: b}`, old: `spec: {device: a}`, want: []string{"device is immutable"}},
		"unchanged value is forgiven":  {obj: `spec: {mtu: 9001, note: b}`, old: `spec: {mtu: 9001}`},
		"changed value is not":         {obj: `spec: {mtu: 9002}`, old: `spec: {mtu: 9001}`, want: []string{"spec.mtu"}},
		"unchanged rule is forgiven":   {obj: `{spec: {mtu: 1, min: 2}, status: {}}`, old: `spec: {mtu: 1, min: 2}`},
		"old duplicates excuse others": {obj: `spec: {tags: [b, b]}`, old: `spec: {tags: [a, a]}`},
		"new duplicates on an update":  {obj: `spec: {tags: [a, a]}`, old: `spec: {tags: [a]}`, want: []string{"Duplicate"}},
	} {
		t.Run(name, func(t *testing.T) {
			wantErrors(t, s.Validate(t.Context(), object(t, tc.obj), object(t, tc.old)), tc.want...)
		})
	}
}

func TestSchema_HoldsIntegersToBoundsThatAreNoInt64(t *testing.T) {
	for bound, refused := range map[string]string{
		"minimum: -9223372036854775808": "1.5", "maximum: 9223372036854775807": "1.0e+19", "maximum: 18446744073709551615": "1.0e+20",
		"minimum: 0.5": "0", "multipleOf: 1.5": "4", "format: int32, maximum: 4294967295": "4294967296",
	} {
		s := parse(t, "{type: object, properties: {status: {type: integer, "+bound+"}}}")
		for value, valid := range map[string]bool{"3": true, refused: false} {
			obj := object(t, "status: "+value)
			for _, errs := range []field.ErrorList{s.Validate(t.Context(), obj, nil), s.ValidateStatus(t.Context(), obj, map[string]any{})} {
				if (len(errs) == 0) != valid {
					t.Errorf("%s under %s: errors %v, want it valid: %t", value, bound, errs, valid)
				}
			}
		}
	}
}

func TestSchema_ValidateStatus(t *testing.T) {
	s := parse(t, link)
	for name, tc := range map[string]struct {
		obj, old string
		want     []string
	}{
		"first status":          {obj: `status: {speed: -1}`, old: `{}`, want: []string{"status.speed"}},
		"changed":               {obj: `status: {speed: -1}`, old: `status: {speed: 1}`, want: []string{"status.speed"}},
		"unchanged is forgiven": {obj: `status: {speed: -1, peers: 1}`, old: `status: {speed: -1}`},
		"spec does not count":   {obj: `{spec: {mtu: 9001}, status: {speed: 1}}`, old: `spec: {mtu: 9001}`},
		"status removed":        {obj: `{}`, old: `status: {speed: 1}`},
	} {
		t.Run(name, func(t *testing.T) {
			wantErrors(t, s.ValidateStatus(t.Context(), object(t, tc.obj), object(t, tc.old)), tc.want...)
		})
	}
	t.Run("schema without a status", func(t *testing.T) {
		open := parse(t, `{type: object, x-kubernetes-preserve-unknown-fields: true}`)
		wantErrors(t, open.ValidateStatus(t.Context(), object(t, `status: 1`), object(t, `{}`)))
	})
}

func TestSchema_ValidateStopsARuleThatCostsTooMuch(t *testing.T) {
	s := parse(t, `
type: object
properties:
  text:
    type: string
    x-kubernetes-validations: [{rule: "self.contains(self)"}]`)
	wantErrors(t, s.Validate(t.Context(), map[string]any{"text": strings.Repeat("a", 100_000)}, nil), "cost budget")
}

func TestSchema_FingerprintFollowsPruningAndDefaults(t *testing.T) {
	base := parse(t, link).Fingerprint()
	for _, tc := range []struct {
		from, to string
		changes  bool
	}{
		{"maximum: 9000", "maximum: 10, description: bytes", false},
		{"self == oldSelf", "self != oldSelf", false},
		{"default: 1500", "default: 0", true},
		{"default: 1500,", "", true},
		{"peers:", "links:", true},
		{"nullable: true", "nullable: false", true},
		{"properties: {name: {type: string}}", "properties: {name: {type: string}, id: {type: string}}", true},
		{"extra: {type: object, x-kubernetes-preserve-unknown-fields: true}", "extra: {type: object}", true},
		{"x-kubernetes-embedded-resource: true,", "", true},
	} {
		if changed := parse(t, strings.Replace(link, tc.from, tc.to, 1)).Fingerprint() != base; changed != tc.changes {
			t.Errorf("%q to %q: changed = %v, want %v", tc.from, tc.to, changed, tc.changes)
		}
	}
}

func TestCheck(t *testing.T) {
	for name, tc := range map[string]struct {
		property string
		want     []string
	}{
		"patch extensions": {property: `{type: array, items: {type: string}, x-kubernetes-patch-strategy: merge}`},
		"no type":          {`{}`, []string{"schema.properties[a].type: Required"}},
		"bad default":      {`{type: integer, default: x}`, []string{"schema.properties[a].default"}},
		"misspelt keyword": {`{type: array, items: {type: string, maxLen: 1}}`, []string{"schema.properties[a].items.maxLen"}},
		"bad rule":         {`{type: string, x-kubernetes-validations: [{rule: self.nope}]}`, []string{"compilation failed"}},
		"malformed":        {`7`, []string{"decode schema"}},
		"unbounded rule": {
			`{type: array, items: {type: string}, x-kubernetes-validations: [{rule: "self.all(x, self.all(y, x == y))"}]}`,
			[]string{"estimated rule cost", "contributed to", "total for entire"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			wantErrors(t, schema.Check(toJSON(t, `{type: object, properties: {a: `+tc.property+`}}`)), tc.want...)
		})
	}
}

func TestSchema_OpenAPISpellsOutObjectFields(t *testing.T) {
	root, err := parse(t, link).OpenAPI()
	if err != nil {
		t.Fatal(err)
	}
	template := root.Properties["spec"].Properties["template"]
	for _, name := range []string{"apiVersion", "kind", "metadata"} {
		if root.Properties[name].Description == "" || template.Properties[name].Description == "" {
			t.Errorf("%s is not described", name)
		}
	}
	if _, ok := root.Properties["metadata"].Properties["ownerReferences"]; !ok {
		t.Error("metadata has no ownerReferences")
	}
}

func TestSchema_PatchMetaMergesAsTheGoTypeDoes(t *testing.T) {
	text, err := native.Format[corev1.Service]().Schema()
	if err != nil {
		t.Fatal(err)
	}
	const original = `{metadata: {finalizers: [a], labels: {a: b}}, spec: {ports: [{port: 1, name: a}, {port: 2}], externalIPs: [a]}}`
	const patch = `{metadata: {finalizers: [b], labels: {a: null}}, spec: {ports: [{port: 1, name: b}], externalIPs: [b]}}`
	want, err := strategicpatch.StrategicMergeMapPatch(object(t, original), object(t, patch), corev1.Service{})
	if err != nil {
		t.Fatal(err)
	}
	got, err := strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(object(t, original), object(t, patch), parse(t, string(text)).PatchMeta())
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, difference %s", err, diff)
	}
}

func TestSchema_PatchMetaMergesFreeFormValues(t *testing.T) {
	got, err := strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(
		object(t, `spec: {extra: {a: {b: 1, l: [1]}}}`), object(t, `spec: {extra: {a: {c: 2, l: [2]}}}`), parse(t, link).PatchMeta())
	if diff := cmp.Diff(object(t, `spec: {extra: {a: {b: 1, c: 2, l: [2]}}}`), map[string]any(got)); err != nil || diff != "" {
		t.Errorf("error %v, difference %s", err, diff)
	}
}

func TestTypeConverter_FollowsListTypes(t *testing.T) {
	converter, err := schema.TypeConverter(map[kschema.GroupVersionKind]*schema.Schema{{Group: "a.b", Version: "v1", Kind: "Link"}: parse(t, link)})
	if err != nil {
		t.Fatal(err)
	}
	value, err := converter.ObjectToTyped(&unstructured.Unstructured{Object: object(t,
		`{apiVersion: a.b/v1, kind: Link, metadata: {finalizers: [f]}, spec: {tags: [t], ports: [{name: p}], extra: {a: 1}}}`)})
	if err != nil {
		t.Fatal(err)
	}
	fields, err := value.ToFieldSet()
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`.metadata.finalizers[="f"]`, `.spec.tags[="t"]`, `.spec.ports[name="p"]`, ".spec.extra.a"} {
		if !strings.Contains(fields.String(), want) {
			t.Errorf("fields lack %s:\n%s", want, fields)
		}
	}
}

func BenchmarkSchema_PruneDefaultValidate(b *testing.B) {
	s, obj := parse(b, link), object(b, `spec: {min: 1, device: eth0, tags: [a, b], ports: [{name: a}]}`)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := s.Prune(obj); err != nil {
			b.Fatal(err)
		}
		s.Default(obj)
		if errs := s.Validate(b.Context(), obj, nil); len(errs) > 0 {
			b.Fatal(errs)
		}
	}
}
