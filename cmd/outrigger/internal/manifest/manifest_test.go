package manifest_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/manifest"
)

const head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"

func read(text string) ([]manifest.Object, string) {
	r := manifest.Reader{Stdin: strings.NewReader(text)}
	objects := r.Read([]string{"-"})
	return objects, strings.ReplaceAll(fmt.Sprint(r.Problems), "standard input", "in")
}

func names(objects []manifest.Object) string {
	var all []string
	for _, obj := range objects {
		all = append(all, fmt.Sprint(obj.GetKind(), "/", obj.GetName(), "@", obj.Place("").Line))
	}
	return strings.Join(all, " ")
}

func TestReader_TakesEveryFormOfSeveralObjects(t *testing.T) {
	const a, b = `{"apiVersion": "v1", "kind": "A", "metadata": {"name": "a"}}`, `{"apiVersion": "v1", "kind": "B", "metadata": {"name": "\u0062\/"}}`
	for name, tc := range map[string]struct{ text, want string }{
		"documents":          {head + "---\n" + head, "ConfigMap/a@1 ConfigMap/a@5"},
		"as helm prints":     {"---\n# Source: a\n" + head + "---\n# Source: b\n--- # none\n...\n", "ConfigMap/a@3"},
		"from Windows":       {"\xef\xbb\xbf" + strings.ReplaceAll(head+"--- \n"+head, "\n", "\r\n"), "ConfigMap/a@1 ConfigMap/a@5"},
		"a border in a text": {head + "data:\n  k: |\n    ---\n    kind: B\n", "ConfigMap/a@1"},
		"a List":             {"kind: List\nitems:\n- " + a + "\n- kind: List\n  items: [" + a + "]", "A/a@3 A/a@5"},
		"the API's list":     {"apiVersion: v1\nkind: SecretList\nitems:\n- metadata: {name: s}", "Secret/s@4"},
		"an empty List":      {"kind: List\nitems:\n", ""},
		"a kind named so":    {"apiVersion: a/v1\nkind: AllowList\nmetadata: {name: a}", "AllowList/a@1"},
		"a JSON array":       {"[\n" + a + ",\n\t" + b + "]", "A/a@2 B/b/@3"},
		"as jq prints":       {a + "\n" + b + "\n", "A/a@1 B/b/@2"},
	} {
		if objects, problems := read(tc.text); names(objects) != tc.want || problems != "[]" {
			t.Errorf("%s: read %q with the problems %s, want %q", name, names(objects), problems, tc.want)
		}
	}
}

func TestReader_ReadsValuesAsKubectlDoes(t *testing.T) {
	for _, value := range []string{
		"yes", "No", "ON", "off", "y", "N", "yEs", `"yes"`, "'on'", "!!str yes", "true", "~", "null", "", "0644", "0o17", "0x1F", "0b11", "089", "1_000",
		"1.0", "1e3", "-.5", "12:30", "9223372036854775807", "1.2.3", "2026-01-02", "2026-01-02T03:04:05Z", "!!binary aGk=", "!!float 1", "<<", "=",
		"|\n  a\n\n  b \n", ">-\n  a\n  b", "a\n  b", "[1, no, {1: 2}]", "{a: &x {b: 1, c: 1}, d: {<<: *x, c: 2}}", "{<<: [{a: 1}, {a: 2, b: 2}]}",
	} {
		text := head + "v: " + value + "\n"
		want, err := yaml.YAMLToJSON([]byte(text))
		objects, problems := read(text)
		if err != nil || len(objects) != 1 {
			t.Errorf("%q: %v, %s", value, err, problems)
		} else if got, _ := json.Marshal(objects[0].Object); string(got) != string(want) {
			t.Errorf("%q reads as %s, want %s", value, got, want)
		}
	}
}

func TestReader_KeepsKeysAsWritten(t *testing.T) {
	objects, _ := read(head + "data: {on: a, y: b, 010: c, 1.10: d}")
	if got := fmt.Sprint(objects[0].Object["data"]); got != "map[010:c 1.10:d on:a y:b]" {
		t.Errorf("data = %s", got)
	}
}

