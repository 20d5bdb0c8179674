// Package scaffold writes the Go module of a new plugin.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

//go:embed template/*.tmpl
var templates embed.FS

// maxName leaves room for what is added to a name to make a kind's plural.
const maxName = 60

// plugin is what the templates are filled in from.
type plugin struct {
	Name, Kind string
	*checkout
}

// New writes the module into a new folder, parent/name, and tells out what to do
// next. It builds against the Outrigger checkout at source or, if that is empty,
// the one around this executable or the working directory. It uses no network.
func New(out io.Writer, parent, name, source string) error {
	if len(name) > maxName || !regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`).MatchString(name) {
		return fmt.Errorf("plugin name %q: use up to %d lower-case letters, digits and single dashes, starting with a letter", name, maxName)
	}
	c, err := findCheckout(source)
	if err != nil {
		return err
	}
	dir := filepath.Join(parent, name)
	if err := os.Mkdir(dir, 0o755); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already; choose another name, or move it away", dir)
	} else if err != nil {
		return fmt.Errorf("make the plugin's folder: %w", err)
	}
	if err := (plugin{Name: name, Kind: camelCase(name), checkout: c}).write(dir); err != nil {
		return errors.Join(fmt.Errorf("write plugin: %w", err), os.RemoveAll(dir))
	}
	_, err = fmt.Fprintf(out, "Wrote %s, which serves the kind %s. Next:\n\n  cd %[1]s\n  go test\n\nIts README.md says how to run it.\n", dir, camelCase(name))
	return err
}

// write fills in the templates by plain replacement, since text/template would keep
// the linker from dropping any unused method of the whole program.
func (p plugin) write(dir string) error {
	fill := strings.NewReplacer(
		"{{.Name}}", p.Name, "{{.Kind}}", p.Kind, "{{.GoVersion}}", p.GoVersion, "{{.Dir}}", strconv.Quote(p.Dir), "{{.Sums}}", p.Sums,
		"{{.Requires}}", strings.Join(p.Requires, " // indirect\n\t")+" // indirect",
	)
	files, err := templates.ReadDir("template")
	if err != nil {
		return err
	}
	for _, file := range files {
		text, err := templates.ReadFile("template/" + file.Name())
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, strings.TrimSuffix(file.Name(), ".tmpl")), []byte(fill.Replace(string(text))), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func camelCase(name string) string {
	var kind strings.Builder
	for word := range strings.SplitSeq(name, "-") {
		kind.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return kind.String()
}
