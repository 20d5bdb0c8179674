// Package bolt is the store in one local file, on bbolt. docs/storage.md
// describes the format.
package bolt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"sync"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/internal/feed"
)

// Options tunes a Store. The zero value suits a small device.
type Options struct {
	// HistoryBytes and HistoryChanges bound the history on disk, which decides how
	// far back a watch can resume and a snapshot can be read. The latest commit is
	// kept whatever its size. The defaults are 16 MiB and 20,000.
	HistoryBytes, HistoryChanges int
	// WatchBytes bounds the records held in memory for watchers that have yet to
	// read them. Slower watchers read from disk. The default is 4 MiB.
	WatchBytes int
	// Log hears of recoveries and of a disk that fails. Nil discards.
	Log *slog.Logger
}

// Store is a store.Store in a file that only one process can have open.
type Store struct {
	path string
	file *os.File // db's
	db   *bbolt.DB
	opts Options
	hub  *feed.Hub

	// Only the writer uses these, once it runs.
	state  state
	ledger ledger

	// reading is shared by the readers, so that Forget can wait for them.
	reading sync.RWMutex

	residence residence

	queue   chan *transaction
	chores  chan func()
	closing chan struct{}
	stopped chan struct{}
	close   func() error
}

var _ store.Store = (*Store)(nil)

// Open opens the store at path, or creates it in a directory that exists. It
// keeps a second, small file at path + ".base".
func Open(path string, opts Options) (*Store, error) {
	if min(opts.HistoryBytes, opts.HistoryChanges, opts.WatchBytes) < 0 {
		return nil, fmt.Errorf("open store %s: a bound in its options is negative", path)
	}
	opts.HistoryBytes = cmp.Or(opts.HistoryBytes, 16<<20)
	opts.HistoryChanges = cmp.Or(opts.HistoryChanges, 20_000)
	opts.WatchBytes = cmp.Or(opts.WatchBytes, 4<<20)
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))

	s := &Store{
		path:    path,
		opts:    opts,
		queue:   make(chan *transaction),
		chores:  make(chan func()),
		closing: make(chan struct{}),
		stopped: make(chan struct{}),
	}
	if err := s.open(); err != nil {
		return nil, fmt.Errorf("open store %s: %w", path, err)
	}
	s.hub = feed.NewHub(feed.Source{Replay: s.replay, Usable: s.usable, Ended: s.closing}, s.state.head(), opts.WatchBytes)
	s.close = sync.OnceValue(s.shutDown)
	go s.write()
	return s, nil
}

// Version implements store.Store.
func (s *Store) Version(ctx context.Context) (store.Version, error) {
	if err := s.usable(ctx); err != nil {
		return 0, err
	}
	return s.hub.Version(), nil
}

// Err returns why the store has stopped taking writes, or nil. It stops when the
// disk fails in a way that leaves the outcome of a commit unknown. What was
// acknowledged can still be read, and opening the store again clears the error.
func (s *Store) Err() error { return s.hub.Err() }

// Close implements store.Store.
func (s *Store) Close() error { return s.close() }

func (s *Store) shutDown() error {
	close(s.closing)
	<-s.stopped
	// The ledger goes first, while the lock on the store still covers it.
	s.ledger.Reached = s.state.head()
	if err := s.ledger.save(s.path); err != nil {
		// That leaves things as a crash would, which is no loss.
		s.opts.Log.Warn("could not note the store's last version", "error", err)
	}
	if err := s.db.Close(); err != nil {
		return fmt.Errorf("close store %s: %w", s.path, err)
	}
	return nil
}

func (s *Store) usable(ctx context.Context) error {
	select {
	case <-s.closing:
		return store.ErrClosed
	default:
		return ctx.Err()
	}
}

// view runs read in a transaction, which holds up the file's growth and so must
// be short. bbolt shows a commit before its last sync, so tx may be one commit
// ahead of durable; history holds all of that commit, which lets readers undo it.
func (s *Store) view(ctx context.Context, read func(tx *bbolt.Tx, durable store.Version) error) error {
	if err := s.usable(ctx); err != nil {
		return err
	}
	s.residence.touch(s)
	s.reading.RLock()
	defer s.reading.RUnlock()
	err := guard(func() error {
		return s.db.View(func(tx *bbolt.Tx) error { return read(tx, s.hub.Version()) })
	})
	if errors.Is(err, bolterrors.ErrDatabaseNotOpen) {
		return store.ErrClosed
	}
	return err
}

// fileError reports damage beyond a single record.
type fileError struct{ cause string }

func (e *fileError) Error() string {
	return "the store file is damaged (" + e.cause + "); restore it from a backup, or move it away to start empty"
}

func damaged(cause string) error { return &fileError{cause} }

// guard turns into an error the panic, or the memory fault, with which bbolt
// meets a damaged page.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged(fmt.Sprint(cause))
		}
	}()
	return use()
}
