package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestSchemas_AreUpToDate(t *testing.T) {
	fresh := filepath.Join(t.TempDir(), "schemas")
	if err := write(fresh); err != nil {
		t.Fatal(err)
	}
	if diff := gocmp.Diff(unpack(t, fresh), unpack(t, "../schemas")); diff != "" {
		t.Errorf("the schemas are stale; run go generate ./internal/native (-want +got):\n%s", diff)
	}
}

// unpack returns the text of each file in dir. Compressed bytes would vary with
// the version of Go.
func unpack(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		packed, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		r, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			t.Fatal(err)
		}
		text, err := io.ReadAll(r)
		if err != nil {
			t.Fatal(err)
		}
		files[entry.Name()] = string(text)
	}
	return files
}

func TestBuilder_RefusesTypesThatItWouldMisdescribe(t *testing.T) {
	for _, typ := range []reflect.Type{reflect.TypeFor[metav1.Duration](), reflect.TypeFor[[]uint32]()} {
		if s, err := newBuilder().root(typ); err == nil {
			t.Errorf("root(%v) = %+v, want an error", typ, s)
		}
	}
}
