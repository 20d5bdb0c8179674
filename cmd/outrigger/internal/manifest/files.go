// Package manifest reads objects from the files that people type, and remembers the line
// of each field.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/outrigger-project/outrigger/installers/textfile"
)

// maxText keeps a wrong path, such as /, from filling the memory.
const maxText = 16 << 20

// Place is a file, and a line of it if one is known.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Problem is one thing that is wrong.
type Problem struct {
	Place
	Text string
}

func (p Problem) String() string { return strings.TrimPrefix(p.Place.String()+": "+p.Text, ": ") }

// Reader gathers objects, and goes on after a problem so that all are told at once.
type Reader struct {
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Recursive has subfolders read. Otherwise they are noted in PassedOver.
	Recursive bool

	Problems   []Problem
	PassedOver []string

	objects []Object
	// size counts the text so far, and expanded its values with their aliases written out.
	size, expanded int
	stdinUsed      bool
}

// Read returns the objects in files and folders, in the order given. A folder's are in
// the order of their files' names.
func (r *Reader) Read(paths []string) []Object {
	r.objects = nil
	for _, path := range paths {
		switch info, err := os.Stat(path); {
		case path == "-":
			r.readStdin()
		case path == "":
			r.refuse(Place{}, "a file's name is empty, as an unset variable leaves it")
		case err != nil && strings.Contains(path, "://"):
			r.refuse(Place{File: path}, "a URL is not fetched; download it, or pipe it to -f -")
		case err != nil || !info.IsDir():
			r.readFile(path)
		case r.readFolder(path) == 0:
			r.refuse(Place{File: path}, "the folder has no .yaml, .yml or .json file")
		}
	}
	return r.objects
}

func (r *Reader) refuse(at Place, format string, args ...any) {
	r.Problems = append(r.Problems, Problem{at, fmt.Sprintf(format, args...)})
}

func (r *Reader) readStdin() {
	const name = "standard input"
	if r.stdinUsed {
		r.refuse(Place{File: name}, "it can be read only once; give - once")
		return
	}
	r.stdinUsed = true
	text, err := textfile.ReadYAMLFrom(r.Stdin, name)
	r.take(name, text, err)
}

func (r *Reader) readFile(path string) {
	if r.size <= maxText {
		text, err := textfile.ReadYAML(path)
		r.take(path, text, err)
	}
}

// readFolder returns how many entries it has read or refused.
func (r *Reader) readFolder(dir string) (count int) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		r.unread(dir, err)
		return 1
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch info, err := os.Stat(path); {
		case strings.HasPrefix(entry.Name(), "."):
		case err == nil && info.IsDir() && !r.Recursive:
			r.PassedOver = append(r.PassedOver, path)
		case entry.IsDir():
			count += r.readFolder(path)
		case err == nil && info.IsDir():
			r.refuse(Place{File: path}, "a link to a folder is not followed; link to its files")
			count++
		case !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
		case err == nil && !info.Mode().IsRegular(): // to open a pipe would wait for ever
			r.refuse(Place{File: path}, "it is not a regular file")
			count++
		default:
			r.readFile(path)
			count++
		}
	}
	return count
}

func (r *Reader) take(name string, text []byte, err error) {
	switch r.size += len(text); {
	case err != nil:
		r.unread(name, err)
	case r.size > maxText:
		r.refuse(Place{File: name}, "with it the files hold more than %d MiB; check that these are the right ones", maxText>>20)
	case len(bytes.TrimSpace(text)) == 0:
		r.refuse(Place{File: name}, "it is empty, as a failed save or command leaves it; restore it, or leave it out")
	default:
		r.parse(name, text)
	}
}

// unread moves the file and the line from the text of err to the problem's place.
func (r *Reader) unread(name string, err error) {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	at, text := Place{File: name}, strings.TrimPrefix(err.Error(), "read "+name+": ")
	if head, rest, found := strings.Cut(text, ": "); found {
		if _, err := fmt.Sscanf(head, "line %d", &at.Line); err == nil {
			text = rest
		}
	}
	r.refuse(at, "%s", text)
}
