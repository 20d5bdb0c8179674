package manifests

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/outrigger-project/outrigger/core/internal/registry/registrytest"
)

// BenchmarkApply compares a first start on 200 files with one that finds them unchanged.
func BenchmarkApply(b *testing.B) {
	dir := b.TempDir()
	for i := range 200 {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".yaml")), []byte(configMap(fmt.Sprint("m", i), "a: one, b: two")), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	apply := func(b *testing.B, e *registrytest.Env) {
		a := New(Config{Dir: dir, Store: e.Store, Catalog: e.Catalog, Registry: e.Registry, Log: slog.New(slog.DiscardHandler)})
		if a.Apply(b.Context()); a.State().Applied != 200 {
			b.Fatal(a.State())
		}
	}
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			e := registrytest.New(b)
			b.StartTimer()
			apply(b, e)
		}
	})
	b.Run("unchanged", func(b *testing.B) {
		e := registrytest.New(b)
		apply(b, e)
		for b.Loop() {
			apply(b, e)
		}
	})
}
