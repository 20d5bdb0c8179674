package store

import (
	"context"
	"sync"

	"github.com/outrigger-project/outrigger/internal/sealed"
)

// Watcher reads changes in version order, each exactly once. It is a cursor and
// not a queue: one that falls behind holds no memory and delays nobody, and
// reads on from history. It serves one goroutine at a time. Like Store, it is sealed.
type Watcher interface {
	// Next waits for changes and returns a bounded batch of at least one. It
	// fails with ErrExpired when history has dropped a change that was due.
	// After it has returned ctx's error, it can be called again. It waits
	// out an outage, and so never fails with ErrUnavailable.
	Next(ctx context.Context) ([]*Event, error)

	// Position returns a version up to which Next has returned every change in
	// the range. While nothing is due, it follows the store's latest version.
	Position() Version

	// Close releases the watcher.
	Close()

	sealed.Interface
}

// Event is one change. It is shared between watchers, so it is read-only.
type Event struct {
	Key     Key
	Version Version
	// Old is the record before the change. It is nil for a creation, and holds
	// only a key when that record was damaged.
	Old *Record
	// New is the record after the change. It is nil for a deletion.
	New *Record

	mu        sync.Mutex
	encodings []encoding
	decrypted *Event
}

type encoding struct {
	format string
	data   []byte
}

// Encoded returns the event in a format of the caller's naming. All watchers
// that ask for one format share one successful call of encode, and its bytes.
func (e *Event) Encoded(format string, encode func() ([]byte, error)) ([]byte, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, known := range e.encodings {
		if known.format == format {
			return known.data, nil
		}
	}
	data, err := encode()
	if err == nil {
		e.encodings = append(e.encodings, encoding{format, data})
	}
	return data, err
}

// Decrypted returns the event with the text of its Secret records. All watchers share
// one successful call of decrypt, and so the encodings of its result too.
func (e *Event) Decrypted(decrypt func() (*Event, error)) (_ *Event, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.decrypted == nil {
		e.decrypted, err = decrypt()
	}
	return e.decrypted, err
}
