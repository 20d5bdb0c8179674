// Package lease tracks which servers are alive, where they are, and which store
// they serve. Leases live in memory and run on the monotonic clock, so renewing
// one writes nothing and setting the time changes nothing.
package lease

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"
)

// Lease is a server's claim to be alive.
type Lease struct {
	// Name identifies the server.
	Name string
	// Address is where clients reach it.
	Address netip.AddrPort
	// Store identifies its data. Servers with the same Store are interchangeable.
	Store string
	// Version is the release that it runs.
	Version string
}

// TTL returns how long a lease lasts whose holder renews at the given interval:
// one interval and a half, so that a renewal may be a little late.
func TTL(interval time.Duration) time.Duration { return interval + interval/2 }

// Store holds leases until they run out. Its zero value is empty and ready, and
// it is safe for concurrent use.
type Store struct {
	mu      sync.Mutex
	held    map[string]*entry
	changed chan struct{}
}

type entry struct {
	Lease
	expiry *time.Timer
}

// Renew takes or extends a lease, for a holder that renews at the given interval.
func (s *Store) Renew(l Lease, interval time.Duration) error {
	ttl := TTL(interval)
	switch {
	case l.Name == "":
		return errors.New("renew lease: it has no name")
	case !l.Address.IsValid() || l.Address.Addr().IsUnspecified() || l.Address.Port() == 0:
		return fmt.Errorf("renew lease %q: clients cannot connect to %s; give an IP address and a port", l.Name, l.Address)
	case ttl <= 0:
		return fmt.Errorf("renew lease %q: interval %s is out of range", l.Name, interval)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.held[l.Name]
	if old != nil {
		old.expiry.Stop()
	}
	if old == nil || old.Lease != l {
		s.notify()
	}
	if s.held == nil {
		s.held = map[string]*entry{}
	}
	e := &entry{Lease: l}
	e.expiry = time.AfterFunc(ttl, func() { s.expire(e) })
	s.held[l.Name] = e
	return nil
}

// Release ends a lease at once, if it is held.
func (s *Store) Release(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.held[name]; e != nil {
		s.remove(e)
	}
}

// List returns the live leases, in name order.
func (s *Store) List() []Lease {
	s.mu.Lock()
	defer s.mu.Unlock()
	leases := make([]Lease, 0, len(s.held))
	for _, e := range s.held {
		leases = append(leases, e.Lease)
	}
	slices.SortFunc(leases, func(a, b Lease) int { return strings.Compare(a.Name, b.Name) })
	return leases
}

// Changed returns a channel that is closed when List's answer next changes, which
// it does not on a plain renewal. Call it before List, so as to miss nothing.
func (s *Store) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.changed
}

func (s *Store) expire(e *entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held[e.Name] == e { // or else a renewal overtook the timer
		s.remove(e)
	}
}

func (s *Store) remove(e *entry) {
	e.expiry.Stop()
	delete(s.held, e.Name)
	s.notify()
}

func (s *Store) notify() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}
