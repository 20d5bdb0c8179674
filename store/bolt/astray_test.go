package bolt

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/store"
)

func TestStore_AcknowledgesNoWriteToAFileThatHasLostItsName(t *testing.T) {
	for fate, replace := range map[string]bool{"deleted or moved": false, "replaced": true} {
		t.Run(fate, func(t *testing.T) {
			path, elsewhere := newPath(t), newPath(t)
			s := open(t, path, Options{Recover: replace})
			commit(t, s, put("a", store.Absent, "old"))
			check(t, os.Rename(path, elsewhere))
			if replace {
				check(t, os.WriteFile(path, must(os.ReadFile(elsewhere)), 0o600))
			}
			err := second(s.Commit(t.Context(), []store.Op{put("a", store.Present, "lost")}))
			if !errors.Is(err, store.ErrUnavailable) || !strings.Contains(s.Status().Astray, "has been "+fate) {
				t.Errorf("Commit = %v, and the status says %q", err, s.Status().Astray)
			}
			dump := must(s.Dump(t.Context()))
			defer dump.Close()
			if got := bodies(t, loaded(t, dump)); got != "old" {
				t.Errorf("a backup holds %q", got)
			}

			check(t, os.Rename(elsewhere, path))
			commit(t, s, put("a", store.Present, "new"))
			if got := s.Status().Astray; got != "" {
				t.Errorf("with the file back, the status says %q", got)
			}
		})
	}
}

func TestStore_RecoversAllOfAFileThatVanishesInUse(t *testing.T) {
	path := newPath(t)
	s := open(t, path, Options{Recover: true})
	commit(t, s, put("a", store.Absent, "acknowledged"))
	check(t, os.Remove(path))
	wantError(t, second(s.Commit(t.Context(), []store.Op{put("a", store.Present, "refused")})), "deleted or moved")
	<-s.Damaged()
	check(t, s.Close())
	if got := bodies(t, open(t, path, Options{Recover: true})); got != "acknowledged" {
		t.Errorf("the store holds %q", got)
	}
}
