package template

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func parse(t *testing.T, text string) *Template {
	t.Helper()
	var out Template
	if err := yaml.UnmarshalStrict([]byte(text), &out); err != nil {
		t.Fatal(err)
	}
	return &out
}

func TestProcess_FillsInObjects(t *testing.T) {
	const parameters = `
parameters:
- {name: A, value: web}
- {name: NUM, value: "3"}
- {name: LIST, value: '["x", {"y": true}]'}
- {name: AGAIN, value: "${A}"}
- {name: EMPTY}
`
	for name, tc := range map[string]struct{ in, want string }{
		"anywhere in a string":         {`{a: "x-${A}-${NUM}${EMPTY}"}`, `{a: x-web-3}`},
		"a number stays a string":      {`{a: "${NUM}"}`, `{a: "3"}`},
		"keys and nested lists":        {`{"${A}": [["${A}"]], "${{NUM}}": true}`, `{web: [[web]], "3": true}`},
		"the whole string as JSON":     {`{a: "${{LIST}}"}`, `{a: [x, {"y": true}]}`},
		"what is not JSON is a string": {`{a: "${{A}}", b: "${{EMPTY}}"}`, `{a: web, b: ""}`},
		"JSON only as a whole":         {`{a: "n${{NUM}}"}`, `{a: "n${{NUM}}"}`},
		"unknown names":                {`{a: "${B} ${ ${A ${} $${A}", b: "${{B}}"}`, `{a: "${B} ${ ${A ${} $web", b: "${{B}}"}`},
		"one pass":                     {`{a: "${AGAIN}", b: "${{AGAIN}}"}`, `{a: "${A}", b: "${A}"}`},
		"a fixed namespace goes":       {`{metadata: {name: a, namespace: b}}`, `{metadata: {name: a}}`},
		"a filled namespace stays":     {`{metadata: {namespace: "ns-${A}"}}`, `{metadata: {namespace: ns-web}}`},
		"an old kind gets its group":   {`{apiVersion: v1, kind: Route}`, `{apiVersion: route.openshift.io/v1, kind: Route}`},
		"a core kind does not":         {`{apiVersion: v1, kind: Service}`, `{apiVersion: v1, kind: Service}`},
		"an apiVersion that is a map":  {`{apiVersion: {}, kind: Route}`, `{apiVersion: {}, kind: Route}`},
	} {
		t.Run(name, func(t *testing.T) {
			text := parameters + "objects: [" + tc.in + "]"
			in := parse(t, text)
			got, errs := Process(in)
			if errs != nil {
				t.Fatal(errs)
			}
			if diff := cmp.Diff(parse(t, "objects: ["+tc.want+"]").Objects, got.Objects); diff != "" {
				t.Error(diff)
			}
			if diff := cmp.Diff(parse(t, text).Objects, in.Objects); diff != "" {
				t.Errorf("the input was changed: %s", diff)
			}
		})
	}
}

func TestProcess_FillsInLabelsMessageAndExactNumbers(t *testing.T) {
	got, errs := Process(parse(t, `
parameters: [{name: A, value: web}, {name: BIG, value: "9007199254740993"}]
message: Try ${A}.
labels: {"${A}-app": "${A}", tier: new}
objects: [{metadata: {labels: {tier: old, own: kept}}}, {size: "${{BIG}}"}]`))
	if errs != nil {
		t.Fatal(errs)
	}
	want := []map[string]any{
		{"metadata": map[string]any{"labels": map[string]any{"web-app": "web", "tier": "new", "own": "kept"}}},
		{"metadata": map[string]any{"labels": map[string]any{"web-app": "web", "tier": "new"}}, "size": int64(9007199254740993)},
	}
	if diff := cmp.Diff(want, got.Objects); diff != "" || got.Message != "Try web." {
		t.Errorf("message %q, objects: %s", got.Message, diff)
	}
}

