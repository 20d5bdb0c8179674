package bolt

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestStore_UnmapsItsPagesAtRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, newPath(t), Options{})
		fill(t, s, 200, 4000)
		resident := func() int {
			_, entry, _ := strings.Cut(string(must(os.ReadFile("/proc/self/smaps"))), fmt.Sprintf("\n%x-", s.db.Info().Data)) // the meta pages have a map of their own
			_, entry, _ = strings.Cut(entry, "Rss:")
			return must(strconv.Atoi(strings.Fields(entry)[0]))
		}
		want := bodies(t, s)
		for range 2 {
			if resident() == 0 {
				t.Fatal("no page is mapped after a read")
			}
			time.Sleep(linger + time.Millisecond)
			if kB := resident(); kB != 0 {
				t.Errorf("%d kB are mapped at rest", kB)
			}
			if bodies(t, s) != want {
				t.Error("the records read differently afterwards")
			}
		}
	})
}
