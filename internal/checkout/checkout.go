// Package checkout finds the repository for the tests and benchmarks that build its programs.
package checkout

import (
	"os"
	"path/filepath"
)

// The folder is found at the start, since a test may change its own. A source
// file's path is no help, because builds leave it out.
var root = find()

// Root returns the repository's top folder, and panics in a program that was started
// outside it. Only a call does: a test binary may run itself elsewhere, as a plugin.
func Root() string {
	if root == "" {
		panic("this program builds from Outrigger's repository: run it in a folder of that")
	}
	return root
}

// find returns "" if the working directory is not in the repository.
func find() string {
	dir, err := os.Getwd()
	for last := ""; err == nil && dir != last; last, dir = dir, filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "checkout", "checkout.go")); err == nil {
			return dir
		}
	}
	return ""
}
