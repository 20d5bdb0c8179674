package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/outrigger-project/outrigger/internal/etcdtest"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestHistory_LosesNoVersionToAKill(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]func(*testing.T) []string{
		"bbolt": func(*testing.T) []string { return nil },
		"etcd": func(t *testing.T) []string {
			return []string{"--etcd-servers=" + etcdtest.Start(t, 1).URLs()[0], "--endpoint-reconcile-interval=3s"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, flags(t)...)
			s.configMaps().Add("deleted", "")
			s.configMaps().Delete("deleted").Is(200)
			acknowledged := map[string]*atomic.Int32{}
			for round := range 2 {
				killAmidWrites(t, s, round, acknowledged)
				s = s.again()
			}

			history := s.configMaps().With("history=true")
			for name, count := range acknowledged {
				got := history.Get(name).Is(200).Strings("versions", "object.data.count")
				if len(got) < int(count.Load()) || !slices.Equal(got, countdown(len(got))) {
					t.Errorf("%s has the versions %v, after %d were acknowledged", name, got, count.Load())
				}
			}
			if authors := history.Get("deleted").Has(`deleted: true`).Strings("versions", "author"); len(authors) != 2 || authors[0] != authors[1] {
				t.Errorf("the deletion and the creation are by %q", authors)
			}
		})
	}
}

// killAmidWrites counts the acknowledged versions of each object. Those are so large that
// saves follow one another, and the kill may well hit one.
func killAmidWrites(t *testing.T, s server, round int, acknowledged map[string]*atomic.Int32) {
	t.Helper()
	const writers, least = 3, 8
	padding := strings.Repeat("x", 60<<10)
	var running sync.WaitGroup
	for i := range writers {
		name, count, r := fmt.Sprint("r", round, "w", i), new(atomic.Int32), s.configMaps()
		acknowledged[name] = count
		running.Go(func() {
			for n := 1; n <= 5*least; n++ {
				if r.Apply(name, "me", fmt.Sprintf(`data: {count: "%d", padding: %s}`, n, padding)).Check(0, "") != nil {
					return
				}
				count.Add(1)
			}
		})
	}
	for name, count := range acknowledged {
		wire.Eventually(t, func() error { return wire.Holds(count.Load() >= least, "%s has had too few writes", name) })
	}
	s.Kill()
	running.Wait()
}

func countdown(from int) (numbers []string) {
	for n := from; n > 0; n-- {
		numbers = append(numbers, strconv.Itoa(n))
	}
	return numbers
}
