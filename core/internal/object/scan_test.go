package object

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	kjson "sigs.k8s.io/json"

	"github.com/outrigger-project/outrigger/core/internal/object/objecttest"
)

// agrees fails unless the library reads data as scan does, where that reads it.
func agrees(t *testing.T, data []byte) (scanned bool) {
	t.Helper()
	got, ok := scan(data)
	if !ok {
		return false
	}
	var want any
	complaints, err := kjson.UnmarshalStrict(data, &want, kjson.DisallowDuplicateFields)
	if _, limitErr := cleanJSON(data); err != nil || limitErr != nil || len(complaints) > 0 || !reflect.DeepEqual(any(got), want) {
		t.Fatalf("%.300q\nscanned as %.300v\nwant %.300v, %v, %v, %v", data, got, want, complaints, err, limitErr)
	}
	return true
}

func TestScan_ReadsAsTheLibraryDoes(t *testing.T) {
	for seed := range uint64(2000) {
		s := objecttest.New(seed)
		data, err := json.MarshalIndent(s.Object(3), "", objecttest.Pick(s, "", " ", "\t\r"))
		if err != nil || !agrees(t, data) {
			t.Fatalf("declined %s (%v)", data, err)
		}
		for range 10 {
			at := s.IntN(len(data))
			noise := objecttest.Pick(s, "", s.Text(), "\xff", "\xc3", "\x00", "0", "-", "+", ".", "e", "_", ":", "]", `\u00e9`, `\ud83d`, `\u+123`, `"a":1,"a":2,`)
			agrees(t, slices.Concat(data[:at], []byte(noise), data[at+s.IntN(2):]))
		}
	}
}

func FuzzScan(f *testing.F) {
	for _, value := range []string{
		"-0", "007", "+1", "1.", ".5", "1e3", "1E400", "0x10", "1_0", "NaN", "Inf", "-", "9223372036854775808", "tru", "", "[1,]", "{,}",
		`"\ud83d\udef6"`, `"\u00`, `"\`, "\"\xc3\\u00a9\"", "1}\x00", "1}{", strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth),
		"[" + strings.Repeat("{},", MaxValues/2) + "{}]",
	} {
		f.Add([]byte(`{"a":` + value + "}"))
	}
	f.Fuzz(func(t *testing.T, data []byte) { agrees(t, data) })
}

func BenchmarkDecode(b *testing.B) {
	data := []byte(`{"metadata":{"name":"a","labels":{"app":"b"}},"spec":{"rules":[` +
		strings.Repeat(`{"name":"allow-ssh","port":22,"sources":["192.0.2.0/24"],"log":true},`, 12) + `{}]}}`)
	b.Run("scan", func(b *testing.B) {
		for b.Loop() {
			scan(data)
		}
	})
	b.Run("library", func(b *testing.B) {
		for b.Loop() {
			var obj map[string]any
			_ = kjson.UnmarshalCaseSensitivePreserveInts(data, &obj)
		}
	})
}
