package ownership_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/ownership"
)

// tally counts the writes of one sort that the fast path was given, and took.
type tally struct{ given, taken int }

// Each history is a run of random writes to one object, now and then under another
// schema. The library's result is what the next write starts from.
func TestKind_AnswersAsTheLibraryDoes(t *testing.T) {
	schemas := []*subject{newSubject(t, granular, true), newSubject(t, granular, false), newSubject(t, atomic, true)}
	tallies := map[string]*tally{"create": {}, "update": {}, "apply": {}, "apply again": {}}
	synctest.Test(t, func(t *testing.T) {
		for seed := range uint64(150) {
			g := generator{rand.New(rand.NewPCG(seed, 0))}
			h := history{generator: g, tallies: tallies, subject: pick(g, schemas...), live: emptyObject(), configs: map[string]map[string]any{}}
			for step := range 14 {
				if g.oneIn(12) {
					h.subject = pick(g, schemas...)
				}
				time.Sleep(time.Duration(g.IntN(2)) * time.Second)
				if err := h.write(); err != nil {
					t.Fatalf("seed %d, step %d: %v", seed, step, err)
				}
			}
		}
	})
	for sort, n := range tallies {
		if n.taken*4 < n.given || n.taken == n.given {
			t.Errorf("%s: took %d of %d, want a good part but not all", sort, n.taken, n.given)
		}
	}
}

type history struct {
	generator
	*subject
	tallies map[string]*tally
	live    map[string]any
	// configs holds what each writer last applied.
	configs map[string]map[string]any
}

func (h *history) write() error {
	by := ownership.Writer{Manager: pick(h.generator, "a", "b", "kubectl"), Time: time.Now()}
	exists := h.live["metadata"] != nil
	if exists && h.oneIn(4) {
		by.Subresource = pick(h.generator, "status", "status", "scale")
	}
	before := runtime.DeepCopyJSON(h.live)
	var sort string
	var input, got, want map[string]any
	var ok bool
	var wantErr error
	if h.oneIn(2) {
		sort, input = "create", h.object()
		if exists {
			sort, input = "update", h.vary(h.live, true)
		}
		var entries []any
		if entries, ok = h.kind.Update(h.live, input, by); ok {
			got = withManagedFields(input, entries)
		}
		want, wantErr = h.update(h.live, input, by)
	} else {
		sort, input = "apply", h.object()
		if last := h.configs[by.Manager+by.Subresource]; last != nil {
			sort, input = "apply again", h.vary(last, h.oneIn(5))
		}
		force := !h.oneIn(4)
		got, ok = h.kind.Apply(h.live, input, by, force)
		if want, wantErr = h.apply(h.live, input, by, force); wantErr == nil {
			h.configs[by.Manager+by.Subresource] = input
		}
	}

	h.tallies[sort].given++
	if !object.Equal(before, h.live) {
		return fmt.Errorf("%s changed the live object", sort)
	}
	if ok {
		h.tallies[sort].taken++
		if wantErr != nil || text(got) != text(want) {
			return fmt.Errorf("%s by %+v\nlive:  %s\ninput: %s\ngot:   %s\nwant:  %s, %w", sort, by, text(h.live), text(input), text(got), text(want), wantErr)
		}
	}
	if wantErr == nil {
		h.live = want
		_ = unstructured.SetNestedField(h.live, "1", "metadata", "uid")
		if h.oneIn(40) {
			h.live = withManagedFields(h.live, nil)
		}
	}
	return nil
}

func TestKind_LeavesTooManyUpdatersToTheLibrary(t *testing.T) {
	s, live := newSubject(t, granular, true), emptyObject()
	for n := 1; n <= 11; n++ {
		proposed := runtime.DeepCopyJSON(live)
		_ = unstructured.SetNestedField(proposed, "x", "metadata", "labels", fmt.Sprint("l", n))
		entries, ok := s.kind.Update(live, proposed, ownership.Writer{Manager: fmt.Sprint("m", n), Time: time.Now()})
		if ok != (n <= 10) {
			t.Fatalf("with %d updaters, ok = %t", n, ok)
		}
		live = withManagedFields(proposed, entries)
	}
}

func TestKind_DeclinesEntriesThatTheLibraryWouldRewrite(t *testing.T) {
	s := newSubject(t, granular, true)
	for name, change := range map[string]map[string]any{
		"none":               {},
		"another version":    {"apiVersion": "example.com/v2"},
		"another operation":  {"operation": "Patch"},
		"another format":     {"fieldsType": "FieldsV2"},
		"no manager":         {"manager": ""},
		"a local time":       {"time": "2030-01-01T00:00:00+01:00"},
		"an unknown field":   {"colour": "red"},
		"no fields":          {"fieldsV1": map[string]any{}},
		"a field by index":   {"fieldsV1": map[string]any{"i:0": map[string]any{}}},
		"a needless dot":     {"fieldsV1": map[string]any{"f:spec": map[string]any{".": map[string]any{}}}},
		"text as a set":      {"fieldsV1": map[string]any{"f:spec": "x"}},
		"the manager before": {"manager": "first"},
	} {
		entry := func(manager string) map[string]any {
			return map[string]any{
				"manager": manager, "operation": "Update", "apiVersion": "example.com/v1", "time": "2030-01-01T00:00:00Z",
				"fieldsType": "FieldsV1", "fieldsV1": map[string]any{"f:spec": map[string]any{}},
			}
		}
		second := entry("second")
		maps.Copy(second, change)
		live := withManagedFields(emptyObject(), []any{entry("first"), second})
		if _, ok := s.kind.Update(live, live, ownership.Writer{Manager: "m"}); ok != (name == "none") {
			t.Errorf("%s: ok = %t", name, ok)
		}
	}
}

func BenchmarkApply(b *testing.B) {
	s, by := newSubject(b, granular, true), ownership.Writer{Manager: "a"}
	config, _ := object.Decode([]byte(`{"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "n", "labels": {"a": "b"}},
		"spec": {"text": "a", "number": 1, "tags": ["a", "b"], "ports": [{"port": 1, "name": "a"}, {"port": 2, "name": "b"}], "byName": {"a": {"x": 1}}}}`))
	live, err := s.apply(emptyObject(), config, by, false)
	if err != nil {
		b.Fatal(err)
	}
	_ = unstructured.SetNestedField(config, "b", "spec", "text")
	b.Run("fast", func(b *testing.B) {
		for b.Loop() {
			if _, ok := s.kind.Apply(live, config, by, false); !ok {
				b.Fatal("declined")
			}
		}
	})
	b.Run("library", func(b *testing.B) {
		for b.Loop() {
			if _, err := s.apply(live, config, by, false); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func withManagedFields(obj map[string]any, entries []any) map[string]any {
	obj = runtime.DeepCopyJSON(obj)
	unstructured.RemoveNestedField(obj, "metadata", "managedFields")
	if entries != nil {
		_ = unstructured.SetNestedSlice(obj, entries, "metadata", "managedFields")
	}
	return obj
}

func text(obj map[string]any) string {
	data, err := json.Marshal(obj)
	if err != nil {
		return err.Error()
	}
	return string(data)
}
