//go:build linux

package disk

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func TestDisk_KeepsOnlyWhatWasSynced(t *testing.T) {
	d, random := New(t), rand.New(rand.NewPCG(1, 0))
	at := func(name string) string { return filepath.Join(d.Dir, name) }
	page := func(c byte) []byte { return bytes.Repeat([]byte{c}, 1<<16) }
	must(t, os.WriteFile(at("whole"), page('a'), 0o600), syncPath(at("whole")), os.WriteFile(at("empty"), page('a'), 0o600), syncPath(d.Dir),
		os.WriteFile(at("nameless"), page('a'), 0o600), syncPath(at("nameless")), os.Rename(at("whole"), at("renamed")))
	d.Reboot(t, random, Loss{Piece: 512})
	entries, _ := os.ReadDir(d.Dir)
	whole, _ := os.ReadFile(at("whole"))
	if empty, err := os.ReadFile(at("empty")); err != nil || len(empty) > 0 || len(entries) != 2 || !bytes.Equal(whole, page('a')) {
		t.Fatalf("the disk holds %v, with %d and %d bytes", entries, len(empty), len(whole))
	}

	f, err := os.OpenFile(at("whole"), os.O_WRONLY, 0)
	must(t, err)
	_, err = f.Write(page('b'))
	dead := d.CutAfter(0)
	if syncErr := f.Sync(); !errors.Is(syncErr, syscall.EIO) {
		t.Fatalf("a sync after the cut gives %v", syncErr)
	}
	<-dead
	must(t, err, f.Close())
	d.Reboot(t, random, Loss{Kept: 0.5, Piece: 512})
	torn, _ := os.ReadFile(at("whole"))
	if n := bytes.Count(torn, []byte("b")); n == 0 || n == len(torn) || n%512 != 0 {
		t.Errorf("%d of %d bytes were written, want some sectors", n, len(torn))
	}
}
