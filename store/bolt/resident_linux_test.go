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

func TestStore_MapsOnlyPartOfTheFileForALongList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // where no time passes
		s := open(t, newPath(t), Options{})
		fill(t, s, 2*scanBytes/10_000, 10_000)
		s.unmap()
		most := 0
		for q := (store.Query{Range: things()}); ; {
			page := must(s.List(t.Context(), q))
			if most, q.After = max(most, residentKB(s)), page.Next; page.Next == "" {
				break
			}
		}
		if most == 0 || most<<10 > scanBytes*3/2 {
			t.Errorf("a list of %d MiB had %d kB mapped", 2*scanBytes>>20, most)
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
