package surface

import (
	"maps"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/test/compat/internal/cli"
)

// editsOf returns what makes a change by replacing a part of text.
func editsOf(t *testing.T, text string) func(old, with, breaks string) change {
	return func(old, with, breaks string) change {
		if !strings.Contains(text, old) {
			t.Fatalf("there is no %s to replace", old)
		}
		return change{before: text, after: strings.Replace(text, old, with, 1), breaks: breaks}
	}
}

func fromYAML[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestCommands_CatchesEachBreak(t *testing.T) {
	edit := editsOf(t, `[{path: o serve, aliases: [run], flags: [{name: port, shorthand: p, type: int, default: "1", bare: "2", usage: old}]}]`)
	try(t, func(t *testing.T, text string) Facts { return Commands(fromYAML[[]cli.Command](t, text)) }, map[string]change{
		"a command is renamed": edit("o serve", "o start", "no longer  o serve: command"),
		"an alias goes":        edit("[run]", "[]", "no longer  o serve: alias run"),
		"a flag is renamed":    edit("port", "listen", "no longer  o serve --port: int"),
		"its type":             edit("int", "string", `but now  o serve --port: string, default 1`),
		"its default":          edit(`"1"`, `"3"`, `but now  o serve --port: int, default 3`),
		"its default goes":     edit(`"1"`, `"0"`, "but now  o serve --port: int, default unset"),
		"the help has another": edit(`default: "1", bare: "2", usage: old`, `bare: "2", usage: old (default 4)`, "but now  o serve --port: int, default 4"),
		"its letter":           edit("shorthand: p,", "", "no longer  o serve --port: short -p"),
		"it needs a value":     edit(`bare: "2",`, "", `no longer  o serve --port: without a value 2`),
		"it is hidden":         edit("usage: old", "usage: new, hidden: true", ""),
		"a flag is added":      edit("flags: [", "flags: [{name: quiet, type: bool}, ", ""),
	})
}

func TestProtocol_CatchesEachBreak(t *testing.T) {
	edit := editsOf(t, `name: "p.proto" package: "p" syntax: "proto3"
		service {name: "S" method {name: "Watch" input_type: "M" output_type: "M" server_streaming: true}}
		enum_type {name: "E" value {name: "NONE" number: 0} value {name: "SOME" number: 1}}
		message_type {name: "M" field {name: "a" number: 7 type: TYPE_STRING label: LABEL_OPTIONAL}}`)
	describe := func(t *testing.T, text string) Facts {
		var parsed descriptorpb.FileDescriptorProto
		if err := prototext.Unmarshal([]byte(text), &parsed); err != nil {
			t.Fatal(err)
		}
		file, err := protodesc.NewFile(&parsed, nil)
		if err != nil {
			t.Fatal(err)
		}
		return Protocol(file)
	}
	try(t, describe, map[string]change{
		"the package is renamed": edit(`package: "p"`, `package: "q"`, "no longer  p.M: message"),
		"a method is renamed":    edit("Watch", "Follow", "no longer  p.S.Watch: rpc (M) returns (stream M)"),
		"it stops streaming":     edit("server_streaming: true", "", "but now  p.S.Watch: rpc (M) returns (M)"),
		"a field is renamed":     edit(`"a"`, `"b"`, "no longer  p.M.a: field 7, string"),
		"its number":             edit("number: 7", "number: 8", "but now  p.M.a: field 8, string"),
		"its type":               edit("TYPE_STRING", "TYPE_BYTES", "but now  p.M.a: field 7, bytes"),
		"it is repeated":         edit("LABEL_OPTIONAL", "LABEL_REPEATED", "but now  p.M.a: field 7, repeated string"),
		"a value's number":       edit("number: 1", "number: 2", "but now  p.E.SOME: value 2"),
		"a field is added":       edit("field {", `field {name: "b" number: 8 type: TYPE_BOOL} field {`, ""),
	})
}

func TestResources_CatchesEachBreak(t *testing.T) {
	edit := editsOf(t, `{groupVersion: g/v1, resources: [{name: lamps, kind: Lamp, namespaced: true, verbs: [get, list], shortNames: [lp]}]}`)
	describe := func(t *testing.T, text string) Facts {
		f := Facts{}
		f.Resources(fromYAML[metav1.APIResourceList](t, text))
		return f
	}
	try(t, describe, map[string]change{
		"the version goes":  edit("g/v1", "g/v2", "no longer  g/v1 lamps: namespaced Lamp"),
		"the scope":         edit("true", "false", "but now  g/v1 lamps: cluster-scoped Lamp"),
		"a verb goes":       edit("get, ", "", "no longer  g/v1 lamps: verb get"),
		"a short name goes": edit("[lp]", "[]", "no longer  g/v1 lamps: short name lp"),
		"a verb is added":   edit("list", "list, watch", ""),
	})
}

func TestBeyond_CatchesWhatAFlagNoLongerServes(t *testing.T) {
	describe := func(_ *testing.T, text string) Facts {
		without, with, _ := strings.Cut(text, "|")
		all := facts(strings.Fields(without)...)
		maps.Copy(all, facts(strings.Fields(with)...).Beyond(all, "--on"))
		return all
	}
	try(t, describe, map[string]change{
		"its own route goes":          {"/a | /a /b", "/a | /a", "no longer  --on /b"},
		"it hides a route":            {"/a | /a /b", "/a | /b", "no longer  --on: has all"},
		"a route comes to need it":    {"/a | /a /b", "| /a /b", "no longer  /a"},
		"its route is served for all": {before: "/a | /a /b", after: "/a /b | /a /b"},
	})
}

func TestKinds_CatchesEachBreak(t *testing.T) {
	edit := editsOf(t, `components: {schemas: {Lamp: {x-kubernetes-group-version-kind: [{group: g, version: v1, kind: Lamp}], type: object,
  required: [mode], properties: {
    metadata: {allOf: [{$ref: "#/components/schemas/Meta"}]}, mode: {type: string, enum: [dim, full], default: dim},
    bulbs: {type: array, items: {type: object, additionalProperties: {type: integer, format: int64}}}}}}}`)
	describe := func(t *testing.T, text string) Facts {
		document, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		f, err := Kinds(document, "g")
		if err != nil {
			t.Fatal(err)
		}
		return f
	}
	try(t, describe, map[string]change{
		"a field is renamed":   edit("bulbs", "tubes", "no longer  g/v1 Lamp.bulbs: array"),
		"a deep field's type":  edit("int64", "int32", "but now  g/v1 Lamp.bulbs[].*: integer int32"),
		"a borrowed type":      edit("Meta", "Other", "but now  g/v1 Lamp.metadata: Other"),
		"a choice goes":        edit(", full", "", "no longer  g/v1 Lamp.mode: may be full"),
		"a default":            edit("default: dim", "default: full", "but now  g/v1 Lamp.mode: default full"),
		"a field is demanded":  edit("[mode]", "[mode, bulbs]", "but now  g/v1 Lamp: requires bulbs, mode"),
		"a field is added":     edit("bulbs:", "colour: {type: string}, bulbs:", ""),
		"a field is described": edit("type: array", "type: array, description: Bulbs.", ""),
	})
}

func TestMetrics_CatchesEachBreak(t *testing.T) {
	edit := editsOf(t, "# HELP our_total Calls.\n# TYPE our_total counter\nour_total{verb=\"GET\"} 1\n# TYPE go_threads gauge\ngo_threads 2\n")
	try(t, func(_ *testing.T, text string) Facts { return Metrics(text) }, map[string]change{
		"one is renamed":          edit("TYPE our_total", "TYPE calls_total", "no longer  our_total: counter"),
		"its type":                edit("counter", "gauge", "but now  our_total: gauge"),
		"a label goes":            edit(`{verb="GET"}`, "", "no longer  our_total: label verb"),
		"it has counted others":   edit(`"GET"} 1`, `"PUT"} 5`, ""),
		"the runtime's are moved": edit("TYPE go_threads", "TYPE go_os_threads", ""),
	})
}
