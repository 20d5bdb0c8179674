package harness

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// SetParallel is for the TestMain of a suite whose tests mostly wait, and so can
// outnumber the cores. A -parallel on the command line still counts.
func SetParallel(n int) {
	if err := flag.Set("test.parallel", strconv.Itoa(n)); err != nil {
		panic(err)
	}
}

// File writes a private temporary file and returns its path.
func File(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Files describes dir and all that is below it, by path.
func Files(t testing.TB, dir string) map[string]fs.FileInfo {
	t.Helper()
	found := map[string]fs.FileInfo{}
	Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			found[path], err = entry.Info()
		}
		return err
	}))
	return found
}
