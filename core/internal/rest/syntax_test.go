package rest

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/object/objecttest"
)

func TestSyntax_StreamsWhatTheWholeListWouldGive(t *testing.T) {
	must := func(text []byte, err error) []byte {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for seed := range uint64(200) {
		random := objecttest.New(seed)
		items := make([]any, random.IntN(4))
		for i := range items {
			items[i] = random.Object(3)
		}
		// In the order of their names, so that the two ways can agree byte for byte.
		whole := must(object.Append(nil, map[string]any{"apiVersion": "v1", "items": items, "metadata": map[string]any{"continue": "x"}}))

		for _, s := range []syntax{compactJSON, indentedJSON, blockYAML} {
			got := must(s.openList([]byte(`{"apiVersion":"v1"}`), 0, "items"))
			for i, item := range items {
				got = s.beforeItem(got, i)
				got = must(s.item(must(object.Append(got, item)), len(got)))
			}
			got = must(s.closeList(got, len(items), []byte(`{"metadata":{"continue":"x"}}`)))

			if want := must(s.document(bytes.Clone(whole), 0)); !bytes.Equal(got, want) {
				t.Fatalf("seed %d: streamed as\n%s\nwant\n%s", seed, got, want)
			}
			if s != blockYAML && !json.Valid(got) {
				t.Fatalf("seed %d: not JSON:\n%s", seed, got)
			}
		}
	}
}

func TestSyntax_KeepsEveryTextInYAML(t *testing.T) {
	for seed := range uint64(300) {
		want := map[string]any{"text": objecttest.New(seed).Text(), "control": "\x00\x7f\u0085", "large": int64(1<<63 - 1), "word": "yes"}
		text, err := object.Append(nil, want)
		if err == nil {
			text, err = blockYAML.document(text, 0)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got, _, err := object.ParseYAML(text); err != nil || !object.Equal(got, want) {
			t.Fatalf("seed %d: %q reads back as %q, %v", seed, want, got, err)
		}
	}
}
