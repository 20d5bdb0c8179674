package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
)

// maxSocketFolder leaves room for a file name within the 104 bytes that a
// socket's path may have on every system.
const maxSocketFolder = 80

// Scratch is a folder for one process' sockets and temporary files. Its path
// may be too long for a socket's, or closed to the process' user, so each side
// has its own way to it.
type Scratch struct {
	path string
	dir  *os.File
	// ours and theirs are short paths for this process and the other.
	ours, theirs string
	temp         string
	// alias is a link to remove, on systems that need one.
	alias string

	// mu keeps a late Dial from following a descriptor that has been reused.
	mu      sync.RWMutex
	removed bool
}

// NewScratch makes a folder in parent, for a process that is to get File as the
// descriptor fd, and to run as user.
func NewScratch(parent, name string, fd int, user *User) (*Scratch, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, fmt.Errorf("make a scratch folder: %w", err)
	}
	path, err := os.MkdirTemp(parent, name+"-")
	if err != nil {
		return nil, fmt.Errorf("make a scratch folder: %w", err)
	}
	s := &Scratch{path: path, ours: path, theirs: path, temp: filepath.Join(path, "tmp")}
	if err = os.Mkdir(s.temp, 0o700); err == nil {
		s.dir, err = os.Open(path)
	}
	if err == nil && (user != nil || len(path) > maxSocketFolder) {
		err = s.shorten(fd)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("make a scratch folder: %w", err), s.Remove())
	}
	if user != nil {
		s.temp = s.Theirs("tmp")
	}
	return s, nil
}

// Path returns the folder's real path.
func (s *Scratch) Path() string { return s.path }

// File returns the open folder.
func (s *Scratch) File() *os.File { return s.dir }

// Theirs returns the process' path to a socket in the folder.
func (s *Scratch) Theirs(name string) string { return filepath.Join(s.theirs, name) }

// TempDir returns the process' path to its temporary files.
func (s *Scratch) TempDir() string { return s.temp }

// Listen makes a socket in the folder. It stays until Remove.
func (s *Scratch) Listen(name string) (*net.UnixListener, error) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: filepath.Join(s.ours, name)})
	if err != nil {
		return nil, fmt.Errorf("make a socket in %s: %w", s.path, err)
	}
	listener.SetUnlinkOnClose(false)
	return listener, nil
}

// Dial connects to a socket in the folder.
func (s *Scratch) Dial(ctx context.Context, name string) (net.Conn, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.removed {
		return nil, net.ErrClosed
	}
	return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(s.ours, name))
}

// Remove removes the folder with all that is in it.
func (s *Scratch) Remove() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.removed = true
	_ = s.dir.Close() // it was only read
	if s.alias != "" {
		_ = os.Remove(s.alias) // a dangling link does no harm
	}
	return Scrub(s.path)
}

// Scrub is os.RemoveAll, but is not stopped by a folder that was made read-only.
func Scrub(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = os.Chmod(path, 0o700) // what fails here fails the removal too
	_ = walk(path, func(root *os.Root, name string, entry fs.DirEntry) error {
		if entry.IsDir() {
			_ = root.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}

// walk visits a folder and all below it. It cannot be led outside by a link,
// even one that is made meanwhile.
func walk(path string, visit func(*os.Root, string, fs.DirEntry) error) error {
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return visit(root, name, entry)
	})
}
