package structs_test

import (
	"encoding/json"
	"io"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/installers/internal/structs"
)

type port struct {
	Name string `json:"name"`
}

type common struct {
	Name  int    `json:"name,omitempty"`
	Owner string `json:"owner,omitzero"`
}

type tree struct {
	Branches []tree `json:"branches"`
}

type ownTree struct{ Branches []ownTree }

func (ownTree) OpenAPISchema() string {
	return "{type: object, x-kubernetes-preserve-unknown-fields: true}"
}

type garbled struct{}

func (garbled) OpenAPISchema() string { return "{type: [" }

type limits struct {
	Burst int `json:"burst,omitempty" default:"3"`
}

// holding returns a struct with one field, called f in JSON. Unlike a literal,
// it can have tags that go vet would refuse.
func holding[T any](tags string) reflect.Type {
	return reflect.StructOf([]reflect.StructField{{Name: "F", Type: reflect.TypeFor[T](), Tag: reflect.StructTag(`json:"f" ` + tags)}})
}

func wantSchema(t *testing.T, got structs.Schema, want string) {
	t.Helper()
	data, err := json.Marshal(got)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(parse(t, want), parse(t, string(data))); diff != "" {
		t.Errorf("schema (-want +got):\n%s", diff)
	}
}

func parse(t *testing.T, text string) (value any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestDescribe_DerivesAFieldsSchema(t *testing.T) {
	const quantity = "x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]"
	for name, tc := range map[string]struct {
		of    reflect.Type
		want  string
		loose bool
	}{
		"a string":         {holding[string](`doc:"Hi." minLength:"1" maxLength:"9" pattern:"^\\w+$"`), `{type: string, description: Hi., minLength: 1, maxLength: 9, pattern: '^\w+$'}`, false},
		"a range":          {holding[float64](`min:"0.5" max:"2" default:"1"`), `{type: number, minimum: 0.5, maximum: 2, default: 1}`, false},
		"a small integer":  {holding[int8](`min:"1"`), `{type: integer, minimum: 1, maximum: 127}`, false},
		"an unsigned one":  {holding[uint16](``), `{type: integer, minimum: 0, maximum: 65535}`, false},
		"a pointer":        {holding[*bool](`default:"true"`), `{type: boolean, default: true}`, false},
		"a list's values":  {holding[[]string](`enum:"a, b" maxItems:"2" listType:"set"`), `{type: array, maxItems: 2, x-kubernetes-list-type: set, items: {type: string, enum: [a, b]}}`, false},
		"a map's values":   {holding[map[string]string](`format:"ipv4" minItems:"1"`), `{type: object, minProperties: 1, additionalProperties: {type: string, format: ipv4}}`, false},
		"an array":         {holding[[2]bool](``), `{type: array, minItems: 2, maxItems: 2, items: {type: boolean}}`, false},
		"a keyed list":     {holding[[]port](`listKeys:"name"`), `{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], properties: {name: {type: string}}}}`, false},
		"rules":            {holding[bool](`rule:"a" message:"A" rule:"b"`), `{type: boolean, x-kubernetes-validations: [{rule: a, message: A}, {rule: b}]}`, false},
		"bytes":            {holding[[]byte](``), `{type: string, format: byte}`, false},
		"anything":         {holding[any](``), `{x-kubernetes-preserve-unknown-fields: true}`, false},
		"a free-form map":  {holding[map[string]any](``), `{type: object, x-kubernetes-preserve-unknown-fields: true}`, false},
		"others' tags":     {holding[bool](`yaml:"f" xml:"f" db:"f" form:"f" bson:"f"`), `{type: boolean}`, false},
		"text":             {holding[netip.Prefix](`default:"192.0.2.0/24"`), `{type: string, default: 192.0.2.0/24}`, true},
		"a time":           {holding[time.Time](``), `{type: string, format: date-time}`, true},
		"a duration":       {holding[metav1.Duration](`default:"5s"`), `{type: string, default: 5s}`, true},
		"nanoseconds":      {holding[time.Duration](``), `{type: integer, format: int64}`, false},
		"a quantity":       {holding[resource.Quantity](`default:"1Gi"`), `{default: 1Gi, ` + quantity + `}`, true},
		"keys to parse":    {holding[map[netip.Addr]bool](``), `{type: object, additionalProperties: {type: boolean}}`, true},
		"its own schema":   {holding[ownTree](`doc:"Hi."`), `{type: object, description: Hi., x-kubernetes-preserve-unknown-fields: true}`, true},
		"defaults within":  {holding[limits](``), `{type: object, default: {}, properties: {burst: {type: integer, format: int64, default: 3}}}`, false},
		"none if optional": {holding[*limits](``), `{type: object, properties: {burst: {type: integer, format: int64, default: 3}}}`, false},
	} {
		t.Run(name, func(t *testing.T) {
			var d structs.Description
			s, err := d.Describe(tc.of, "spec")
			if err != nil {
				t.Fatal(err)
			}
			wantSchema(t, structs.Property(s, "f"), tc.want)
			if d.Loose != tc.loose {
				t.Errorf("Loose = %v, want %v", d.Loose, tc.loose)
			}
		})
	}
}

func TestDescribe_ReadsAStructAsJSONDoes(t *testing.T) {
	type spec struct {
		_ struct{} `doc:"A thing." rule:"true"`
		*common
		Name    string    `json:"name" column:"Name" selectable:"true" doc:"Who."`
		On      bool      `default:"true" column:"On,wide"`
		At      time.Time `json:"at,omitzero" column:"At"`
		Skipped func()    `json:"-"`
	}
	var d structs.Description
	s, err := d.Describe(reflect.TypeFor[spec](), "spec")
	if err != nil {
		t.Fatal(err)
	}
	wantSchema(t, s, `{type: object, description: A thing., x-kubernetes-validations: [{rule: "true"}], required: [name], properties: {
		owner: {type: string}, name: {type: string, description: Who.}, "On": {type: boolean, default: true}, at: {type: string, format: date-time}}}`)
	want := []structs.Column{
		{Name: "Name", Type: "string", Doc: "Who.", Path: "spec.name"},
		{Name: "On", Type: "boolean", Path: "spec.On", Wide: true},
		{Name: "At", Type: "date", Path: "spec.at"},
	}
	if !cmp.Equal(d.Columns, want) || !cmp.Equal(d.Selectable, []string{"spec.name"}) {
		t.Errorf("columns %+v and selectable fields %v", d.Columns, d.Selectable)
	}
}

func TestDescribe_NamesTheMistake(t *testing.T) {
	type row struct {
		Cell string `column:"Cell"`
	}
	type other struct {
		Name string `json:"name"`
	}
	twins := reflect.StructOf([]reflect.StructField{
		{Name: "A", Type: reflect.TypeFor[bool](), Tag: `json:"name"`},
		{Name: "B", Type: reflect.TypeFor[other](), Tag: `json:"name"`},
	})
	for want, of := range map[string]reflect.Type{
		"did you mean default?":             holding[int](`defualt:"1"`), //nolint:misspell // the slip under test
		"did you mean maxLength?":           holding[string](`maxlength:"1"`),
		"did you mean doc?":                 holding[string](`description:"Hi."`),
		"omitempty":                         holding[string](`required:"true"`),
		"each backslash doubled":            holding[string](`pattern:"\d"`),
		"cannot read the tag min:1":         holding[int](`min:1`),
		"many is not JSON for a int":        holding[int](`default:"many"`),
		"300 is not a uint8":                holding[uint8](`max:"300"`),
		"nowhere is not a netip.Addr":       holding[netip.Addr](`default:"nowhere"`),
		"see maxLength and maxItems":        holding[string](`max:"3"`),
		"JSON type string":                  holding[int](`maxLength:"3"`),
		"JSON type array":                   holding[string](`listType:"set"`),
		"a whole number":                    holding[[]int](`minItems:"-1"`),
		"missing closing )":                 holding[string](`pattern:"("`),
		"the formats are":                   holding[string](`format:"ip"`),
		"must follow a rule":                holding[string](`message:"No."`),
		"use listKeys":                      holding[[]port](`listType:"map"`),
		`JSON name "id"`:                    holding[[]port](`listKeys:"id"`),
		"takes merge, replace":              holding[[]port](`patchStrategy:"merged"`),
		`JSON name "Name"`:                  holding[[]port](`patchMergeKey:"Name"`),
		"takes a heading":                   holding[string](`column:"A,narrow"`),
		"it takes true":                     holding[string](`selectable:"yes"`),
		"string or integer or boolean":      holding[[]string](`selectable:"true"`),
		"row.Cell: tag column":              holding[[]row](``),
		"structs_test.tree contains itself": holding[tree](``),
		"OpenAPISchema of":                  holding[garbled](``),
		"chan int has no JSON form":         holding[chan int](``),
		"the interface io.Reader":           holding[io.Reader](``),
		"the keys of":                       holding[map[bool]int](``),
		`called "name" too`:                 twins,
	} {
		t.Run(want, func(t *testing.T) {
			if _, err := new(structs.Description).Describe(of, "spec"); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("Describe = %v", err)
			}
		})
	}
}

