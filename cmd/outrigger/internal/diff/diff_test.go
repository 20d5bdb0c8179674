package diff

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func object(t *testing.T, fields string) (obj map[string]any) {
	t.Helper()
	if fields == "" {
		return nil
	}
	if err := yaml.Unmarshal([]byte("{"+fields+"}"), &obj); err != nil {
		t.Fatal(err)
	}
	return obj
}

func TestPrinter_ShowsWhatChanges(t *testing.T) {
	const secret = "apiVersion: v1, kind: Secret, "
	for name, tc := range map[string]struct{ before, after, want string }{
		"a field, below the keys that lead to it": {
			`other: {a: 1}, spec: {a: 1, b: {c: 1}, d: {e: 1, f: 1, g: 1, h: 1, i: 1, j: 1, k: 1}}`,
			`other: {a: 1}, spec: {a: 1, b: {c: 1}, d: {e: 1, f: 1, g: 1, h: 2, i: 1, j: 1, k: 1}}`, `
    spec:
      ...
      d:
        ...
        f: 1
        g: 1
  -     h: 1
  +     h: 2
        i: 1
        j: 1`},
		"a line of a text": {`k: "a\nb\n"`, `k: "a\nc\n"`, `
    k: |
      a
  -   b
  +   c`},
		"a type":                {`k: "1"`, `k: 1`, "\n  - k: \"1\"\n  + k: 1"},
		"no terminal's escapes": {``, `k: "\e[2J", l: "a\u202eb"`, "\n  + k: \"\\e[2J\"\n  + l: a\\u202eb"},
		"a deletion":            {`kind: A, metadata: {name: a, uid: u}, k: 1, status: {a: 1}`, ``, "\n  - k: 1"},
		"no bookkeeping":        {`metadata: {resourceVersion: "1"}`, `metadata: {resourceVersion: "2", generation: 2, managedFields: [{}]}`, ""},
		"a Secret's keys": {
			secret + `data: {changed: YQ==, gone: YQ==, same: YQ==}, metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: YQ==}}`,
			secret + `data: {changed: Yg==, new: Yg==, same: YQ==}`, `
    data:
  -   changed: (hidden, old)
  -   gone: (hidden)
  +   changed: (hidden, new)
  +   new: (hidden)
      same: (hidden)`},
		"a new Secret": {``, secret + `stringData: {k: v}`, "\n  + stringData:\n  +   k: (hidden)"},
		"a Route's key": {`apiVersion: route.openshift.io/v1, kind: Route, spec: {tls: {key: k}}`, ``, `
  - spec:
  -   tls:
  -     key: (hidden)`},
		"an OAuth client's secrets": {``, `apiVersion: oauth.openshift.io/v1, kind: OAuthClient, secret: a, additionalSecrets: [b]`, `
  + additionalSecrets: (hidden)
  + secret: (hidden)`},
	} {
		var out strings.Builder
		err := Printer{Out: &out}.Print(object(t, tc.before), object(t, tc.after))
		if got := strings.TrimSuffix("\n"+out.String(), "\n"); err != nil || got != tc.want {
			t.Errorf("%s: error %v, diff:%s\nwant:%s", name, err, got, tc.want)
		}
	}
}

func TestPrinter_ColoursChangesAlone(t *testing.T) {
	var out strings.Builder
	err := Printer{Out: &out, Colour: true}.Print(object(t, "a: 1, b: 1"), object(t, "a: 1, b: 2"))
	if want := "    a: 1\n  \x1b[31m- b: 1\x1b[0m\n  \x1b[32m+ b: 2\x1b[0m\n"; err != nil || out.String() != want {
		t.Errorf("diff = %q, %v; want %q", &out, err, want)
	}
}

func without(lines []line, mark byte) (texts []string) {
	for _, l := range lines {
		if l.mark != mark {
			texts = append(texts, l.text)
		}
	}
	return texts
}

func commonLength(a, b []string) int {
	row := make([]int, len(b)+1)
	for i := range a {
		above := slices.Clone(row)
		for j := range b {
			if row[j+1] = max(row[j], above[j+1]); a[i] == b[j] {
				row[j+1] = above[j] + 1
			}
		}
	}
	return row[len(b)]
}

func TestCompare_FindsAShortestDiff(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(length, words int) (lines []string) {
		for range length {
			lines = append(lines, strconv.Itoa(random.IntN(words)))
		}
		return lines
	}
	for range 2000 {
		a, b := text(random.IntN(12), 3), text(random.IntN(12), 3)
		if got := compare(a, b); !slices.Equal(without(got, added), a) || !slices.Equal(without(got, removed), b) || len(got) != len(a)+len(b)-commonLength(a, b) {
			t.Fatalf("compare(%s, %s) = %q", a, b, got)
		}
	}
	a, b := text(2*maxEdits, 1<<30), text(2*maxEdits, 1<<30)
	if got := compare(a, b); !slices.Equal(without(got, added), a) || !slices.Equal(without(got, removed), b) {
		t.Error("past the bound, the diff does not lead from one text to the other")
	}
}
