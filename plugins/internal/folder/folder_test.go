package folder

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFolder(t *testing.T, files map[string]os.FileMode) Folder {
	f := Folder(t.TempDir())
	must(t, os.Chmod(string(f), 0o700))
	for name, mode := range files {
		must(t, os.WriteFile(f.path(name), []byte("#!/bin/sh\n"), mode))
		must(t, os.Chmod(f.path(name), mode))
	}
	return f
}

func TestFolder_ScanPassesOverWhatIsNoPlugin(t *testing.T) {
	f := newFolder(t, map[string]os.FileMode{
		"clock": 0o755, "clock.yaml": 0o755, "orphan.yaml": 0o644, "README.md": 0o644, ".clock.Xa3": 0o755, "clock.dpkg-new": 0o755, "My_Plugin": 0o755,
	})
	must(t, os.Mkdir(f.path("sources"), 0o755))
	must(t, syscall.Mkfifo(f.path("fifo"), 0o755))
	must(t, os.Symlink("clock", f.path("linked")))
	must(t, os.Symlink("nowhere", f.path("dangling")))
	plugins, strays, err := f.Scan()
	must(t, err)
	if got, want := fmt.Sprint(slices.Sorted(maps.Keys(plugins))), "[clock linked]"; got != want {
		t.Errorf("plugins = %s, want %s", got, want)
	}
	slices.SortFunc(strays, func(a, b Stray) int { return strings.Compare(a.File, b.File) })
	want := []Stray{{"My_Plugin", misnamed}, {"clock.dpkg-new", misnamed}, {"dangling", dangling}, {"orphan.yaml", orphaned}}
	if !slices.Equal(strays, want) {
		t.Errorf("strays = %q, want %q", strays, want)
	}
}

func TestStamp_ChangesThoughSizeAndTimeAreKept(t *testing.T) {
	f := newFolder(t, map[string]os.FileMode{"clock": 0o755})
	stamp := func() Stamp {
		must(t, os.Chtimes(f.path("clock"), time.Unix(1, 0), time.Unix(1, 0))) // as reproducible packages do
		plugins, _, err := f.Scan()
		must(t, err)
		return plugins["clock"]
	}
	before := stamp()
	for deadline := time.Now().Add(10 * time.Second); ; { // until the file system's clock has ticked
		must(t, os.WriteFile(f.path("clock"), []byte("#!/bin/ls\n"), 0))
		if stamp() != before {
			return
		} else if time.Now().After(deadline) {
			t.Fatal("the stamp stays the same")
		}
	}
}

func TestFolder_ManifestRefusesWhatItCannotTrustOrRead(t *testing.T) {
	f := newFolder(t, map[string]os.FileMode{"open.yaml": 0o646, "short.yml": 0o600})
	must(t, os.Symlink("nowhere", f.path("dangling.yaml")))
	must(t, syscall.Mkfifo(f.path("fifo.yaml"), 0o600))
	for name, want := range map[string]string{
		"open": "others can write", "short": "short.yml to short.yaml", "dangling": "no such file", "fifo": "not a regular file", "none": "<nil>",
	} {
		if _, err := f.Manifest(name); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("Manifest(%s) = %v, want %q", name, err, want)
		}
	}
}

func TestFolder_CopyMendsADamagedCopy(t *testing.T) {
	f, copies := newFolder(t, map[string]os.FileMode{"clock": 0o700}), Copies(filepath.Join(t.TempDir(), "clock"))
	sum, err := f.Copy("clock", "", copies)
	must(t, err)
	must(t, os.Chmod(copies.Path(sum), 0o700))
	must(t, os.Truncate(copies.Path(sum), 3))
	if copies.Intact(sum) {
		t.Fatal("a truncated copy counts as intact")
	}
	if again, err := f.Copy("clock", sum, copies); again != sum || !copies.Intact(sum) {
		t.Errorf("Copy = %s, %v; want the copy whole again", again, err)
	}
}
