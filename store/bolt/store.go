// Package bolt is the store in one local file, on bbolt. docs/storage.md
// describes the format.
//
// Open gives a store to serve from. Check, Compact, Dump, Import and Replacement work
// on one that no process has open.
package bolt

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"math/bits"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/internal/sealed"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/internal/feed"
)

// Options tunes a Store. The zero value suits a small device.
type Options struct {
	_ [0]func() // not comparable, so that it can gain any field

	// HistoryBytes and HistoryChanges bound the history on disk, which decides how
	// far back a watch can resume and a snapshot can be read. The latest commit is
	// kept whatever its size. The defaults are 16 MiB and 20,000.
	HistoryBytes, HistoryChanges int
	// WatchBytes bounds the records held in memory for watchers that have yet to
	// read them. Slower watchers read from disk. The default is 4 MiB.
	WatchBytes int
	// MaxSize bounds the file, in bytes. Only a deletion can take it further. It is at
	// least MinSize. Zero means no bound, or 1 GiB on a 32-bit machine.
	MaxSize int64
	// SnapshotInterval is the least time between two of KeepSnapshots. Zero means none.
	SnapshotInterval time.Duration
	// Recover has Open replace a damaged file, rather than refuse it.
	Recover bool
	// Log hears of recoveries and of a disk that fails. Nil discards.
	Log *slog.Logger
}

func (o *Options) limit() int64 { return cmp.Or(o.MaxSize, math.MaxInt64/2) }

// Store is a store.Store in a file that only one process can have open.
type Store struct {
	seal //nolint:unused // store.Store needs its method

	path string
	file *os.File // db's
	db   *bbolt.DB
	opts Options
	hub  *feed.Hub

	// metaPages maps the start of the file.
	metaPages []byte
	recovery  string
	identity  os.FileInfo // of file

	// Only the writer uses these, once it runs.
	state      state
	ledger     ledger
	longest    int // of the records
	warned     time.Time
	owesRelief bool

	// Only the writer changes these.
	last  atomic.Pointer[landmark]
	size  atomic.Int64
	short atomic.Pointer[shortage]

	snapshot atomic.Pointer[snapshotState]
	found    findings

	// reading is shared by the short readers, so that the writer can wait for them.
	reading sync.RWMutex
	// long is held by whatever works on the whole file.
	long chan struct{}

	residence residence

	queue   chan *transaction
	chores  chan func()
	closing chan struct{}
	running sync.WaitGroup
	close   func() error
}

// seal keeps the mark from being a field that others can see.
type seal = sealed.Mark //nolint:unused // Store embeds it

var _ store.Store = (*Store)(nil)

// Open opens the store at path, or creates it in a directory that exists. It checks
// every page first. Its other files have names that start with path.
func Open(path string, opts Options) (*Store, error) {
	if min(opts.HistoryBytes, opts.HistoryChanges, opts.WatchBytes) < 0 || opts.SnapshotInterval < 0 || opts.MaxSize != 0 && opts.MaxSize < MinSize {
		return nil, fmt.Errorf("open store %s: a bound in its options is too low", path)
	}
	if bits.UintSize == 32 { // bbolt maps the whole file
		opts.MaxSize = min(opts.limit(), 1<<30)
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
		long:    make(chan struct{}, 1),
		found:   findings{doubts: make(chan struct{}, 1), records: map[store.Key]bool{}},
	}
	s.found.condemned, s.found.condemn = context.WithCancelCause(context.Background())
	if err := s.openOrRecover(); err != nil {
		return nil, fmt.Errorf("open store %s: %w", path, err)
	}
	s.snapshot.Store(findSnapshot(path))
	s.close = sync.OnceValue(s.shutDown)
	s.running.Go(s.write)
	s.running.Go(s.investigate)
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
// It also stops when its file is Damaged.
func (s *Store) Err() error { return s.hub.Err() }

// Close implements store.Store.
func (s *Store) Close() error { return s.close() }

func (s *Store) shutDown() error {
	close(s.closing)
	s.running.Wait()
	s.long <- struct{}{}
	s.reading.Lock()
	defer s.reading.Unlock()
	// The ledger goes first, while the lock on the store still covers it.
	s.ledger.Reached = s.state.head()
	if err := s.ledger.save(s.path); err != nil {
		// That leaves things as a crash would, which is no loss.
		s.opts.Log.Warn("could not note the store's last version", "error", err)
	}
	if err := s.release(); err != nil {
		return fmt.Errorf("close store %s: %w", s.path, err)
	}
	return nil
}

func (s *Store) usable(ctx context.Context) error {
	select {
	case <-s.closing:
		return store.ErrClosed
	default:
		return cmp.Or(s.found.verdict(), ctx.Err())
	}
}

// view runs read in a transaction, which keeps pages from being reused and so must
// be short. bbolt shows a commit before its last sync, so tx may be one commit
// ahead of durable; history holds all of that commit, which lets readers undo it.
func (s *Store) view(ctx context.Context, read func(tx *bbolt.Tx, durable store.Version) error) error {
	s.residence.count(s) // it may take the lock itself
	s.reading.RLock()
	defer s.reading.RUnlock()
	if err := s.usable(ctx); err != nil {
		return err
	}
	s.residence.touch(s)
	return s.suspect(guard(func() error {
		if err := s.checkMeta(); err != nil {
			return err
		}
		return s.db.View(func(tx *bbolt.Tx) error { return read(tx, s.hub.Version()) })
	}))
}

// awaitReaders returns once the short readers of older commits have left.
func (s *Store) awaitReaders() {
	s.reading.Lock()
	s.reading.Unlock() //nolint:staticcheck // the wait is the point
}
