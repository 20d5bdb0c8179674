package bolt

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/outrigger-project/outrigger/store"
)

const benchRecords = 10_000

func filled(b *testing.B) *Store {
	s := open(b, newPath(b), Options{})
	fill(b, s, benchRecords, 1000)
	must(s.Count(b.Context(), store.Query{Range: things()})) // maps the pages
	b.ReportAllocs()
	return s
}

func BenchmarkStore_Get(b *testing.B) {
	s, key := filled(b), thing(nth(benchRecords/2))
	for b.Loop() {
		must(s.Get(b.Context(), key))
	}
}

func BenchmarkStore_List(b *testing.B) {
	for _, match := range []bool{true, false} {
		b.Run(fmt.Sprint("match=", match), func(b *testing.B) {
			s := filled(b)
			for b.Loop() {
				q := store.Query{Range: things(), Match: func(string, *store.Header) bool { return match }}
				for more := true; more; more = q.After != "" {
					page := must(s.List(b.Context(), q))
					q.At, q.After = page.Version, page.Next
				}
			}
		})
	}
}

func BenchmarkStore_Commit(b *testing.B) {
	for _, writers := range []int{1, 64} {
		b.Run(fmt.Sprint("writers=", writers), func(b *testing.B) {
			s, body := filled(b), strings.Repeat("y", 1000)
			var started atomic.Int64
			var group sync.WaitGroup
			b.ResetTimer()
			for range writers {
				group.Go(func() {
					for i := started.Add(1); i <= int64(b.N); i = started.Add(1) {
						must(s.Commit(b.Context(), []store.Op{put(nth(int(i*7919%benchRecords)), store.Present, body)}))
					}
				})
			}
			group.Wait()
		})
	}
}

func BenchmarkStore_CommitTo1000Watchers(b *testing.B) {
	s := filled(b)
	watchers := make([]store.Watcher, 1000)
	for i := range watchers {
		watchers[i] = must(s.Watch(b.Context(), things(), s.hub.Version()))
	}
	for b.Loop() {
		commit(b, s, put(nth(0), store.Present, "y"))
		for _, w := range watchers {
			must(w.Next(b.Context()))
		}
	}
}

// BenchmarkOpen reports the cost of checking every page of 100,000 records of 1 kB.
func BenchmarkOpen(b *testing.B) {
	path := newPath(b)
	s := open(b, path, Options{})
	s.db.NoSync = true
	fill(b, s, 100_000, 1000)
	b.SetBytes(s.Status().Used)
	check(b, s.Close())
	for b.Loop() {
		check(b, must(Open(path, Options{})).Close())
	}
}
