package connlimit

import (
	"math/rand/v2"
	"net/http"
	"time"
)

const (
	// maxUnread is how many finished replies one address may leave waiting.
	maxUnread = 4096
	drainTime = 10 * time.Second
	// Of a user's replies only one in sampled is watched, since that costs a frame.
	sampled = 16
)

// Drain goes around the whole handler. On HTTP/2 a short reply is sent after its handler
// has returned, and so outside every limit: a client that grants no flow control could
// hold a goroutine on each stream of each connection, for ever. Drain sends the reply
// itself, and closes the connections of an address that leaves too many unread.
func Drain(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r)
		c, _ := r.Context().Value(connKey{}).(*conn)
		switch {
		case c == nil || r.ProtoMajor < 2:
		case !c.claimed.Load():
			c.drain(w, 1)
		case rand.N(sampled) == 0: //nolint:gosec // a client cannot see the generator's state
			c.drain(w, sampled)
		}
	})
}

func (c *conn) drain(w http.ResponseWriter, weight int64) {
	own, all := c.unread.Add(weight), c.source.unread.Add(weight)
	defer c.unread.Add(-weight)
	defer c.source.unread.Add(-weight)
	if all > maxUnread && own > weight { // a neighbour that reads its replies is spared
		c.evict()
		return
	}
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(drainTime)) // fails only where there is no connection
	_ = control.Flush()                                     // fails only when the client has gone
}

func (c *conn) evict() {
	c.limiter.mu.Lock()
	if c.place != nil {
		c.limiter.evicted++
		c.limiter.forget(c)
	}
	c.limiter.mu.Unlock()
	_ = c.Close() // fails only if it is closed already
}
