// Package textfile reads the files that people type as the server reads its own,
// whichever editor saved them.
package textfile

import (
	"fmt"
	"io"

	"github.com/outrigger-project/outrigger/internal/textfile"
	"github.com/outrigger-project/outrigger/internal/yamltext"
)

// Read returns a file of up to 16 MiB as UTF-8, with LF line ends and no byte order
// mark. It takes UTF-8, and UTF-16 that starts with a mark. Its errors name the file.
func Read(path string) ([]byte, error) { return textfile.Read(path) }

// ReadYAML is Read for a file of YAML or JSON. It returns text that a YAML decoder
// can read, or an error that names the line on which the syntax is wrong.
func ReadYAML(path string) ([]byte, error) {
	text, err := Read(path)
	if err != nil {
		return nil, err
	}
	return asYAML(text, path)
}

// ReadYAMLFrom is ReadYAML for what has no path, such as standard input. It reads r
// to its end, and its errors call it name.
func ReadYAMLFrom(r io.Reader, name string) ([]byte, error) {
	text, err := textfile.ReadFrom(r, name)
	if err != nil {
		return nil, err
	}
	return asYAML(text, name)
}

func asYAML(text []byte, name string) ([]byte, error) {
	text = yamltext.FromJSON(text)
	if err := yamltext.Check(text); err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	return text, nil
}
