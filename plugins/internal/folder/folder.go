// Package folder reads the plugin folder: what is in it, whether it can be
// trusted, and whether a file has been copied to its end.
package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/outrigger-project/outrigger/plugins/internal/manifest"
)

// Folder is the absolute path of a plugin folder.
type Folder string

// Stamp changes whenever one of a plugin's files does. The zero Stamp stands
// for a plugin that is not there.
type Stamp struct {
	executable, yaml, yml fileStamp
}

// Present reports whether there is an executable.
func (s Stamp) Present() bool { return s != Stamp{} }

type fileStamp struct {
	inode          uint64
	size, modified int64
	changed        syscall.Timespec
	mode           fs.FileMode
}

func stampOf(info fs.FileInfo) fileStamp {
	stat := statOf(info)
	return fileStamp{stat.Ino, info.Size(), info.ModTime().UnixNano(), changeTime(stat), info.Mode()}
}

func statOf(info fs.FileInfo) *syscall.Stat_t {
	return info.Sys().(*syscall.Stat_t) //nolint:forcetypeassert // it always is, on Unix
}

// IsName reports whether a plugin can be called name. Since a name has no dot,
// the temporary files of editors, rsync and package managers are never run.
func IsName(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }

// Scan returns the plugins by name, and the executables whose names no plugin
// can have. It fails if others can write to the folder.
func (f Folder) Scan() (plugins map[string]Stamp, misnamed []string, err error) {
	info, err := os.Stat(string(f))
	if err == nil {
		err = checkTrust(string(f), info)
	}
	var entries []os.DirEntry
	if err == nil {
		entries, err = os.ReadDir(string(f))
	}
	if err != nil {
		return nil, nil, fmt.Errorf("read the plugin folder: %w", err)
	}
	files := make(map[string]fileStamp, len(entries))
	for _, entry := range entries {
		if info, err := os.Stat(f.path(entry.Name())); err == nil && info.Mode().IsRegular() {
			files[entry.Name()] = stampOf(info)
		}
	}
	plugins = map[string]Stamp{}
	for name, file := range files {
		if IsName(name) {
			plugins[name] = Stamp{file, files[name+".yaml"], files[name+".yml"]}
		} else if file.mode&0o111 != 0 && !strings.HasPrefix(name, ".") && !strings.HasSuffix(name, ".yaml") {
			misnamed = append(misnamed, name)
		}
	}
	return plugins, misnamed, nil
}

// Manifest reads a plugin's NAME.yaml, if it has one.
func (f Folder) Manifest(name string) (manifest.Manifest, error) {
	var none manifest.Manifest
	path := f.path(name + ".yaml")
	if _, err := os.Lstat(f.path(name + ".yml")); err == nil { // to overlook it would drop its restrictions
		return none, fmt.Errorf("rename %s.yml to %s", f.path(name), filepath.Base(path))
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return none, nil
	}
	file, _, err := open(path)
	if err != nil {
		return none, err
	}
	defer file.Close()
	return manifest.Read(path)
}

func (f Folder) path(name string) string { return filepath.Join(string(f), name) }

// ErrUnfinished marks a file that is still being written.
var ErrUnfinished = errors.New("it is still being written")

// open opens a regular file that only trusted users can change, and that none is changing.
func open(path string) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO must not hang us
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = fmt.Errorf("%s is not a regular file", path)
	case hasWriter(file):
		err = fmt.Errorf("wait for %s: %w", path, ErrUnfinished)
	default:
		err = checkTrust(path, info)
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}
