package connlimit

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
)

// unread is a reply that waits for as long as its connection lasts.
type unread struct {
	http.ResponseWriter
	on *conn
}

func (u unread) Flush() { <-u.on.closed }

func TestDrain_ClosesOnlyTheConnectionThatReadsNothing(t *testing.T) {
	for _, user := range []string{"", "ann"} {
		synctest.Test(t, func(t *testing.T) {
			l, h := New(-1, -1), Drain(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
			answer := func(c *conn, w http.ResponseWriter) {
				h.ServeHTTP(w, (&http.Request{ProtoMajor: 2}).WithContext(ConnContext(t.Context(), c)))
			}
			flooder, neighbour := connect(l, 1), connect(l, 1)
			if user != "" {
				flooder.claim(user)
			}
			sent := 0
			for ; isOpen(flooder) && sent < 2*maxUnread; sent++ {
				answer(neighbour, httptest.NewRecorder())
				go answer(flooder, unread{on: flooder})
				synctest.Wait()
			}
			if open, evicted := l.Counts(); open != 1 || evicted != 1 || sent < maxUnread/2 || neighbour.source.unread.Load() != 0 {
				t.Errorf("as %q, after %d replies: %d open and %d closed, want one of each", user, sent, open, evicted)
			}
			flooder.Close()
		})
	}
}
