package main

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/outrigger-project/outrigger/test/bench/internal/client"
	"github.com/outrigger-project/outrigger/test/bench/internal/server"
	"github.com/outrigger-project/outrigger/test/bench/internal/work"
)

// A figure is a piece of work that fills one or more rows.
type figure struct {
	name    string
	needs   stage
	measure func(*trial, context.Context) error
	// unprofiled means that no one process is there throughout.
	unprofiled bool
	// shared means that it only waits, so all servers can do it at once. Each is started anew for it.
	shared bool
}

// figures returns them in the order of the run.
func figures() []figure {
	return []figure{
		{name: "size", measure: (*trial).size, unprofiled: true},
		{name: "start", measure: (*trial).start, unprofiled: true},
		{name: "idle", needs: defined, measure: (*trial).rest, shared: true},
		{name: "create", needs: defined, measure: (*trial).create},
		{name: "get", needs: filled, measure: (*trial).get},
		{name: "list", needs: filled, measure: (*trial).list},
		{name: "label", needs: filled, measure: (*trial).label},
		{name: "apply", needs: filled, measure: (*trial).apply},
		{name: "watch", needs: filled, measure: (*trial).watch},
		{name: "latency", needs: filled, measure: (*trial).latency},
		{name: "wear", needs: churned, measure: (*trial).wear},
		{name: "peak", needs: filled, measure: (*trial).peak},
		{name: "restart", needs: filled, measure: (*trial).restart, unprofiled: true},
	}
}

func (t *trial) size(context.Context) error {
	var total int64
	for _, program := range t.recipe.Programs {
		info, err := os.Stat(program)
		if err != nil {
			return err
		}
		total += info.Size()
	}
	t.results[binarySize] = result{value: float64(total)}
	return nil
}

func (t *trial) start(ctx context.Context) error {
	times := make([]time.Duration, t.starts)
	for i := range times {
		s, err := server.New(t.recipe, t.Dir)
		if err != nil {
			return err
		}
		times[i], err = s.Start(ctx, server.Admin, "/readyz")
		if s.Remove(); err != nil {
			return err
		}
	}
	t.results[firstStart] = median(times)
	return nil
}

// restart also reads back what the crashed server had acknowledged.
func (t *trial) restart(ctx context.Context) (err error) {
	times := make([]time.Duration, t.starts)
	for i := range times {
		t.server.Kill()
		if times[i], err = t.server.Start(ctx, server.User, work.First()); err != nil {
			return err
		}
	}
	t.results[restart] = median(times)
	if t.widgets.Client, err = t.server.Dial(ctx, server.User); err != nil {
		return err
	}
	// kube-apiserver refuses lists while it fills its cache.
	if err := client.Await(ctx, func() error { _, err := t.widgets.Client.Get(ctx, work.Path+"?labelSelector=a%3Db"); return err }); err != nil {
		return err
	}
	return t.widgets.ListAll(ctx)
}

func (t *trial) rest(ctx context.Context) error {
	if err := client.Sleep(ctx, t.settle); err != nil {
		return err
	}
	processes := t.server.Processes()
	spent, err := processes.Spend(func() error {
		return t.written(idleWrites, t.idle.Hours()/24, func() error { return client.Sleep(ctx, t.idle) })
	})
	if err != nil {
		return err
	}
	memory, err := processes.Memory()
	t.results[idleTime] = result{value: spent.Seconds() / t.idle.Seconds()}
	t.results[idleMemory] = result{value: float64(memory.Resident), anonymous: float64(memory.Anonymous)}
	return err
}

func (t *trial) peak(context.Context) error {
	memory, err := t.server.Processes().Memory()
	t.results[peakMemory] = result{value: float64(memory.Peak), anonymous: float64(t.peakAnonymous())}
	return err
}

func (t *trial) create(ctx context.Context) error {
	return t.spent(createTime, t.objects, func() error { return t.fill(ctx) })
}

func (t *trial) apply(ctx context.Context) error {
	return t.spent(applyTime, t.objects, func() error { return t.churn(ctx) })
}

func (t *trial) get(ctx context.Context) error {
	return t.spent(getTime, t.gets, func() error { return t.widgets.Get(ctx, t.gets) })
}

func (t *trial) list(ctx context.Context) error {
	return t.spent(listTime, t.lists, func() error {
		return client.Each(ctx, 1, t.lists, func(ctx context.Context, _ int) error { return t.widgets.ListAll(ctx) })
	})
}

func (t *trial) label(ctx context.Context) error {
	return t.spent(labelTime, t.shardLists, func() error { return client.Each(ctx, 1, t.shardLists, t.widgets.ListShard) })
}

func (t *trial) watch(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchers, err := work.Watch(ctx, t.widgets.Client, work.Path, t.watchers)
	if err != nil {
		return err
	}
	return t.spent(watchTime, 1, func() error { return t.widgets.ApplyWatched(ctx, watchers, t.watched) })
}

func (t *trial) latency(ctx context.Context) error {
	times, err := t.widgets.Create(ctx, 1, t.creates)
	t.results[createLatency] = median(times)
	return err
}

func (t *trial) wear(ctx context.Context) error {
	pace := time.NewTicker(250 * time.Millisecond)
	defer pace.Stop()
	return t.written(updateWrites, float64(t.updates), func() error {
		return client.Each(ctx, 1, t.updates, func(ctx context.Context, _ int) error {
			err := t.widgets.Apply(ctx, 1, 1)
			<-pace.C
			return err
		})
	})
}

// spent records the processor time for each of n operations.
func (t *trial) spent(row rowID, n int, operations func() error) error {
	spent, err := t.server.Processes().Spend(operations)
	t.results[row] = result{value: spent.Seconds() / float64(n)}
	return err
}

// written records the bytes written for each of some units of work.
func (t *trial) written(row rowID, units float64, work func() error) error {
	if !t.onDisk {
		return work()
	}
	n, err := t.server.Processes().Write(work)
	t.results[row] = result{value: float64(n) / units}
	return err
}

func median(times []time.Duration) result {
	slices.Sort(times)
	return result{value: times[len(times)/2].Seconds()}
}