func generated(t *testing.T, p Parameter) string {
	t.Helper()
	p.Name, p.Generate = "A", "expression"
	got, errs := Process(&Template{Parameters: []Parameter{p}})
	if errs != nil {
		t.Fatal(errs)
	}
	return got.Parameters[0].Value
}

func TestProcess_GeneratesValues(t *testing.T) {
	for from, want := range map[string]string{
		`user[A-Z0-9]{3}-[\d]{2}!`: `^user[A-Z0-9]{3}-\d\d!$`,
		`[x] {1} [[a]{2}`:          `^\[x\] \{1\} \[aa$`,
		`plain`:                    `^plain$`,
	} {
		if got := generated(t, Parameter{From: from}); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s gave %q", from, got)
		}
	}
	if got := generated(t, Parameter{From: "[a-z]{8}", Value: "given"}); got != "given" {
		t.Errorf("a value that was given became %q", got)
	}
}

func TestProcess_UsesEveryCharacterOfAClass(t *testing.T) {
	for classes, want := range map[string]string{
		`a-c`: "abc", `a-b0-1_-`: "ab01_-", `\d`: digits, `\a`: letters + digits, `\w`: letters + digits + "_", `\A\d`: punctuation + digits,
	} {
		got := []byte(generated(t, Parameter{From: strings.Repeat("["+classes+"]{255}", 20)}))
		slices.Sort(got)
		if got = slices.Compact(got); !slices.Equal(got, slices.Sorted(slices.Values([]byte(want)))) {
			t.Errorf("[%s] gave the characters %s", classes, got)
		}
	}
}

func TestProcess_Refuses(t *testing.T) {
	from := func(pattern string) string {
		return fmt.Sprintf("parameters: [{name: A, generate: expression, from: '%s'}]", pattern)
	}
	long := "parameters: [{name: A, value: " + strings.Repeat("x", 2000) + "}]\n"
	for name, tc := range map[string]struct{ in, want string }{
		"a bad name":          {`parameters: [{name: a-b}]`, "parameters[0].name"},
		"a missing value":     {`parameters: [{name: A, required: true}]`, "parameter A is required"},
		"another generator":   {`parameters: [{name: A, generate: uuid}]`, `supported values: "expression"`},
		"a reversed range":    {from("[z-a]{3}"), "z-a is reversed"},
		"no characters":       {from("[a-z]{0}"), "from 1 to 255"},
		"too many characters": {from("[a-z]{256}"), "from 1 to 255"},
		"a span of lengths":   {from("[a-z]{8,16}"), "from 1 to 255"},
		"an empty class":      {from("[]{3}"), "printable ASCII"},
		"a class past ASCII":  {from("[ä-ö]{3}"), "printable ASCII"},
		"an unknown class":    {from(`[\s]{3}`), `\s is no class`},
		"a lone backslash":    {from(`[a\]{3}`), `\ is no class`},
		"a null object":       {`objects: [null]`, "objects[0]"},
		"keys that collide":   {`{parameters: [{name: A, value: b}], objects: [{b: 1, "${A}": 2}]}`, `both become "b"`},
		"labels in a string":  {`{labels: {a: b}, objects: [{metadata: {labels: x}}]}`, "its labels must be an object"},
		"too much generated":  {from(strings.Repeat("[a]{255}", 5000)), "exceed"},
		"too much text":       {long + "message: " + strings.Repeat("${A}", 600), "exceed"},
		"too much JSON":       {long + "objects: [{a: [" + strings.Repeat(`"${{A}}",`, 600) + "]}]", "exceed"},
		"too much in labels":  {long + `labels: {a: "${A}"}` + "\nobjects: [" + strings.Repeat("{},", 600) + "]", "exceed"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, errs := Process(parse(t, tc.in)); errs == nil || !strings.Contains(errs.ToAggregate().Error(), tc.want) {
				t.Errorf("errors = %v, want %q", errs, tc.want)
			}
		})
	}
}
