package filters_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
)

func TestLimiter_KeepsReadsWritesAndStreamsApart(t *testing.T) {
	classes := map[string][][2]string{
		"read":         {{"GET", configMaps + "?"}, {"GET", configMaps + "/watchdog?watch=true"}, {"GET", "/healthzz?"}},
		"write":        {{"POST", configMaps + "?watch=true"}, {"DELETE", configMaps + "/logs?"}, {"POST", "/healthz?"}},
		"long-running": {{"GET", configMaps + "?watch=true"}, {"GET", "/api/v1/watch/secrets?"}},
	}
	eachProtocol(t, func(t *testing.T, p protocol) {
		for full, held := range classes {
			s := p.serve(t, filters.NewLimiter(filters.Limits{Reads: 1, Writes: 1, LongRunning: 1}).BySource(http.HandlerFunc(holder)))
			s.stream(held[0][0], held[0][1]+"&hold")
			for class, requests := range classes {
				for _, r := range requests {
					if got := s.send(r[0], r[1], nil, "X-Forwarded-For: 192.0.2.9"); class == full {
						got.has("Retry-After", "1").fails(429, "too many "+class+" requests")
					} else {
						got.is(200)
					}
				}
			}
			s.get("/readyz").is(200)
		}
	})
}

// crowd keeps requests in progress by sending each from within the one before.
type crowd struct {
	handler http.Handler
	inside  func()
}

func newCrowd(limits filters.Limits) *crowd {
	c, limiter := &crowd{}, filters.NewLimiter(limits)
	c.handler = limiter.BySource(filters.Authentication(tokenIsName)(limiter.ByUser(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { c.inside() }))))
	return c
}

type client struct{ user, source, path string }

// flood has each client in turn take all the slots that it can get, up to 1000.
func (c *crowd) flood(clients ...client) []int {
	got := make([]int, len(clients))
	var send func(int)
	send = func(i int) {
		if i == len(clients) {
			return
		}
		r := httptest.NewRequest(http.MethodGet, "/"+clients[i].path, nil)
		r.RemoteAddr = fmt.Sprintf("%s:%d", clients[i].source, 1024+got[i])
		r.Header.Set("Authorization", clients[i].user)
		c.inside = func() {
			if got[i]++; got[i] < 1000 {
				send(i)
			} else {
				send(i + 1)
			}
		}
		reply := httptest.NewRecorder()
		if c.handler.ServeHTTP(reply, r); reply.Code == http.StatusTooManyRequests {
			send(i + 1)
		}
	}
	send(0)
	return got
}

func TestLimiter_LeavesRoomForTheNextClient(t *testing.T) {
	const here, there = "192.0.2.1", "[2001:db8::1]"
	const leases = "apis/coordination.k8s.io/v1/namespaces/lab/leases"
	ann, bob := client{user: "ann", source: here}, client{user: "bob", source: here}
	reserved := func(r *http.Request) string {
		if r.URL.Path == "/callback" {
			return "plugins"
		}
		return ""
	}
	for name, tc := range map[string]struct {
		reads   int
		clients []client
		want    string
	}{
		"three quarters of what is free":   {0, []client{ann, bob, {user: "cy", source: here}}, "[300 75 19]"},
		"never more than the limit in all": {4, []client{ann, bob, {user: "cy", source: here}}, "[3 1 0]"},
		"a user gains nothing by moving":   {40, []client{ann, {user: "ann", source: there}}, "[30 0]"},
		"strangers go by their address":    {40, []client{{source: here}, {source: here}, {source: there}, ann}, "[30 0 7 2]"},
		"probes have their own slots":      {1, []client{ann, {source: here, path: "livez"}}, "[1 300]"},
		"so have renewals of a Lease":      {1, []client{ann, {user: "ann", source: here, path: leases + "/lead"}}, "[1 300]"},
		"but not lists of them":            {1, []client{ann, {user: "ann", source: here, path: leases}}, "[1 0]"},
		"so has a reserved pool":           {1, []client{{user: "ann", source: here, path: "callback"}, ann}, "[300 1]"},
		"a negative limit is none":         {-1, []client{ann, bob}, "[1000 1000]"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCrowd(filters.Limits{Reads: tc.reads, Pool: reserved})
			for _, round := range []string{"first", "once every slot is back"} {
				if got := fmt.Sprint(c.flood(tc.clients...)); got != tc.want {
					t.Errorf("%s: slots = %s, want %s", round, got, tc.want)
				}
			}
		})
	}
}

func TestLimiter_FreesTheSlotOfARequestThatFails(t *testing.T) {
	log, _ := newLog(0)
	s := serve(t, chain(t, filters.Config{Context: filters.ContextConfig{Log: log}, Limits: filters.Limits{Reads: 1}}, answer(func(r *http.Request) string {
		if request.From(r.Context()).Path == "/panic" {
			panic("bug")
		}
		return "ok"
	})))
	s.get("/panic", as("admin")).is(500)
	s.get("/", as("bad")).is(401)
	s.get("/", as("guest")).is(403)
	s.get("/", as("admin")).says("ok")
}
