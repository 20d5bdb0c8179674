package manifests

import (
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/outrigger-project/outrigger/core/internal/object"
)

func parse(t *testing.T, text string) fields {
	t.Helper()
	obj, _, err := object.ParseYAML([]byte("{" + text + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return obj
}

func TestMerge_TakesANewDefaultUnlessAUserWasThere(t *testing.T) {
	// stored is what the server made of old, if that differs.
	for name, tc := range map[string]struct{ old, stored, live, next, want, kept string }{
		"untouched":               {old: "a: 1", live: "a: 1", next: "a: 2", want: "a: 2"},
		"changed":                 {old: "a: 1", live: "a: 9", next: "a: 2", want: "a: 9", kept: "a"},
		"its neighbour changed":   {old: "m: {a: 1, b: 1}", live: "m: {a: 9, b: 1, c: 9}", next: "m: {a: 1, b: 2}", want: "m: {a: 9, b: 2, c: 9}"},
		"removed":                 {old: "a: 1", live: "", next: "a: 2", want: "", kept: "a"},
		"its parent removed":      {old: "m: {a: 1}", live: "", next: "m: {a: 1, b: 2}", want: "", kept: "m"},
		"new":                     {next: "a: 2", want: "a: 2"},
		"new, but set by a user":  {live: "a: 9", next: "a: 2", want: "a: 9", kept: "a"},
		"new, but set by default": {stored: "a: 1", live: "a: 1", next: "a: 2", want: "a: 2"},
		"respelt by the server":   {old: "a: 1000m", stored: "a: '1'", live: "a: '1'", next: "a: 2", want: "a: 2"},
		"dropped":                 {old: "m: {a: 1}", stored: "m: {a: 1, b: 1}", live: "m: {a: 1, b: 1}", next: "", want: ""},
		"dropped, but added to":   {old: "m: {a: 1}", live: "m: {a: 1, b: 9}", next: "", want: "m: {b: 9}"},
		"a list is one value":     {old: "l: [1]", live: "l: [1, 9]", next: "l: [1, 2]", want: "l: [1, 9]", kept: "l"},
	} {
		if tc.stored == "" {
			tc.stored = tc.old
		}
		var m merger
		got, _ := m.merge("", history{digest(parse(t, tc.old)), digest(parse(t, tc.stored))}, parse(t, tc.next), parse(t, tc.live))
		if !object.Equal(got, parse(t, tc.want)) || strings.Join(m.kept, " ") != tc.kept {
			t.Errorf("%s: got %v, keeping %v; want {%s}, keeping %q", name, got, m.kept, tc.want, tc.kept)
		}
	}
}

// Through any series of updates, an object is the last default but for what a user has set.
func TestMerge_FollowsTheDefaultsAndKeepsTheUsersValue(t *testing.T) {
	var tree func(depth int) *rapid.Generator[any]
	tree = func(depth int) *rapid.Generator[any] {
		leaf := rapid.SampledFrom([]any{int64(1), "two", []any{"three"}})
		if depth == 0 {
			return leaf
		}
		return rapid.OneOf(leaf, rapid.MapOf(rapid.SampledFrom([]string{"a", "b", "c"}), tree(depth-1)).AsAny())
	}
	defaults := rapid.MapOf(rapid.SampledFrom([]string{"a", "b", "mine"}), tree(2))
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" { // the same cases, unless others are asked for
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		first := defaults.Draw(t, "first")
		was, live := history{digest(first), digest(first)}, copyOf(first)
		live["mine"] = "the user's"
		for _, next := range rapid.SliceOfN(defaults, 1, 5).Draw(t, "updates") {
			merged, untouched := new(merger).merge("", was, next, live)
			was, live = history{digest(next), untouched}, copyOf(merged)
			want := copyOf(next)
			if want["mine"] = "the user's"; !object.Equal(live, want) {
				t.Fatalf("got %v, want %v", live, want)
			}
		}
	})
}
