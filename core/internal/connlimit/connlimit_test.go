package connlimit

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
)

// socket is a connection whose client always has more to say.
type socket struct {
	net.Conn
	host   byte
	closed bool
}

func (s *socket) Accept() (net.Conn, error) { return s, nil }
func (s *socket) Addr() net.Addr            { return nil }
func (s *socket) RemoteAddr() net.Addr      { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, s.host)} }
func (*socket) Read(p []byte) (int, error)  { return len(p), nil }
func (*socket) Write(p []byte) (int, error) { return len(p), nil }

func (s *socket) Close() error {
	s.closed = true
	return nil
}

func connect(l *Limiter, host byte) *conn {
	c, _ := l.Listener(&socket{host: host}).Accept()
	return counted(c)
}

// wave is connections from one host, on which a user signs in unless that is empty.
type wave struct {
	host  byte
	user  string
	count int
}

func arrive(l *Limiter, waves []wave) [][]*conn {
	made := make([][]*conn, len(waves))
	for i, w := range waves {
		for range w.count {
			c := connect(l, w.host)
			if made[i] = append(made[i], c); w.user != "" {
				c.claim(w.user)
			}
		}
	}
	return made
}

// closeAll returns how many were still open: of each wave, and in all.
func closeAll(made [][]*conn) (open []int, sum int) {
	open = make([]int, len(made))
	for i, conns := range made {
		for _, c := range conns {
			if isOpen(c) {
				open[i]++
				sum++
			}
			c.Close()
		}
	}
	return open, sum
}

func isOpen(c *conn) bool {
	s, ok := c.Conn.(*socket)
	return ok && !s.closed
}

func TestLimiter_TakesFromWhoeverHoldsTheMost(t *testing.T) {
	for name, tc := range map[string]struct {
		total, perSource int
		waves            []wave
		want             string
	}{
		"a source displaces only itself":       {32, 16, []wave{{1, "", 2}, {2, "", 99}, {3, "ann", 3}}, "[2 16 3]"},
		"many sources displace the largest":    {32, 16, []wave{{1, "", 1}, {2, "ann", 9}, {3, "", 99}, {4, "", 99}, {5, "bob", 1}}, "[1 9 * * 1]"},
		"strangers leave a user most":          {32, 16, []wave{{1, "ann", 14}, {1, "", 99}}, "[14 2]"},
		"a user cannot lock an address":        {32, 16, []wave{{1, "bob", 2}, {1, "ann", 99}, {1, "cy", 1}}, "[2 13 1]"},
		"nor can strangers":                    {32, 16, []wave{{1, "", 99}, {1, "ann", 3}, {1, "", 99}}, "[0 3 13]"},
		"nor can a user with many lock it all": {32, 16, []wave{{1, "ann", 99}, {2, "ann", 99}, {3, "bob", 2}}, "[15 15 2]"},
		"the smallest limit":                   {1, 1, []wave{{1, "ann", 2}, {2, "", 2}}, "[0 1]"},
		"a negative limit is none":             {-1, -1, []wave{{1, "", 99}}, "[99]"},
	} {
		t.Run(name, func(t *testing.T) {
			l := New(tc.total, tc.perSource)
			made := arrive(l, tc.waves)
			counted, _ := l.Counts()
			open, sum := closeAll(made)
			got := strings.Fields(fmt.Sprint(open))
			for i, want := range strings.Fields(tc.want) {
				if want != "*" && got[i] != want {
					t.Fatalf("open = %v, want %s", open, tc.want)
				}
			}
			if sum != counted || tc.total > 0 && sum > tc.total || l.open != 0 || len(l.sources) != 0 {
				t.Errorf("%d were open and %d counted; %d of %d sources are left", sum, counted, l.open, len(l.sources))
			}
		})
	}
}

func TestConn_TakesTurnsWithItsSourceUntilItsFirstRequest(t *testing.T) {
	for name, pause := range map[string]func(*conn){
		"write":         func(c *conn) { _, _ = c.Write(nil) },
		"close":         func(c *conn) { c.Close() },
		"first request": func(c *conn) { ConnState(c, http.StateActive) },
	} {
		synctest.Test(t, func(t *testing.T) {
			l := New(-1, -1)
			read := func(c *conn) <-chan error {
				done := make(chan error, 1)
				go func() {
					_, err := c.Read(make([]byte, 1))
					done <- err
				}()
				synctest.Wait()
				return done
			}
			busy, established, evicted := connect(l, 1), connect(l, 1), connect(l, 1)
			ConnState(established, http.StateActive)
			if err := errors.Join(<-read(busy), <-read(established), <-read(connect(l, 2))); err != nil {
				t.Fatal(err)
			}
			cut, next := read(evicted), read(connect(l, 1))
			if evicted.Close(); <-cut == nil || len(next) > 0 {
				t.Errorf("%s: two handshakes of one source ran at once", name)
			}
			pause(busy)
			if err := <-next; err != nil {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
}
