package compat

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/compat/internal/cli"
	"github.com/outrigger-project/outrigger/test/compat/internal/markdown"
	"github.com/outrigger-project/outrigger/test/internal/harness"
)

// pages returns the documentation, by each file's path in the repository.
func pages(t *testing.T) map[string]markdown.Page {
	t.Helper()
	files, all := os.DirFS(harness.Root()), map[string]markdown.Page{}
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, _ := fs.Glob(files, pattern) // the patterns are well formed
		if len(paths) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, path := range paths {
			text, err := fs.ReadFile(files, path)
			check(t, err)
			all[path] = markdown.Parse(string(text))
		}
	}
	return all
}

func TestDocs_UseOnlyCommandsAndFlagsThatExist(t *testing.T) {
	t.Parallel()
	commands := cli.Load(t)
	for path, page := range pages(t) {
		for _, line := range page.Code {
			if strings.HasPrefix(line, "outrigger records ") { // the first line of a dump
				continue
			}
			if err := cli.CheckUsage(commands, line); err != nil {
				t.Errorf("%s has `%s`, but %v", path, line, err)
			}
		}
	}
}

func TestDocs_LinkOnlyToWhatExists(t *testing.T) {
	t.Parallel()
	for path, page := range pages(t) {
		for _, link := range page.Links {
			if err := markdown.Follow(os.DirFS(harness.Root()), path, link); err != nil {
				t.Error(err)
			}
		}
	}
}
