package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// folder is where the files go. It is used through os.Root, which no name can
// lead out of.
type folder string

// write returns the file's full path. After a power cut the file is whole, old
// or new, and one that holds the text already is left alone, to spare the flash.
func (f folder) write(name, text string) (path string, err error) {
	if err := os.MkdirAll(string(f), 0o755); err != nil {
		return "", fmt.Errorf("make the output folder: %w", err)
	}
	err = f.change(func(root *os.Root) error {
		if old, err := root.ReadFile(name); err == nil && string(old) == text {
			return nil
		}
		draft := "." + name + ".new"
		file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
		if err != nil {
			return err
		}
		defer root.Remove(draft) //nolint:errcheck // it is gone already, unless something has failed
		_, err = file.WriteString(text)
		// systemd-networkd reads as a user of its own, whatever our umask is.
		if err := errors.Join(err, file.Chmod(0o644), file.Sync(), file.Close()); err != nil {
			return err
		}
		return root.Rename(draft, name)
	})
	if err != nil {
		return "", fmt.Errorf("write %s: %w", name, err)
	}
	return filepath.Abs(filepath.Join(string(f), name))
}

func (f folder) remove(name string) error {
	err := f.change(func(root *os.Root) error { return root.Remove(name) })
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("remove %s: %w", name, err)
	}
	return nil
}

// change runs edit, and makes durable what it did to the folder's entries.
func (f folder) change(edit func(*os.Root) error) error {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return err
	}
	defer root.Close()
	if err := edit(root); err != nil {
		return err
	}
	dir, err := root.Open(".")
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
