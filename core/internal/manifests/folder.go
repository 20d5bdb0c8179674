package manifests

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/outrigger-project/outrigger/internal/textfile"
)

// maxFolder keeps a wrong path, such as /, from filling the memory.
const maxFolder = 64 << 20

// folder is the manifests as text.
type folder struct {
	files []file
	// unread holds a problem for each file or subfolder that is missing from files.
	unread []problem
	size   int
}

type file struct {
	path string
	text []byte
}

// readFolder returns the files in and below dir, in the order of their paths.
func readFolder(dir string) *folder {
	f := &folder{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error { // its errors are all kept
		path := filepath.Join(dir, name)
		switch hidden := name != "." && strings.HasPrefix(entry.Name(), "."); {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case err == nil && entry.IsDir() || hidden:
		case name == "." && err == nil:
			err = errors.New("it is not a folder; name the one that holds the manifests")
		case err == nil:
			err = f.add(path)
		}
		if f.size > maxFolder {
			*f = folder{unread: []problem{{where: dir, err: fmt.Errorf("it holds more than %d MiB; check that this is the right folder", maxFolder>>20)}}}
			return fs.SkipAll
		}
		if err != nil {
			f.unread = append(f.unread, problem{where: path, err: withoutPath(err, path)})
		}
		return nil
	})
	return f
}

func (f *folder) add(path string) error {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return errors.New("a link to a folder is not followed; link to its files")
	case !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular(): // to open a pipe would wait for ever
		return errors.New("it is not a regular file")
	}
	text, err := textfile.Read(path)
	if err == nil {
		f.files, f.size = append(f.files, file{path, text}), f.size+len(text)
	}
	return err
}

// withoutPath leaves the naming of the file to the problem.
func withoutPath(err error, path string) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return errors.New(strings.TrimPrefix(err.Error(), "read "+path+": "))
}

// sum changes with the text of any file.
func (f *folder) sum() string {
	hash := sha256.New()
	for _, file := range f.files {
		fmt.Fprintln(hash, len(file.text))
		hash.Write(file.text)
	}
	return hex.EncodeToString(hash.Sum(nil))
}
