package crypt

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
	"github.com/outrigger-project/outrigger/internal/textfile"
	"github.com/outrigger-project/outrigger/store"
)

// Try returns why a key file does not open a store, or nil. It writes nothing.
func Try(ctx context.Context, engine store.Store, file string) error {
	s := &Store{engine: engine, opts: Options{KeyFile: file, Log: slog.New(slog.DiscardHandler)}, file: keyFile(file)}
	s.ring.Store(&ring{})
	return s.Check(ctx)
}

// AddKeys gives a key file those that it lacks of another's text: in front, so that
// they wrap from now on, or behind. A file that is unreadable is set aside.
func AddKeys(file string, text []byte, inFront bool) error {
	text, err := textfile.Clean(text)
	if err != nil {
		return fmt.Errorf("the backup's key file is unreadable (%w)", err)
	}
	more, err := parseKeys(text)
	if err != nil {
		return fmt.Errorf("the backup's key file is unreadable (%w)", err)
	}
	keys, err := keyFile(file).read()
	if err != nil {
		if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) && isLink(file) {
			return fmt.Errorf("the key file %s is a link to nothing; mount its disk, or remove the link", file)
		}
		if err := os.Rename(file, file+".damaged"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return atomicfile.Write(file, formatKeys(more), 0o600)
	}
	more = slices.DeleteFunc(more, func(key *secret) bool {
		return slices.ContainsFunc(keys, func(known *secret) bool { return *known == *key })
	})
	switch {
	case len(more) == 0:
		return nil
	case len(keys)+len(more) > maxFileKeys:
		return fmt.Errorf("the key file %s has no room for the backup's keys; delete those that it no longer needs", file)
	case inFront:
		return keyFile(file).replace(append(more, keys...))
	}
	return keyFile(file).replace(append(keys, more...))
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
