package audit

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func openFile(t *testing.T, path string, backups int) *File {
	t.Helper()
	f, err := OpenFile(path, 100, backups)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func write(t *testing.T, f *File, text string) {
	t.Helper()
	if n, err := f.Write([]byte(text)); n != len(text) || err != nil {
		t.Fatalf("Write(%q) = %d, %v", text, n, err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestFile_KeepsTheNewestLinesWithinItsBounds(t *testing.T) {
	path, random := filepath.Join(t.TempDir(), "logs", "audit.log"), rand.New(rand.NewPCG(1, 2))
	f, all := openFile(t, path, 4), ""
	for i := range 40 {
		if i == 30 {
			f.Close()
			f = openFile(t, path, 2)
		}
		batch := strings.Repeat(fmt.Sprintln(i, strings.Repeat("x", random.IntN(30))), 1+random.IntN(5))
		write(t, f, batch)
		all += batch
	}
	names, _ := filepath.Glob(path + "*")
	if len(names) != 3 {
		t.Fatalf("files = %q, want the log and 2 backups", names)
	}
	kept := ""
	for _, name := range slices.Backward(names) {
		text := read(t, name)
		if kept += text; len(text) > 100 || !strings.HasSuffix(text, "\n") {
			t.Errorf("%s = %q, want whole lines within 100 bytes", name, text)
		}
	}
	if !strings.HasSuffix(all, kept) || len(kept) < 130 {
		t.Errorf("kept %q, want the end of %q", kept, all)
	}
}

func TestFile_SurvivesATornLineAndItsRemoval(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.log")
	if err := os.WriteFile(path, []byte("a\ntor"), 0o600); err != nil {
		t.Fatal(err)
	}
	f := openFile(t, path, 1)
	if write(t, f, "b\n"); read(t, path) != "a\ntor\nb\n" {
		t.Errorf("log = %q", read(t, path))
	}
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	if write(t, f, "c\n"); read(t, path) != "c\n" {
		t.Errorf("log = %q", read(t, path))
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("Stat = %v, %v; want a private file", info, err)
	}
}

func TestOpenFile_RefusesWhatItCannotRotate(t *testing.T) {
	taken := filepath.Join(t.TempDir(), "audit.log")
	openFile(t, taken, 1)
	for path, want := range map[string]string{t.TempDir(): "not a regular file", taken: "another server", taken + "/x": "not a directory"} {
		if _, err := OpenFile(path, 100, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("OpenFile(%s) = %v, want %q", path, err, want)
		}
	}
}
