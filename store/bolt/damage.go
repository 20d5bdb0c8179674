package bolt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt/internal/pages"
)

// ErrDamaged is in every error about damage to the file beyond a single record.
var ErrDamaged = errors.New("the store file is damaged")

// fileError is a store.ErrUnavailable, since the fault is not the caller's.
type fileError struct{ cause string }

func (e *fileError) Error() string { return fmt.Sprintf("%v (%s)", ErrDamaged, e.cause) }

func (e *fileError) Unwrap() []error { return []error{ErrDamaged, store.ErrUnavailable} }

func damaged(cause string) error { return &fileError{cause} }

// guard turns into an error the panic, or the memory fault, with which bbolt
// meets a damaged page.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			if _, fault := cause.(interface{ Addr() uintptr }); fault {
				cause = "a page is unreadable, or lies past its end"
			}
			err = damaged(fmt.Sprint(cause))
		}
	}()
	return use()
}

// checkMeta must come before each transaction. With the last commit's meta page
// gone, bbolt would serve the commit before, or panic while it holds a lock.
func (s *Store) checkMeta() error {
	for {
		last := s.last.Load()
		if bytes.Equal(s.metaPages[pages.Offset(last.meta.TxID):][:pages.MetaSize], last.image[:]) {
			return nil
		}
		if s.last.Load() == last { // or else the writer has come round to that page again
			return damaged("its newest meta page has changed")
		}
	}
}

// findings is what an open store knows of damage to it.
type findings struct {
	// condemned ends, with the diagnosis as its cause, once the file is known to be bad.
	condemned context.Context
	condemn   context.CancelCauseFunc
	// doubts asks for a survey.
	doubts chan struct{}

	mu      sync.Mutex
	records map[store.Key]bool
}

// Damaged returns a channel that is closed once the file is known to be damaged.
// All calls fail from then on, and Err gives the diagnosis.
func (s *Store) Damaged() <-chan struct{} { return s.found.condemned.Done() }

// suspect returns err, and has the file surveyed if err blames it. One failed call
// is no proof: a read may fail once, and a panic may be a bug.
func (s *Store) suspect(err error) error {
	if err != nil && errors.Is(err, ErrDamaged) {
		s.doubt()
	}
	return err
}

func (s *Store) doubt() {
	select {
	case s.found.doubts <- struct{}{}:
	default:
	}
}

// noteDamaged logs each damaged record once, and reports whether any was new.
func (s *Store) noteDamaged(keys ...store.Key) (news bool) {
	s.found.mu.Lock()
	defer s.found.mu.Unlock()
	for _, key := range keys {
		if s.found.records[key] {
			continue
		}
		s.found.records[key], news = true, true
		if len(s.found.records) <= maxLogged {
			s.opts.Log.Error("a record is damaged; delete the object, and create it again", "record", key.String())
		}
	}
	return news
}

const maxLogged = 100

// met takes note of damaged records that a reader has met. The damage may be wider.
func (s *Store) met(keys ...store.Key) {
	if len(keys) > 0 && s.noteDamaged(keys...) {
		s.doubt()
	}
}

// recheck brings up to date what is known of some records, which may have been
// deleted since they were found damaged.
func (s *Store) recheck(ctx context.Context, keys []store.Key) {
	for _, key := range keys {
		if _, err := s.Get(ctx, key); err == nil || errors.Is(err, store.ErrNotFound) { // Get notes the others
			s.found.mended(key)
		}
	}
}

func (f *findings) mended(keys ...store.Key) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, key := range keys {
		delete(f.records, key)
	}
}

func (f *findings) keys() []store.Key {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.SortedFunc(maps.Keys(f.records), func(a, b store.Key) int { return cmp.Compare(a.String(), b.String()) })
}

// investigate surveys the file on each doubt, for a tenth of the time at most.
func (s *Store) investigate() {
	ctx := context.Background()
	for rest := time.Duration(0); ; {
		select {
		case <-s.found.doubts:
		case <-s.closing:
			return
		}
		select {
		case <-time.After(rest):
		case <-s.closing:
			return
		}
		start := time.Now()
		_ = s.alone(ctx, func(ctx context.Context) error { // pinned acts on what it finds
			if s.rescue(ctx) {
				return nil
			}
			return s.pinned(ctx, func(v *survey) error { return v.all(ctx, nil) })
		})
		rest = time.Second + 9*time.Since(start)
	}
}

// condemn stops the store if err says that its file is damaged.
func (s *Store) condemn(err error) error {
	if diagnosis, ok := errors.AsType[*fileError](err); ok && s.found.condemned.Err() == nil {
		s.hub.Fail(diagnosis)
		s.found.condemn(diagnosis)
	}
	return err
}

// verdict returns the diagnosis of a file that is known to be bad, or nil.
func (f *findings) verdict() error {
	if f.condemned.Err() == nil {
		return nil
	}
	return context.Cause(f.condemned)
}
