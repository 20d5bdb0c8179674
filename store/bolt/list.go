package bolt

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/internal/record"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/internal/validate"
)

// One read transaction stops at the first of these bounds.
const (
	maxCopiedBytes = 512 << 10
	maxVisited     = 4096
)

// List implements store.Store.
func (s *Store) List(ctx context.Context, q store.Query) (store.Page, error) {
	if err := validate.Query(q); err != nil {
		return store.Page{}, err
	}
	records := q.Reuse[:0]
	copied, matching := 0, false
	page, err := s.walk(ctx, q, func(id []byte, view *record.View) (more bool, err error) {
		matching = true
		match := q.Match == nil || q.Match(record.Borrow(id), &view.Header)
		if matching = false; !match {
			return true, nil
		}
		if err := view.ParseBody(); err != nil {
			return true, err
		}
		key, n := store.Key{Collection: q.Collection, ID: string(id)}, len(records)
		if n < len(q.Reuse) {
			records = append(records, view.CopyOver(q.Reuse[n], key))
		} else {
			records = append(records, view.Copy(key))
		}
		copied += record.Footprint(records[n])
		return len(records) != q.Limit && copied < maxCopiedBytes, nil
	})
	if caught, ok := errors.AsType[*fileError](err); ok && matching {
		panic(caught.cause) // it was the caller's, and no reason to doubt the file
	}
	if err != nil {
		return store.Page{}, err
	}
	page.Records = records
	return page, nil
}

// Count implements store.Store.
func (s *Store) Count(ctx context.Context, q store.Query) (int, error) {
	if err := validate.Query(q); err != nil {
		return 0, err
	}
	for {
		n, err := s.count(ctx, q)
		// The latest snapshot can expire between two pages, but then there is another.
		if q.At != 0 || !errors.Is(err, store.ErrExpired) {
			return n, err
		}
	}
}

func (s *Store) count(ctx context.Context, q store.Query) (int, error) {
	n := 0
	for more := true; more; more = q.After != "" {
		page, err := s.walk(ctx, q, func([]byte, *record.View) (bool, error) { n++; return true, nil })
		if err != nil {
			return 0, err
		}
		q.At, q.After = page.Version, page.Next
	}
	return n, nil
}

// visitor is shown a record of which only the header has been parsed.
type visitor func(id []byte, view *record.View) (more bool, err error)

// walk visits the records of one page, and returns the page without them.
func (s *Store) walk(ctx context.Context, q store.Query, visit visitor) (page store.Page, err error) {
	if q.After != "" {
		s.residence.bound(s)
	}
	err = s.view(ctx, func(tx *bbolt.Tx, durable store.Version) error {
		snap, err := openSnapshot(tx, durable, q)
		if err != nil {
			return err
		}
		page.Version = snap.version
		var view record.View
		var last []byte // nil after a damaged header, whose ID is no safe place to resume from
		visited, more := 0, true
		for key, data := snap.next(); key != nil; key, data = snap.next() {
			if last != nil && (!more || visited >= maxVisited) {
				page.Next = string(last)
				break
			}
			visited, last = visited+1, nil
			err := view.ParseHeader(key, data)
			if err == nil {
				last = key[len(q.Collection)+1:]
				more, err = visit(last, &view)
			}
			if errors.Is(err, record.ErrDamaged) {
				page.Damaged = append(page.Damaged, record.ParseKey(key))
			} else if err != nil {
				return err
			}
		}
		return nil
	})
	if q.At == 0 { // an earlier snapshot may hold one that has been deleted since
		s.met(page.Damaged...)
	}
	return page, err
}

// snapshot reads a range as it was at a version: the current records, with the
// changes since then undone.
type snapshot struct {
	version store.Version
	prefix  []byte
	undo    []change // the first change of each key since version, in key order

	cursor    *bbolt.Cursor
	key, data []byte // under the cursor
}

func openSnapshot(tx *bbolt.Tx, durable store.Version, q store.Query) (*snapshot, error) {
	s := &snapshot{version: q.At, prefix: record.Key(store.Key{Collection: q.Collection, ID: q.Prefix})}
	if q.At == 0 {
		st, err := loadState(tx)
		if err != nil {
			return nil, err
		}
		s.version = min(durable, st.head())
	} else if _, err := reach(tx, durable, q.Collection, q.At); err != nil {
		return nil, err
	}

	start := s.prefix
	if q.After != "" && q.After >= q.Prefix {
		start = record.Key(store.Key{Collection: q.Collection, ID: q.After + "\x00"})
	}
	seen := map[string]bool{}
	for c, err := range changesAfter(tx, s.version) {
		switch {
		case err != nil && q.At == 0:
			return nil, damaged("its latest change is unreadable")
		case err != nil:
			return nil, err
		case bytes.HasPrefix(c.key, s.prefix) && bytes.Compare(c.key, start) >= 0 && !seen[string(c.key)]:
			seen[record.Borrow(c.key)] = true
			s.undo = append(s.undo, c)
		}
	}
	slices.SortFunc(s.undo, func(a, b change) int { return bytes.Compare(a.key, b.key) })

	s.cursor = recordsBucket.in(tx).Cursor()
	s.key, s.data = s.cursor.Seek(start)
	return s, nil
}

// next returns the next record, or a nil key at the end.
func (s *snapshot) next() (key, data []byte) {
	for {
		for s.key != nil && !bytes.HasPrefix(s.key, s.prefix) {
			if record.Intact(s.key, s.data) {
				s.key, s.data = nil, nil
			} else {
				s.advance() // a garbled key must not pass for the end of the range
			}
		}
		if len(s.undo) == 0 || s.key != nil && bytes.Compare(s.key, s.undo[0].key) < 0 {
			return s.advance()
		}
		c := s.undo[0]
		s.undo = s.undo[1:]
		if bytes.Equal(s.key, c.key) {
			s.advance()
		}
		if c.old != nil {
			return c.key, c.old
		}
	}
}

func (s *snapshot) advance() (key, data []byte) {
	if key, data = s.key, s.data; key != nil {
		s.key, s.data = s.cursor.Next()
	}
	return key, data
}
