package atomicfile

import (
	"os"
	"path/filepath"
	"testing"
)

func TestWrite_ReplacesOnlyWhatDiffers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	var last os.FileInfo
	for _, step := range []struct {
		data string
		perm os.FileMode
		kept bool
	}{{"one", 0o644, false}, {"one", 0o644, true}, {"two", 0o644, false}, {"two", 0o600, false}, {"", 0o600, false}} {
		if err := Write(path, []byte(step.data), step.perm); err != nil {
			t.Fatal(err)
		}
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		data, _ := os.ReadFile(path)
		if kept := os.SameFile(last, info); string(data) != step.data || info.Mode() != step.perm || kept != step.kept {
			t.Errorf("got %q, %v, kept %t; want %+v", data, info.Mode(), kept, step)
		}
		last = info
	}
}

func TestWrite_LeavesNothingAfterAFailure(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "folder")
	if err := os.Mkdir(path, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := Write(path, []byte("data"), 0o600); err == nil {
		t.Error("Write replaced a folder")
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("directory holds %v", entries)
	}
}
