// Package connlimit bounds a server's connections, and the processor time that one
// address can spend on handshakes.
//
// Turning newcomers away at a limit would let whoever came first lock all others out.
// So a newcomer always gets in, and whoever holds the most loses a connection.
package connlimit

import (
	"container/list"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
)

// strangersShare is the fraction of a limit, one in this many, that is kept for
// connections on which nobody has signed in yet. Beyond it they displace only each other.
const strangersShare = 8

// Limiter counts the connections of its listeners. Their http.Server needs ConnContext
// and ConnState, and its handler Claim and Drain.
type Limiter struct {
	total, perSource int

	mu      sync.Mutex
	open    int
	evicted uint64
	sources map[netip.Addr]*source
}

// source is an address that has connections.
type source struct {
	addr netip.Addr
	open int
	// held lists them by user, the oldest first. Strangers have the name "".
	held map[string]*list.List
	// turn is held by the one connection whose handshake is being computed.
	turn chan struct{}
	// unread counts the replies that Drain waits for.
	unread atomic.Int64
}

// New returns a Limiter. A negative limit is none.
func New(total, perSource int) *Limiter {
	return &Limiter{total: total, perSource: perSource, sources: map[netip.Addr]*source{}}
}

// Counts returns how many connections are open, and how many were closed to make room.
func (l *Limiter) Counts() (open int, evicted uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.open, l.evicted
}

// CloseAll closes every connection, with no word to its client, and returns how many.
func (l *Limiter) CloseAll() int {
	var all []*conn
	l.mu.Lock()
	for _, s := range l.sources {
		for _, held := range s.held {
			for place := held.Front(); place != nil; place = place.Next() {
				all = append(all, place.Value.(*conn)) //nolint:forcetypeassert // enlist puts in nothing else
			}
		}
	}
	l.mu.Unlock()
	for _, c := range all {
		_ = c.Close() // fails only if it has just closed by itself
	}
	return len(all)
}

// Listener returns inner, within the limits.
func (l *Limiter) Listener(inner net.Listener) net.Listener { return listener{inner, l} }

type listener struct {
	net.Listener
	limiter *Limiter
}

func (l listener) Accept() (net.Conn, error) {
	inner, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: inner, limiter: l.limiter, closed: make(chan struct{})}
	if victim := l.limiter.admit(c); victim != nil {
		_ = victim.Close() // fails only if it has just closed by itself
	}
	return c, nil
}

// admit counts c, and returns the connection that must go for it, if any.
func (l *Limiter) admit(c *conn) (victim *conn) {
	var addr netip.Addr // all of a listener that is not for TCP are one source
	if tcp, ok := c.RemoteAddr().(*net.TCPAddr); ok {
		addr = tcp.AddrPort().Addr().Unmap()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	from := l.sources[addr]
	if from == nil {
		from = &source{addr: addr, held: map[string]*list.List{}, turn: make(chan struct{}, 1)}
	}
	if l.perSource > 0 && from.open >= l.perSource {
		victim = choose(map[netip.Addr]*source{addr: from}, l.perSource)
	} else if l.total > 0 && l.open >= l.total {
		victim = choose(l.sources, l.total)
	}
	if victim != nil {
		l.evicted++
		l.forget(victim)
	}
	c.source, l.sources[addr] = from, from
	l.open++
	from.open++
	c.enlist("")
	return victim
}

// choose picks a stranger's oldest connection, which has had the most time to sign in,
// or a user's newest, which the least depends on.
func choose(among map[netip.Addr]*source, limit int) *conn {
	var strangers int
	var mostOfStranger, mostOfUser *list.List
	for _, s := range among {
		for user, held := range s.held {
			most := &mostOfUser
			if user == "" {
				most = &mostOfStranger
				strangers += held.Len()
			}
			if *most == nil || held.Len() > (*most).Len() {
				*most = held
			}
		}
	}
	if mostOfUser == nil || strangers >= max(limit/strangersShare, 1) {
		return mostOfStranger.Front().Value.(*conn) //nolint:forcetypeassert // enlist puts in nothing else
	}
	return mostOfUser.Back().Value.(*conn) //nolint:forcetypeassert // as above
}

// forget, enlist and delist need the lock.
func (l *Limiter) forget(c *conn) {
	if c.place == nil {
		return
	}
	c.delist()
	l.open--
	if c.source.open--; c.source.open == 0 {
		delete(l.sources, c.source.addr)
	}
}

func (c *conn) enlist(user string) {
	if c.source.held[user] == nil {
		c.source.held[user] = list.New()
	}
	c.user, c.place = user, c.source.held[user].PushBack(c)
}

func (c *conn) delist() {
	held := c.source.held[c.user]
	if held.Remove(c.place); held.Len() == 0 {
		delete(c.source.held, c.user)
	}
	c.place = nil
}
