// Command gen writes the schemas that package native embeds. It takes each
// type's shape from reflection, and the rest from the comment markers in the
// type's source.
package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/outrigger-project/outrigger/internal/native/layout"
)

func main() {
	if err := write("schemas"); err != nil {
		fmt.Fprintln(os.Stderr, "gen:", err)
		os.Exit(1)
	}
}

// generate returns the JSON of every root's schema, by file name.
func generate() (map[string][]byte, error) {
	b := newBuilder()
	files := map[string][]byte{}
	for _, t := range roots() {
		schema, err := b.root(t)
		if err != nil {
			return nil, fmt.Errorf("describe %v: %w", t, err)
		}
		if files[layout.File(t)], err = json.Marshal(schema); err != nil {
			return nil, fmt.Errorf("encode the schema of %v: %w", t, err)
		}
	}
	return files, nil
}

// write replaces dir with a folder of compressed schemas.
func write(dir string) error {
	files, err := generate()
	if err != nil {
		return err
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	for name, text := range files {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		if _, err := w.Write(text); err != nil {
			return err
		}
		if err := w.Close(); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), packed.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}
