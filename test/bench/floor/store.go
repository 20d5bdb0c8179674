package main

import (
	"bytes"
	"fmt"
	"sync/atomic"

	"go.etcd.io/bbolt"
)

const bucket = "objects"

// store has one writer, which commits whatever is queued.
type store struct {
	db       *bbolt.DB
	queue    chan write
	upcoming atomic.Pointer[events]
}

type write struct {
	key    string
	object []byte
	done   chan error
}

// events are those of one commit, in a list that every watcher follows. They are set once ready is closed.
type events struct {
	ready chan struct{}
	lines []byte
	next  *events
}

func open(path string) (*store, error) {
	db, err := bbolt.Open(path, 0o600, nil)
	if err != nil {
		return nil, err
	}
	s := &store{db: db, queue: make(chan write, 256)}
	s.upcoming.Store(&events{ready: make(chan struct{})})
	go s.run()
	return s, db.Update(func(tx *bbolt.Tx) error {
		_, err := tx.CreateBucketIfNotExists([]byte(bucket))
		return err
	})
}

func (s *store) put(key string, object []byte) error {
	done := make(chan error)
	s.queue <- write{key, object, done}
	return <-done
}

func (s *store) run() {
	for first := range s.queue {
		batch := []write{first}
		for len(s.queue) > 0 {
			batch = append(batch, <-s.queue)
		}
		err := s.db.Update(func(tx *bbolt.Tx) error {
			for _, w := range batch {
				if err := tx.Bucket([]byte(bucket)).Put([]byte(w.key), w.object); err != nil {
					return err
				}
			}
			return nil
		})
		if err == nil {
			s.publish(batch)
		}
		for _, w := range batch {
			w.done <- err
		}
	}
}

func (s *store) publish(batch []write) {
	next := &events{ready: make(chan struct{})}
	e := s.upcoming.Swap(next)
	e.next = next
	for _, w := range batch {
		e.lines = fmt.Appendf(e.lines, `{"type":"MODIFIED","object":%s}`+"\n", w.object)
	}
	close(e.ready)
}

func (s *store) get(key string) (object []byte) {
	s.view(func(b *bbolt.Bucket) { object = bytes.Clone(b.Get([]byte(key))) })
	return object
}

func (s *store) scan(prefix string, yield func(object []byte) bool) {
	s.view(func(b *bbolt.Bucket) {
		c, start := b.Cursor(), []byte(prefix)
		for key, object := c.Seek(start); bytes.HasPrefix(key, start) && yield(object); {
			key, object = c.Next()
		}
	})
}

func (s *store) view(read func(*bbolt.Bucket)) {
	_ = s.db.View(func(tx *bbolt.Tx) error { // it fails only once the file is closed, which it never is
		read(tx.Bucket([]byte(bucket)))
		return nil
	})
}
