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

// Stray is a file that seems meant to take effect, and does not.
type Stray struct{ File, Problem string }

const (
	misnamed = "an executable in the plugin folder is not run; a plugin's name has only lower-case letters, digits and '-'"
	orphaned = "a NAME.yaml in the plugin folder has no effect, since there is no plugin of that name; add the executable, or rename the file"
	dangling = "a link in the plugin folder leads to nothing that can be read; mend it or remove it"
)

// Scan returns the plugins by name, and the strays. It fails if others can
// write to the folder.
func (f Folder) Scan() (plugins map[string]Stamp, strays []Stray, err error) {
	entries, err := f.entries()
	if err != nil {
		return nil, nil, fmt.Errorf("read the plugin folder: %w", err)
	}
	files := make(map[string]fileStamp, len(entries))
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") {
			continue
		}
		info, err := os.Stat(f.path(name))
		if err != nil && entry.Type() == fs.ModeSymlink {
			strays = append(strays, Stray{name, dangling})
			info, err = entry.Info()
		}
		// A NAME.yaml counts whatever it is, since one that cannot be read stops its plugin.
		if _, isManifest := pluginOf(name); err == nil && (isManifest || info.Mode().IsRegular()) {
			files[name] = stampOf(info)
		}
	}
	plugins = map[string]Stamp{}
	for name, file := range files {
		switch plugin, isManifest := pluginOf(name); {
		case IsName(name):
			plugins[name] = Stamp{file, files[name+".yaml"], files[name+".yml"]}
		case isManifest && files[plugin] == fileStamp{}:
			strays = append(strays, Stray{name, orphaned})
		case !isManifest && file.mode&0o111 != 0:
			strays = append(strays, Stray{name, misnamed})
		}
	}
	return plugins, strays, nil
}

// pluginOf returns the plugin that a file would configure.
func pluginOf(file string) (name string, isManifest bool) {
	extension := filepath.Ext(file)
	return strings.TrimSuffix(file, extension), extension == ".yaml" || extension == ".yml"
}

func (f Folder) entries() ([]os.DirEntry, error) {
	info, err := os.Stat(string(f))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w; make it with mkdir -p -m 755, or name another as the plugin folder", err)
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, fmt.Errorf("%s is not a directory; name the folder that holds the executables", f)
	}
	if err := checkTrust(string(f), info); err != nil {
		return nil, err
	}
	return os.ReadDir(string(f))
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
