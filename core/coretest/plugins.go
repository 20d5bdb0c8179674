package coretest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// BuildPlugins builds main packages, named as for go build, into a new folder,
// and returns it for Config.PluginDir. Each plugin has its package's name, and a
// test may write a NAME.yaml beside it.
func BuildPlugins(t testing.TB, packages ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "plugins")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	// Linking is quicker without debugging information.
	args := append([]string{"build", "-buildvcs=false", "-ldflags=-s", "-o", dir}, packages...)
	if output, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput(); err != nil {
		t.Fatalf("build plugins: %v\n%s", err, output)
	}
	built, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range built {
		// The server refuses a file that others can write, as a loose umask leaves it.
		if err := os.Chmod(filepath.Join(dir, file.Name()), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
