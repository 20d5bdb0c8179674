// Package checkout finds the repository for the tests and benchmarks that build its programs.
package checkout

import (
	"os"
	"path/filepath"
)

// The folder is found at the start, since a test may change its own. A source
// file's path is no help, because builds leave it out.
var root = find()

// Root returns the repository's top folder.
func Root() string { return root }

func find() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "checkout", "checkout.go")); err == nil {
			return dir
		}
	}
	panic("this program builds from Outrigger's repository: run it in a folder of that")
}
