package rest

import (
	"strings"
	"testing"

	yamlv2 "go.yaml.in/yaml/v2"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/object/objecttest"
)

func spellYAML(t testing.TB, obj map[string]any) []byte {
	t.Helper()
	text, err := object.Append(nil, obj)
	if err == nil {
		text, err = blockYAML.document(text, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// yamlish returns text that is rich in what YAML gives a meaning.
func yamlish(random objecttest.Source) string {
	var text strings.Builder
	for range random.IntN(6) {
		text.WriteString(objecttest.Pick(random, "a", "a", "Z", "é", " ", " ", "\n", "\n", "\r", "\t", ":", "#", "-", "---", "...", "?", "|", ">", "'", `"`, `\`,
			"&", "*", "!", "%", "@", "`", "{", "[", ",", "<<", "=", "~", "y", "No", "TRUE", "null", "off", "1", "0x", "e3", ".", ".inf", "_", "2026-01-02",
			"\x00", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff", "\ufffd", "\uffff", strings.Repeat("\x01", longestKey), strings.Repeat("k", 1100)))
	}
	return text.String()
}

func TestYAMLWriter_ReadsBackAsWhatWasWritten(t *testing.T) {
	for seed := range uint64(3000) {
		random := objecttest.New(seed)
		text := func() string { return yamlish(random) }
		want := map[string]any{
			text(): text(),
			text(): []any{text(), []any{text(), []any{}}, map[string]any{text(): text(), text(): []any{text()}}},
			text(): map[string]any{text(): map[string]any{text(): text()}},
			text(): random.Value(3),
		}
		written := spellYAML(t, want)
		if got, complaints, err := object.ParseYAML(written); err != nil || len(complaints) > 0 || !object.Equal(got, want) {
			t.Fatalf("seed %d: %q was written as\n%s\nwhich reads back as %q, %q, %v", seed, want, written, got, complaints, err)
		}
	}
}

func ordinaryObject() map[string]any {
	return map[string]any{
		"kind": "Knot",
		"metadata": map[string]any{"name": "reef", "resourceVersion": "127", "creationTimestamp": "2026-01-02T03:04:05Z", "managedFields": []any{
			map[string]any{"manager": "kubectl", "fieldsV1": map[string]any{"f:spec": map[string]any{`k:{"name":"http"}`: map[string]any{}}}},
		}},
		"spec": map[string]any{
			"ends": []any{}, "load": 2.5, "loops": []any{[]any{int64(1), int64(2)}, nil, true}, "none": "", "tied": "yes",
			"note": "right over left\n\n  left over right\n", "rhyme": "one\ntwo", "use": "Bündel and sails",
		},
	}
}

func TestYAMLWriter_SpellsAnOrdinaryObjectAsTheLibraryDoes(t *testing.T) {
	want, err := yamlv2.Marshal(ordinaryObject())
	if got := spellYAML(t, ordinaryObject()); err != nil || string(got) != string(want) {
		t.Errorf("written as\n%s\nwant\n%s%v", got, want, err)
	}
}

func BenchmarkYAMLWriter(b *testing.B) {
	obj := ordinaryObject()
	b.Run("own", func(b *testing.B) {
		var w yamlWriter
		for b.Loop() {
			w.buf = w.buf[:0]
			w.value(obj, 0)
		}
	})
	b.Run("library", func(b *testing.B) {
		for b.Loop() {
			if _, err := yamlv2.Marshal(obj); err != nil {
				b.Fatal(err)
			}
		}
	})
}
