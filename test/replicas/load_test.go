package replicas

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

const (
	clients   = 6
	registers = 4
	// pace leaves the machine room for etcd's heartbeats.
	pace = 20 * time.Millisecond
)

// load is clients who read and write a few objects, each time at any replica.
type load struct {
	t     *testing.T
	began time.Time
	stop  func()
	// spared is a replica that gets no new calls, which would all hang there.
	spared atomic.Pointer[replica]

	mu      sync.Mutex
	history []porcupine.Operation
	// acknowledged maps the resourceVersion of each write to its value.
	acknowledged map[string]string
	// served counts each replica's acknowledged writes.
	served map[string]int
}

func startLoad(t *testing.T, replicas []*replica) *load {
	l := &load{t: t, began: time.Now(), acknowledged: map[string]string{}, served: map[string]int{}}
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	for id := range clients {
		group.Go(func() { l.client(ctx, id, replicas) })
	}
	l.stop = func() {
		cancel()
		group.Wait()
	}
	t.Cleanup(l.stop)
	return l
}

func register(i int) string { return fmt.Sprint("register-", i) }

func (l *load) client(ctx context.Context, id int, replicas []*replica) {
	random := rand.New(rand.NewPCG(1, uint64(id)))
	last := map[string]string{}
	for n, tick := 0, time.Tick(pace); ctx.Err() == nil; n++ {
		<-tick
		if r := replicas[random.IntN(len(replicas))]; r != l.spared.Load() {
			key := register(random.IntN(registers))
			last[key] = l.send(r, call{key: key, verb: verb(random.IntN(3)), old: last[key], value: fmt.Sprint(id, "-", n)})
		}
	}
}

// send makes a call and records it. It returns the register's value, if it got one.
func (l *load) send(r *replica, c call) (value string) {
	from := time.Since(l.began)
	var reply wire.Reply
	switch c.verb {
	case read:
		reply = r.configMaps().Get(c.key)
	case write:
		reply = r.configMaps().Merge(c.key, fmt.Sprintf(`data: {v: %q}`, c.value))
	case swap:
		reply = r.configMaps().Patch(c.key, fmt.Sprintf(`{op: test, path: /data/v, value: %q}, {op: replace, path: /data/v, value: %q}`, c.old, c.value))
	}
	to := time.Since(l.began)
	a := answer{value: reply.String("data.v"), refused: c.verb == swap && reply.Code == http.StatusUnprocessableEntity}
	a.unknown = reply.Err != nil || reply.Code == http.StatusServiceUnavailable
	switch {
	case a.unknown && (c.verb == read || errors.Is(reply.Err, syscall.ECONNREFUSED)):
		return ""
	case !a.unknown && !a.refused && reply.Code != http.StatusOK:
		l.t.Error(reply.Check(http.StatusOK, ""))
		return ""
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.history = append(l.history, operation(c, a, from, to))
	if c.verb != read && !a.unknown && !a.refused {
		l.acknowledged[reply.String("metadata.resourceVersion")] = c.value
		l.served[r.address]++
	}
	return a.value
}

// goesOnAt waits until each of these replicas has acknowledged more writes.
func (l *load) goesOnAt(replicas ...*replica) {
	l.t.Helper()
	served := func(r *replica) int {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.served[r.address]
	}
	for _, r := range replicas {
		before := served(r)
		wire.Eventually(l.t, func() error { return wire.Holds(served(r) >= before+10, "%s acknowledges no writes", r.address) })
	}
}
