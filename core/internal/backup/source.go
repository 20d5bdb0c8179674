package backup

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// The names in a data directory, which are those in a backup too.
const (
	storeName   = "store.db"
	keysDir     = "pki"
	keyName     = keysDir + "/encryption.key"
	revokedName = "revoked-keys"
)

// files holds small ones, by their names below the data directory.
type files map[string][]byte

// belongs reports whether a backup may hold a file.
func belongs(name string) bool {
	dir, base := path.Split(name)
	return name == revokedName || dir == keysDir+"/" && base != "" && base[0] != '.' && !strings.ContainsAny(base, "\\\x00")
}

// readKeys returns the files in pki, but for the key file.
func readKeys(dataDir string) (files, error) {
	entries, err := os.ReadDir(filepath.Join(dataDir, keysDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	found := files{}
	for _, entry := range entries {
		name := path.Join(keysDir, entry.Name())
		if info, err := os.Stat(filepath.Join(dataDir, name)); err != nil || !info.Mode().IsRegular() || !belongs(name) || name == keyName {
			continue
		}
		if err := found.add(name, filepath.Join(dataDir, name)); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// add passes over a file that is not there.
func (f files) add(name, from string) error {
	data, err := os.ReadFile(from)
	if err == nil {
		f[name] = data
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Source is what a backup is taken of.
type Source struct {
	DataDir string
	// KeyFile is empty for the default. One that is kept elsewhere, by this or by a
	// link, is left out unless IncludeKeyFile is set.
	KeyFile        string
	IncludeKeyFile bool
	// Dump returns the records as of one moment.
	Dump    func() (*os.File, error)
	Release string
}

// Write writes nothing to w until it has all that it needs.
func (s Source) Write(w io.Writer) error {
	// Keys and records must be of one moment, and a rotation changes both.
	for range 3 {
		before, err := s.files()
		if err != nil {
			return err
		}
		records, err := s.Dump()
		if err != nil {
			return err
		}
		after, err := s.files()
		steady := err == nil && maps.EqualFunc(before, after, bytes.Equal)
		if steady {
			err = write(w, s.Release, after, records)
		}
		if records.Close(); steady || err != nil {
			return err
		}
	}
	return errors.New("the keys kept changing; try again once their rotation is over")
}

func (s Source) files() (files, error) {
	found, err := readKeys(s.DataDir)
	if err != nil {
		return nil, err
	}
	if err := found.add(revokedName, filepath.Join(s.DataDir, revokedName)); err != nil {
		return nil, err
	}
	keyFile := keyPath(s.DataDir, s.KeyFile)
	if dir, _ := filepath.Abs(filepath.Join(s.DataDir, keysDir)); filepath.Dir(keyFile) == dir {
		delete(found, path.Join(keysDir, filepath.Base(keyFile))) // under whatever name, it goes in as the key file or not at all
	}
	info, err := os.Lstat(keyFile)
	if atHome := keyFile == keyPath(s.DataDir, "") && err == nil && info.Mode().IsRegular(); atHome || s.IncludeKeyFile {
		if found[keyName], err = os.ReadFile(keyFile); err != nil {
			return nil, fmt.Errorf("read the key file: %w; name it with --encryption-key-file", err)
		}
	}
	size := 0
	for _, data := range found {
		size += len(data)
	}
	if len(found) > maxFiles || size > maxBytes {
		return nil, fmt.Errorf("%s holds more than %d files or %d MiB; move away what is not the server's", filepath.Join(s.DataDir, keysDir), maxFiles, maxBytes>>20)
	}
	return found, nil
}

func keyPath(dataDir, keyFile string) string {
	if keyFile == "" {
		keyFile = filepath.Join(dataDir, keyName)
	}
	if absolute, err := filepath.Abs(keyFile); err == nil {
		return absolute
	}
	return keyFile
}
