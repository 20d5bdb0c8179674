// Package lease tracks which servers are alive, and where they are. Peers keep their
// leases in a Store, in memory and on the monotonic clock, so renewing one writes
// nothing and setting the time changes nothing. Replicas keep theirs in a Shared.
package lease

import (
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"
)

// Lease is a server's claim to be alive.
type Lease struct {
	// Name identifies the server.
	Name string
	// Address is where clients reach it.
	Address netip.AddrPort
	// Version is the release that it runs.
	Version string
}

// TTL returns how long a lease lasts whose holder renews at the given interval:
// one interval and a half, so that a renewal may be a little late.
func TTL(interval time.Duration) time.Duration { return interval + interval/2 }

// Store holds leases until they run out. Its zero value is empty and ready, and
// it is safe for concurrent use.
type Store struct {
	// Changed, if set, is called when a lease begins, ends or is altered, and not on
	// a plain renewal. It must be quick, and must not use the Store.
	Changed func()

	mu   sync.Mutex
	held map[string]*entry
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

// Held reports whether the named lease is live.
func (s *Store) Held(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.held[name] != nil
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
	if s.Changed != nil {
		s.Changed()
	}
}
