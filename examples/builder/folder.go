package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// folderPrefix starts the name of each build's folder.
const folderPrefix = "outrigger-build-"

// removeLeftovers removes the folders of builds that a crash or a power cut ended.
func removeLeftovers(workDir string) {
	entries, _ := os.ReadDir(workDir) // the first build reports a folder that cannot be used
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), folderPrefix) {
			removeAll(filepath.Join(workDir, entry.Name()))
		}
	}
}

// removeAll also removes folders that a build has made read-only, as Go's module cache is.
func removeAll(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir) // the next start tries again
}
