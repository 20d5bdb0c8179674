package bolt

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/outrigger-project/outrigger/store"
)

func residentKB(s *Store) int {
	_, entry, _ := strings.Cut(string(must(os.ReadFile("/proc/self/smaps"))), fmt.Sprintf("\n%x-", s.db.Info().Data)) // the meta pages have a map of their own
	_, entry, _ = strings.Cut(entry, "Rss:")
	return must(strconv.Atoi(strings.Fields(entry)[0]))
}

func TestStore_MapsOnlyPartOfTheFileHoweverFastItIsRead(t *testing.T) {
	const size, records = 10_000, 2 * maxMapped / 10_000
	synctest.Test(t, func(t *testing.T) { // where no time passes
		s := open(t, newPath(t), Options{HistoryBytes: 4 * maxMapped})
		start := must(s.Version(t.Context()))
		fill(t, s, records, size)
		most := 0
		note := func() { most = max(most, residentKB(s)) }
		for name, read := range map[string]func(){
			"a list": func() {
				for q, more := (store.Query{Range: things()}), true; more; more = q.After != "" {
					q.After = must(s.List(t.Context(), q)).Next
					note()
				}
			},
			"gets": func() {
				for i := range records {
					if must(s.Get(t.Context(), thing(nth(i)))); i%100 == 0 {
						note()
					}
				}
			},
			"a late watcher": func() {
				w := must(s.Watch(t.Context(), things(), start))
				defer w.Close()
				for seen := 0; seen < records; note() {
					seen += len(must(w.Next(t.Context())))
				}
			},
		} {
			s.unmap()
			most = 0
			if read(); most == 0 || most<<10 > maxMapped*3/2 {
				t.Errorf("%s of %d MiB had %d kB mapped", name, records*size>>20, most)
			}
		}
	})
}

func TestStore_UnmapsItsPagesAtRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, newPath(t), Options{})
		fill(t, s, 200, 4000)
		want := bodies(t, s)
		for range 2 {
			if residentKB(s) == 0 {
				t.Fatal("no page is mapped after a read")
			}
			time.Sleep(linger + time.Millisecond)
			if kB := residentKB(s); kB != 0 {
				t.Errorf("%d kB are mapped at rest", kB)
			}
			if bodies(t, s) != want {
				t.Error("the records read differently afterwards")
			}
		}
	})
}
