package bolt

import (
	"errors"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/store"
)

func TestImport_IsRefusedUntilItHasFinished(t *testing.T) {
	const issued = 1 << 50
	path := newPath(t)
	refused := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one that says %q", err, want)
		}
	}
	refused(Import(path, issued, func(s store.Store) error {
		must(s.Commit(t.Context(), []store.Op{put("part", store.Absent, "part")}))
		refused(Import(path, issued, nil), "another migration is writing it")
		return errors.New("interrupted")
	}), "interrupted")
	refused(second(Open(path, Options{})), "has not finished")

	var written store.Version
	check(t, Import(path, issued, func(s store.Store) (err error) {
		written, err = s.Commit(t.Context(), []store.Op{put("a", store.Absent, "whole")})
		return err
	}))
	refused(Import(path, issued, nil), "it is not empty")
	s := open(t, path, Options{})
	if latest := must(s.Version(t.Context())); bodies(t, s) != "whole" || written <= issued || latest != written+store.MaxOps-1 {
		t.Errorf("the store holds %q, written at %s, and is at %s", bodies(t, s), written, latest)
	}
	if err := second(s.Watch(t.Context(), things(), issued)); !errors.Is(err, store.ErrExpired) {
		t.Errorf("Watch = %v, want ErrExpired", err)
	}
}
