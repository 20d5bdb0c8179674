package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
)

func TestBackup_NamesTheWayOutOfAFullDisk(t *testing.T) {
	dir := t.TempDir()
	err := writeNew(filepath.Join(dir, "b.tar"), func(io.Writer) error { return syscall.ENOSPC })
	if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), "another disk") || len(left) > 0 {
		t.Errorf("error = %v, and the folder holds %v", err, left)
	}
}

func TestBackupAndRestore_SayWhatWasMeant(t *testing.T) {
	s := coretest.StartConfig(t, core.Config{Encryption: core.EncryptionConfig{KeyFile: filepath.Join(t.TempDir(), "key")}})
	if err := s.Client().Call(t.Context(), "POST", "/api/v1/namespaces/default/secrets", map[string]any{"metadata": map[string]string{"name": "a"}}, nil); err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	file := filepath.Join(dir, "b.tar")
	for _, step := range [][]string{
		{"backup", s.DataDir, dir, "is a folder; name a new file in it"},
		{"backup", s.DataDir, os.DevNull, "is a device or a pipe; give -"},
		{"backup", s.DataDir, file, "Backed up"},
		{"backup", s.DataDir, file, "exists already"},
		{"restore", filepath.Join(dir, "data"), file, "or name it with --encryption-key-file"},
	} {
		if output, _ := outrigger(t, step[0], "--data-dir", step[1], step[2]); !strings.Contains(output, step[3]) {
			t.Errorf("%s gives %q", step, output)
		}
	}
}
