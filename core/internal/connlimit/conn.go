package connlimit

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/outrigger-project/outrigger/filters/request"
)

// conn is a counted connection. Until its first request, it holds its source's turn
// from each Read to its next call: that is, while the server computes, and never while
// it waits for the client. So one address keeps at most one core busy with handshakes.
type conn struct {
	net.Conn
	limiter *Limiter
	source  *source
	// The limiter's lock guards these two. place is nil once it is no longer counted.
	user  string
	place *list.Element

	claimed, established, hasTurn atomic.Bool
	closed                        chan struct{}
	unread                        atomic.Int64
	closeOnce                     sync.Once
}

func (c *conn) Read(p []byte) (int, error) {
	c.yield()
	n, err := c.Conn.Read(p)
	if n == 0 || c.established.Load() {
		return n, err
	}
	select {
	case c.source.turn <- struct{}{}:
		c.hasTurn.Store(true)
	case <-c.closed:
	}
	select {
	case <-c.closed: // Close may have come too early to give the turn back
		c.yield()
		return 0, net.ErrClosed
	default:
		return n, err
	}
}

func (c *conn) Write(p []byte) (int, error) {
	c.yield()
	return c.Conn.Write(p)
}

func (c *conn) Close() error {
	c.closeOnce.Do(func() {
		close(c.closed)
		c.limiter.mu.Lock()
		defer c.limiter.mu.Unlock()
		c.limiter.forget(c)
	})
	c.yield()
	return c.Conn.Close()
}

func (c *conn) yield() {
	if c.hasTurn.Load() && c.hasTurn.Swap(false) {
		<-c.source.turn
	}
}

func (c *conn) claim(user string) {
	if c.claimed.Load() || c.claimed.Swap(true) {
		return
	}
	c.limiter.mu.Lock()
	defer c.limiter.mu.Unlock()
	if c.place != nil {
		c.delist()
		c.enlist(user)
	}
}

func counted(outer net.Conn) *conn {
	if secured, ok := outer.(*tls.Conn); ok {
		outer = secured.NetConn()
	}
	c, _ := outer.(*conn)
	return c
}

type connKey struct{}

// ConnContext is for http.Server.
func ConnContext(ctx context.Context, outer net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, counted(outer))
}

// ConnState is for http.Server.
func ConnState(outer net.Conn, state http.ConnState) {
	if c := counted(outer); c != nil && state == http.StateActive {
		c.established.Store(true)
		c.yield()
	}
}

// Claim is the filter that counts a connection as its first user's. It follows
// authentication.
func Claim(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c, _ := r.Context().Value(connKey{}).(*conn); c != nil {
			info := request.From(r.Context())
			if info.Impersonator != nil {
				c.claim(info.Impersonator.Name)
			} else if info.User.Name != request.Anonymous {
				c.claim(info.User.Name)
			}
		}
		next.ServeHTTP(w, r)
	})
}
