// Package work is the keyed work queue behind every controller. A key names
// something to look at, so adding it again before it is handled adds no work.
package work

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime/debug"
	"sync"
	"time"
)

// A key's retries start quickly, and slow down to a pace that an idle device can bear.
const (
	firstRetry = 25 * time.Millisecond
	lastRetry  = 5 * time.Minute
)

// Config describes a Queue.
type Config[K comparable] struct {
	// Name identifies the queue in the log.
	Name string
	// Workers bounds the calls of Handle that run at once. The default is one.
	Workers int
	// Log, if set, is told when a key fails, but not when it fails the same way again.
	Log *slog.Logger
	// Handle does the work for one key. It never runs twice at once for a key.
	// If it fails or panics, it is called again, with backoff.
	Handle func(context.Context, K) error
}

// Queue hands keys to Handle in the order of their arrival. While it has none,
// it holds no goroutine but Run's, and no timer. It is safe for concurrent use.
type Queue[K comparable] struct {
	cfg     Config[K]
	workers sync.WaitGroup

	mu      sync.Mutex
	ctx     context.Context // Run's, and nil outside it
	items   map[K]*item
	ready   []K
	running int
}

// item is a key that is due, being handled, or waiting for its timer.
type item struct {
	due, active bool
	timer       *time.Timer
	at          time.Time // when the timer fires
	backoff     time.Duration
	failure     string
}

// New returns a queue. It collects keys at once, and handles them under Run.
func New[K comparable](cfg Config[K]) *Queue[K] {
	cfg.Workers = max(cfg.Workers, 1)
	cfg.Log = cmp.Or(cfg.Log, slog.New(slog.DiscardHandler))
	return &Queue[K]{cfg: cfg, items: map[K]*item{}}
}

// Add has key handled soon, and again if it is being handled now. That takes the
// place of a pending AddAfter or retry.
func (q *Queue[K]) Add(key K) { q.AddAfter(key, 0) }

// AddAfter has key handled after d, unless it is to be handled before then.
func (q *Queue[K]) AddAfter(key K, d time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.items[key] == nil {
		q.items[key] = &item{}
	}
	q.schedule(key, q.items[key], d)
}

// Run handles keys until ctx ends, and returns nil once the calls in progress
// have returned. Keys that are left are due when it is called again.
func (q *Queue[K]) Run(ctx context.Context) error {
	q.mu.Lock()
	q.ctx = ctx
	for range min(len(q.ready), q.cfg.Workers) {
		q.hire()
	}
	q.mu.Unlock()

	<-ctx.Done()
	q.mu.Lock()   // whoever saw ctx alive has hired by now
	q.mu.Unlock() //nolint:staticcheck // see above
	q.workers.Wait()

	q.mu.Lock()
	defer q.mu.Unlock()
	q.ctx = nil
	for key, it := range q.items {
		q.schedule(key, it, 0)
	}
	return nil
}

func (q *Queue[K]) stopped() bool { return q.ctx != nil && q.ctx.Err() != nil }

func (q *Queue[K]) schedule(key K, it *item, d time.Duration) {
	switch at := time.Now().Add(d); {
	case it.due:
	case d <= 0:
		it.stopTimer()
		it.due = true
		if !it.active {
			q.ready = append(q.ready, key)
			q.hire()
		}
	case it.timer == nil || at.Before(it.at):
		it.stopTimer()
		var timer *time.Timer
		timer = time.AfterFunc(d, func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			if it.timer == timer { // else it was stopped too late
				q.schedule(key, it, 0)
			}
		})
		it.timer, it.at = timer, at
	}
}

func (it *item) stopTimer() {
	if it.timer != nil {
		it.timer.Stop()
		it.timer = nil
	}
}

func (q *Queue[K]) hire() {
	if q.ctx != nil && !q.stopped() && q.running < q.cfg.Workers {
		q.running++
		q.workers.Go(q.work)
	}
}

func (q *Queue[K]) work() {
	for key, ok := q.take(); ok; key, ok = q.take() {
		err := q.handle(key)
		if q.finish(key, err) {
			q.cfg.Log.Warn("work failed, and will be retried", "queue", q.cfg.Name, "key", key, "error", err)
		}
	}
}

// take returns the next key. If there is none, the worker must end.
func (q *Queue[K]) take() (key K, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.ready) == 0 || q.stopped() {
		q.running--
		if len(q.items) == 0 {
			q.ready, q.items = nil, map[K]*item{} // a map never shrinks, and a burst may have grown it
		}
		return key, false
	}
	key, q.ready = q.ready[0], q.ready[1:]
	q.items[key].due, q.items[key].active = false, true
	return key, true
}

func (q *Queue[K]) handle(key K) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
			q.cfg.Log.Error("work panicked", "queue", q.cfg.Name, "key", key, "stack", string(debug.Stack()))
		}
	}()
	return q.cfg.Handle(q.ctx, key)
}

// finish settles what comes next for key, and reports whether err is news.
func (q *Queue[K]) finish(key K, err error) (news bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	it := q.items[key]
	it.active = false
	if err == nil {
		it.backoff, it.failure = 0, ""
	} else {
		news = err.Error() != it.failure && !q.stopped()
		it.backoff, it.failure = min(max(2*it.backoff, firstRetry), lastRetry), err.Error()
		// The jitter spreads out keys that failed together.
		q.schedule(key, it, it.backoff+rand.N(it.backoff/10))
	}
	switch {
	case it.due:
		q.ready = append(q.ready, key)
	case it.timer == nil:
		delete(q.items, key)
	}
	return news
}
