package crypt

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
	"github.com/outrigger-project/outrigger/internal/textfile"
)

// keyFile is the path of the keys that wrap the data keys: one on a line, in base64.
// The first wraps, and any may unwrap.
type keyFile string

const (
	maxFileKeys = 16
	fileHeading = "# Outrigger's Secrets cannot be read without this file. Keep a copy, apart from the store.\n"
)

// parseKeys never quotes the text, which would put a key in the log.
func parseKeys(text []byte) (keys []*secret, _ error) {
	number := 0
	for line := range strings.Lines(string(text)) {
		number++
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		key, err := base64.StdEncoding.DecodeString(line)
		if err != nil || len(key) != keySize {
			return nil, fmt.Errorf("line %d is not %d bytes in base64", number, keySize)
		}
		if keys = append(keys, (*secret)(key)); len(keys) > maxFileKeys {
			return nil, fmt.Errorf("it holds more than %d keys", maxFileKeys)
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("it holds no key")
	}
	return keys, nil
}

func formatKeys(keys []*secret) []byte {
	text := []byte(fileHeading)
	for _, key := range keys {
		text = append(base64.StdEncoding.AppendEncode(text, key[:]), '\n')
	}
	return text
}

type missingError keyFile

func (e missingError) Error() string { return "the key file " + string(e) + " is missing" }

func (f keyFile) read() ([]*secret, error) {
	text, err := textfile.Read(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missingError(f)
	} else if err != nil {
		return nil, fmt.Errorf("the key file is unreadable (%w)", err)
	}
	keys, err := parseKeys(text)
	if err != nil {
		return nil, fmt.Errorf("the key file %s is unreadable (%w)", f, err)
	}
	return keys, nil
}

// ensure reads the file, after creating it if it is missing. It makes no folder, and
// replaces no dangling link: either may stand for a disk that is not mounted.
func (f keyFile) ensure() ([]*secret, error) {
	if err := f.create(); err != nil {
		return nil, fmt.Errorf("create the key file %s: %w; name a file in a folder that the server may write to", f, err)
	}
	keys, err := f.read()
	if err != nil {
		return nil, fmt.Errorf("%w; mend it, or delete it to have one made", err)
	}
	return keys, nil
}

func (f keyFile) create() error {
	if _, err := os.Lstat(string(f)); !errors.Is(err, fs.ErrNotExist) {
		return nil // reading it tells what else is wrong
	}
	// Of two replicas that share the path, one must not replace the other's file. The
	// folder will not do as the lock: it may be a data directory, which has its own.
	lock, err := os.OpenFile(string(f)+".lock", os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	defer os.Remove(lock.Name())
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil { //nolint:gosec // a descriptor fits
		return err
	}
	if _, err := os.Lstat(string(f)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return atomicfile.Write(string(f), formatKeys([]*secret{newSecret()}), 0o600)
}

// replace writes through a link, which is how a file is often kept elsewhere.
func (f keyFile) replace(keys []*secret) error {
	path, err := filepath.EvalSymlinks(string(f))
	if err != nil {
		return err
	}
	return atomicfile.Write(path, formatKeys(keys), 0o600)
}

// sync makes the file durable before the store depends on it, since an operator
// may have written it a moment ago.
func (f keyFile) sync() error {
	path, err := filepath.EvalSymlinks(string(f))
	if err != nil {
		return err
	}
	for _, path := range []string{path, filepath.Dir(path)} {
		file, err := os.Open(path)
		if err == nil {
			err = errors.Join(file.Sync(), file.Close())
		}
		// A read-only file system has nothing to sync, and a folder may be closed to us.
		if err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, syscall.EROFS) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}
