package etcd

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/etcd/internal/cluster"
)

// syncs gathers the callers of Version who arrive during one read, for the next.
type syncs struct {
	mu     sync.Mutex
	next   *round
	wanted chan struct{} // holds a token while next is set
}

type round struct {
	version store.Version
	err     error
	done    chan struct{}
}

func (s *syncs) join() *round {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = &round{done: make(chan struct{})}
		s.wanted <- struct{}{}
	}
	return s.next
}

func (s *syncs) take() *round {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.next
	s.next = nil
	return r
}

// Version implements store.Store. It returns the end of the latest transaction, by any
// process, once this one's watchers can see every change up to it. Concurrent callers
// share a read, but never one that began before their call.
func (s *Store) Version(ctx context.Context) (store.Version, error) {
	if err := s.usable(ctx); err != nil {
		return 0, err
	}
	r := s.syncs.join()
	select {
	case <-r.done:
		return r.version, r.err
	case <-ctx.Done():
		return 0, ctx.Err()
	case <-s.life.Done():
		return 0, context.Cause(s.life)
	case <-time.After(cluster.Timeout + time.Second): // behind a read that hangs
		return 0, fmt.Errorf("%w: etcd does not answer", store.ErrUnavailable)
	}
}

func (s *Store) serveSyncs(ctx context.Context) {
	for {
		select {
		case <-s.syncs.wanted:
			r := s.syncs.take()
			r.version, r.err = s.catchUp(ctx)
			close(r.done)
		case <-ctx.Done():
			return
		}
	}
}

func (s *Store) catchUp(ctx context.Context) (store.Version, error) {
	now, err := s.read(ctx)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, cluster.Timeout)
	defer cancel()
	switch err := s.hub.Await(ctx, s.end(now.head)); {
	case errors.Is(err, context.DeadlineExceeded):
		return 0, fmt.Errorf("%w: this server's watch lags behind etcd", store.ErrUnavailable)
	case err != nil:
		return 0, s.explain(err)
	}
	return s.end(now.head), nil
}