func TestReader_NamesTheLineAndTheWayOut(t *testing.T) {
	bomb := head + "a0: &a0 " + strings.Repeat("x", 1000)
	for i := range 9 {
		bomb += fmt.Sprintf("\na%d: &a%[1]d [%s]", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	for _, tc := range []struct{ text, want string }{
		{" \n", "in: it is empty"},
		{head + "data:\n\tk: v", "in:5: found character that cannot start any token; indent with spaces"},
		{head + "# caf\xe9", "line 4 is not UTF-8"},
		{head + head, "[in:4: apiVersion is also on line 1; put a line with --- between two objects]"},
		{head + "data:\n  k: a\n  k: b", `in:6: "k" is also on line 5`},
		{head + "data:\n  k: {{ .Values.k }}", "in:5: a key must be text; fill in a template"},
		{head + "data:\n  password: !hunter2", "[in:5: a value that starts with ! is a YAML tag; put the value in quotes]"},
		{head + "v: .inf", "in:4: JSON has no such number"},
		{head + "v: !!int a", "in:4: the value is no !!int"},
		{head + "v: {<<: 1}", "in:4: << takes a mapping"},
		{head + "v: &v [*v, *v]", "[in:4: values are nested more than 200 levels deep; check for an alias inside its own anchor]"},
		{bomb, "more than 3 MiB, which no change set holds; split them up]"},
		{"hello", "in:1: this is not an object"},
		{"replicas: 3", "[in:1: apiVersion and kind are missing"},
		{"apiVersion: v1\nkind: list\nitems: []", `in:2: it has items, but its kind is "list"; write List`},
		{"kind: List\nitems: 3", "in:2: items must be a list"},
		{"kind: A\nmetadata:\n  name: 7\n  namespace: no", "[in:1: apiVersion is missing in:3: metadata.name is not text; put it in quotes in:4: metadata.namespace is not text"},
		{"apiVersion: v1\nkind: A\nmetadata:\n  generateName: a-", "in:4: an apply needs a fixed name"},
		{"a: 1\n---\n" + head + "---\nb: 1", "an object in:7: apiVersion and kind"},
	} {
		if _, problems := read(tc.text); !strings.Contains(problems, tc.want) {
			t.Errorf("%.80q has the problems %.300s, want %s", tc.text, problems, tc.want)
		}
	}
}

func TestObject_FindsTheLineOfAField(t *testing.T) {
	objects, _ := read("# a note\n" + head + "data:\n  a: 1\n  a.b: 2\nports:\n- name: x\n- port: 1\n  name: y\n")
	for field, want := range map[string]int{
		"": 2, "nothing": 2, "data": 5, "dat": 2, "data.a": 6, "data[a.b]": 7, ".data.a.b": 7, "data.c": 5,
		"ports[1].name": 11, "ports[0].port": 9, "ports[10]": 8, `ports[name="y"].port`: 8,
	} {
		if got := objects[0].Place(field).Line; got != want {
			t.Errorf("%q is on line %d, want %d", field, got, want)
		}
	}
}

func TestReader_ReadsFoldersInOrder(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"d/b.YML", "d/a.yaml", "d/sub/c.json", "d/.#a.yaml", "d/.git/x.yaml", "d/a.yaml~", "none/README.md", "odd/z"} {
		text := strings.Replace(head, "name: a", "name: '"+filepath.Base(path)+"'", 1)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte(text), 0o600))
	}
	check(t, syscall.Mkfifo("odd/pipe.yaml", 0o600))
	check(t, os.Symlink(".", "odd/loop"))

	var flat manifest.Reader
	if got := names(flat.Read([]string{"odd/z", "d"})); got != "ConfigMap/z@1 ConfigMap/a.yaml@1 ConfigMap/b.YML@1" || fmt.Sprint(flat.PassedOver) != "[d/sub]" {
		t.Errorf("read %s, and passed over %s", got, flat.PassedOver)
	}
	deep := manifest.Reader{Recursive: true, Stdin: strings.NewReader("# nothing")}
	if got := names(deep.Read([]string{"d", "none", "odd", "gone.yaml", "", "-", "-", "https://example.com/a.yaml"})); !strings.HasSuffix(got, "b.YML@1 ConfigMap/c.json@1") {
		t.Errorf("read %s", got)
	}
	wants := []string{
		"none: the folder has no", "odd/loop: a link to a folder", "odd/pipe.yaml: it is not a regular file", "gone.yaml: no such file",
		"a file's name is empty", "standard input: it can be read only once", "https://example.com/a.yaml: a URL is not fetched",
	}
	if len(deep.Problems) != len(wants) {
		t.Fatalf("problems = %s, want %d", deep.Problems, len(wants))
	}
	for i, want := range wants {
		if got := deep.Problems[i].String(); !strings.HasPrefix(got, want) {
			t.Errorf("problem = %s, want %s", got, want)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