func TestMisfits_FindsAndDropsEachBadValue(t *testing.T) {
	type spec struct {
		Hops  []netip.Addr               `json:"hops"`
		Waits map[string]metav1.Duration `json:"waits"`
		Name  string                     `json:"name"`
	}
	rest, errs := structs.Misfits(reflect.TypeFor[spec](), parse(t, `{hops: ["::1", moon], waits: {a: 1s, b: long}, name: x}`), nil)
	if len(errs) != 2 || errs[0].Field != "hops[1]" || errs[1].Field != "waits[b]" {
		t.Errorf("misfits = %v", errs)
	}
	if diff := cmp.Diff(parse(t, `{hops: ["::1"], waits: {a: 1s}, name: x}`), rest); diff != "" {
		t.Error(diff)
	}
}

func TestCarry_AppliesOnlyTheDifference(t *testing.T) {
	for name, tc := range map[string]struct{ target, before, after, want string }{
		"zero values stay out":   {`{}`, `{a: "", b: 0}`, `{a: "", b: 1}`, `{b: 1}`},
		"unknown fields stay in": {`{x: 1, a: 1}`, `{a: 1}`, `{}`, `{x: 1}`},
		"inside lists":           {`{l: [{x: 1}]}`, `{l: [{a: ""}]}`, `{l: [{a: "", b: 2}]}`, `{l: [{x: 1, b: 2}]}`},
		"a list that grew":       {`{l: [1]}`, `{l: [1]}`, `{l: [1, 2]}`, `{l: [1, 2]}`},
		"a new object":           {`{}`, `{}`, `{o: {a: 1}}`, `{o: {a: 1}}`},
	} {
		if diff := cmp.Diff(parse(t, tc.want), structs.Carry(parse(t, tc.target), parse(t, tc.before), parse(t, tc.after))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
