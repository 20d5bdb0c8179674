package filters

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/routine"
)

// Limits says how many requests may be in progress at once. Zero means the
// default, and a negative number no limit.
type Limits struct {
	// Reads is 400 by default, Writes 200, and LongRunning 10,000.
	Reads, Writes, LongRunning int
	// Pool names the pool of a request that must not compete with ordinary ones,
	// and returns "" for those. Each pool has three budgets of the default sizes
	// to itself. Health checks and renewals of Leases each have one without
	// asking. It is called both before and after authentication, and must not
	// believe what a client says.
	Pool func(*http.Request) string
}

// class is the kind of budget that a request draws on.
type class uint8

const (
	read class = iota
	write
	longRunning
)

func (c class) String() string { return [...]string{"read", "write", "long-running"}[c] }

func (c class) defaultSize() int { return [...]int{400, 200, 10_000}[c] }

func classOf(info *request.Info) class {
	switch {
	case info.LongRunning:
		return longRunning
	case info.Verb == "get", info.Verb == "list", info.Verb == "options":
		return read
	}
	return write
}

// budget names a number of slots.
type budget struct {
	pool           string
	probe, renewal bool
	class          class
}

// slot is one client's place in a budget. A client is a user or a source address.
type slot struct {
	budget
	user, source string
}

// Limiter is the max-in-flight filter. It answers 429 at once when a request
// finds no slot; it never queues. NewLimiter makes one.
//
// A client gets at most three quarters of the slots that others leave free, so
// one that floods the server leaves room for the next. That rule needs the count
// of free slots, which is why a Limiter holds no semaphore.
type Limiter struct {
	sizes [3]int
	pool  func(*http.Request) string

	mu   sync.Mutex
	used map[budget]int
	held map[slot]int
}

// NewLimiter returns a Limiter with every slot free.
func NewLimiter(limits Limits) *Limiter {
	return &Limiter{
		sizes: [...]int{read: limits.Reads, write: limits.Writes, longRunning: limits.LongRunning},
		pool:  limits.Pool,
		used:  map[budget]int{},
		held:  map[slot]int{},
	}
}

// ticket is a request's hold on a slot. Its key in a context is its Limiter.
type ticket struct {
	slot  slot
	valid bool
}

// BySource is the filter that gives a request a slot in the name of its source
// address. No header can change that address.
func (l *Limiter) BySource(next http.Handler) http.Handler {
	return withInfo(func(w http.ResponseWriter, r *http.Request, info *request.Info) {
		// A ticket in the context would be that of a request which made this one in process.
		l.serve(w, r, next, nil, slot{budget: l.budgetOf(r, info), source: source(r)})
	})
}

// ByUser is the filter that follows authentication. It trades the slot from
// BySource, if there is one, for a slot in the user's name, so that users who
// share an address do not share a fate. Anonymous callers go by their address.
func (l *Limiter) ByUser(next http.Handler) http.Handler {
	return withInfo(func(w http.ResponseWriter, r *http.Request, info *request.Info) {
		want := slot{budget: l.budgetOf(r, info), user: request.Anonymous}
		if info.User == nil || info.User.Name == request.Anonymous {
			want.source = source(r)
		} else {
			want.user = info.User.Name
		}
		t, _ := r.Context().Value(l).(*ticket)
		l.serve(w, r, next, t, want)
	})
}

// serve calls next if t, or else a new ticket, can have the slot want.
func (l *Limiter) serve(w http.ResponseWriter, r *http.Request, next http.Handler, t *ticket, want slot) {
	if t == nil {
		t = &ticket{}
		r = r.WithContext(context.WithValue(r.Context(), l, t))
		defer l.release(t)
	}
	if !l.trade(t, want) {
		request.Fail(w, apierrors.NewTooManyRequests(fmt.Sprintf("too many %s requests are in progress; try again later", want.class), 1))
		return
	}
	next.ServeHTTP(w, r)
}

func (l *Limiter) budgetOf(r *http.Request, info *request.Info) budget {
	b := budget{class: classOf(info), probe: routine.Probe(info), renewal: routine.Renewal(info)}
	if l.pool != nil {
		b.pool = l.pool(r)
	}
	return b
}

// trade gives up t's slot, and takes want if there is room for it.
func (l *Limiter) trade(t *ticket, want slot) bool {
	size := want.class.defaultSize()
	if want.pool == "" && !want.probe && !want.renewal {
		size = cmp.Or(l.sizes[want.class], size)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.drop(t)
	if left := size - l.used[want.budget] - 1; size > 0 && (l.held[want]+2)/3 > left {
		return false
	}
	l.used[want.budget]++
	l.held[want]++
	*t = ticket{slot: want, valid: true}
	return true
}

func (l *Limiter) release(t *ticket) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.drop(t)
}

func (l *Limiter) drop(t *ticket) {
	if t.valid {
		decrement(l.used, t.slot.budget)
		decrement(l.held, t.slot)
		t.valid = false
	}
}

// decrement forgets a key at zero, so that past clients cost no memory.
func decrement[K comparable](counts map[K]int, key K) {
	if n := counts[key]; n > 1 {
		counts[key] = n - 1
	} else {
		delete(counts, key)
	}
}

// source returns the client's address without its port.
func source(r *http.Request) string {
	if colon := strings.LastIndexByte(r.RemoteAddr, ':'); colon >= 0 {
		return r.RemoteAddr[:colon]
	}
	return r.RemoteAddr
}
