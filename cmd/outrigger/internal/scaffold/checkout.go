package scaffold

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const module = "github.com/outrigger-project/outrigger"

// checkout is a copy of Outrigger's source. A module that repeats its
// requirements and sums builds as it is, with no go mod tidy.
type checkout struct {
	Dir, GoVersion, Sums string
	// Requires holds lines like "k8s.io/api v0.37.2".
	Requires []string
}

func findCheckout(source string) (*checkout, error) {
	if source != "" {
		c, err := readCheckout(source)
		if err != nil {
			return nil, fmt.Errorf("--source %s is not a checkout of Outrigger: %w", source, err)
		}
		return c, nil
	}
	executable, _ := os.Executable() // without either, the search is only shorter
	working, _ := os.Getwd()
	for _, dir := range []string{filepath.Dir(executable), working} {
		for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if c, err := readCheckout(dir); err == nil {
				return c, nil
			}
		}
	}
	return nil, errors.New("a plugin is built against Outrigger's source, which is not published as a module; name a checkout with --source")
}

func readCheckout(dir string) (*checkout, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	mod, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	if err != nil {
		return nil, err
	}
	c := &checkout{Dir: dir}
	if name := c.parse(string(mod)); name != module {
		return nil, fmt.Errorf("its module is %q", name)
	}
	sums, err := os.ReadFile(filepath.Join(dir, "go.sum"))
	c.Sums = string(sums)
	return c, err
}

// parse reads a go.mod as the go command writes it, and returns the module's name.
func (c *checkout) parse(mod string) (name string) {
	var block []string
	for line := range strings.Lines(mod) {
		line, _, _ = strings.Cut(line, "//")
		switch words := slices.Concat(block, strings.Fields(line)); {
		case len(words) < 2:
		case words[1] == "(":
			block = []string{words[0]}
		case words[1] == ")":
			block = nil
		case words[0] == "module":
			name = words[1]
		case words[0] == "go":
			c.GoVersion = words[1]
		case words[0] == "require":
			c.Requires = append(c.Requires, strings.Join(words[1:], " "))
		}
	}
	return name
}
