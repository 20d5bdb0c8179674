package replicas

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/test/internal/linear"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

const (
	clients   = 6
	registers = 4
	initial   = "0"
	// pace leaves the machine room for etcd's heartbeats.
	pace = 20 * time.Millisecond
)

// load is clients who read and write a few objects, each time at any replica.
type load struct {
	t       *testing.T
	history *linear.History
	stop    func()
	// spared is a replica that gets no new calls, which would all hang there.
	spared atomic.Pointer[replica]

	mu sync.Mutex
	// served counts each replica's acknowledged writes.
	served map[string]int
}

func startLoad(t *testing.T, replicas []*replica) *load {
	values := map[string]string{}
	for i := range registers {
		values[register(i)] = initial
	}
	l := &load{t: t, history: linear.NewHistory(values), served: map[string]int{}}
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
			last[key] = l.send(r, linear.RandomCall(random, key, last[key], fmt.Sprint(id, "-", n)))
		}
	}
}

// send makes a call and records it. It returns the register's value, if it got one.
func (l *load) send(r *replica, c linear.Call) string {
	outcome, err := l.history.Send(r.configMaps(), c)
	if err != nil {
		l.t.Error(err)
	}
	if outcome.Wrote {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.served[r.address]++
	}
	return outcome.Value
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
