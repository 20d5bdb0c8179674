package etcdtest

import (
	"net"
	"strings"
	"sync"
	"testing"
)

// Link is a TCP relay to a member, which a test can cut.
type Link struct {
	// URL takes the place of the member's.
	URL string

	mu      sync.Mutex
	changed *sync.Cond
	// cut holds back requests and replies, and deaf only replies.
	cut, deaf, closed bool
	conns             []net.Conn
}

// NewLink relays to m until the test ends.
func NewLink(t testing.TB, m *Member) *Link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := &Link{URL: "http://" + listener.Addr().String()}
	l.changed = sync.NewCond(&l.mu)
	var accepting, relays sync.WaitGroup
	accepting.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", strings.TrimPrefix(m.URL, "http://"))
			if err != nil {
				near.Close()
				continue
			}
			l.change(func() { l.conns = append(l.conns, near, far) })
			relays.Go(func() { l.relay(far, near, false) })
			relays.Go(func() { l.relay(near, far, true) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		accepting.Wait()
		l.change(func() { l.closed = true })
		l.Reset()
		relays.Wait()
	})
	return l
}

// Cut has the link go silent, as with a pulled cable: nothing is closed.
func (l *Link) Cut() { l.change(func() { l.cut = true }) }

// CutReplies lets requests through, but not their answers.
func (l *Link) CutReplies() { l.change(func() { l.deaf = true }) }

// Heal delivers what was held back, as TCP would, and all that follows.
func (l *Link) Heal() { l.change(func() { l.cut, l.deaf = false, false }) }

// Reset closes the connections so far, and loses what they have held back.
func (l *Link) Reset() {
	l.change(func() {
		for _, conn := range l.conns {
			conn.Close()
		}
		l.conns = nil
	})
}

func (l *Link) change(apply func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	apply()
	l.changed.Broadcast()
}

func (l *Link) relay(to, from net.Conn, replies bool) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		l.mu.Lock()
		for !l.closed && (l.cut || l.deaf && replies) {
			l.changed.Wait()
		}
		l.mu.Unlock()
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}
