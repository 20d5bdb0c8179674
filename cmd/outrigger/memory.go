package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// headroom is how much garbage a busy server may gather. Go's default is as much as
	// is live, and with a few MiB live that means a collection every few dozen requests.
	headroom = 16 << 20
	// A server that allocates less than trickle in lull has come to rest.
	lull    = 2 * time.Second
	trickle = 256 << 10

	// The runtime's own GOGC, and the heap below which that collects nothing.
	defaultPercent = 100
	smallestHeap   = 4 << 20
)

// pacer spends memory to save processor time while the process is busy, and gives
// it back afterwards. At rest it runs no timer: the next collection wakes it.
type pacer struct {
	setPercent func(int)
	release    func()
	// heap returns the bytes that a collection has to scan or keep, and all ever allocated.
	heap      func() (live, allocated uint64)
	collected <-chan struct{}
}

// paceMemory runs until ctx ends. GOGC in the environment replaces the headroom,
// and the runtime itself puts GOMEMLIMIT before either.
func paceMemory(ctx context.Context) {
	p := pacer{setPercent: func(int) {}, release: releaseMemory, heap: readHeap, collected: collections(ctx)}
	if os.Getenv("GOGC") == "" {
		p.setPercent = func(percent int) { debug.SetGCPercent(percent) }
	}
	defer time.AfterFunc(lull, releaseProgram).Stop() // the start's pages, should work follow at once
	p.run(ctx)
}

func (p pacer) run(ctx context.Context) {
	for p.work(ctx) {
		p.setPercent(defaultPercent)
		p.release()
		p.rest(ctx)
	}
}

// work keeps the headroom until a lull, and reports false if ctx ends first.
func (p pacer) work(ctx context.Context) bool {
	tick := time.NewTicker(lull)
	defer tick.Stop()
	live, before := p.heap()
	p.setPercent(percentFor(live))
	for {
		select {
		case <-ctx.Done():
			return false
		case <-p.collected:
			live, _ = p.heap()
			p.setPercent(percentFor(live))
		case <-tick.C:
			_, now := p.heap()
			if now-before < trickle {
				return true
			}
			before = now
		}
	}
}

// rest waits for a collection that follows work, or that finds a cache has let go.
// The runtime makes one every two minutes in any case.
func (p pacer) rest(ctx context.Context) {
	restingLive, before := p.heap()
	for live, now := restingLive, before; now-before < trickle && live+trickle > restingLive; live, now = p.heap() {
		select {
		case <-ctx.Done():
			return
		case <-p.collected:
		}
	}
}

// percentFor returns the GOGC that lets the heap grow by headroom, or double if that is more.
func percentFor(live uint64) int {
	return max(defaultPercent, int(100*headroom/max(live, smallestHeap)))
}

func readHeap() (live, allocated uint64) {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"},
		{Name: "/gc/heap/allocs:bytes"},
	}
	metrics.Read(samples)
	return samples[0].Value.Uint64() + samples[1].Value.Uint64() + samples[2].Value.Uint64(), samples[3].Value.Uint64()
}

// collections returns a channel that is signalled after each garbage collection.
func collections(ctx context.Context) <-chan struct{} {
	collected := make(chan struct{}, 1)
	var await func()
	await = func() {
		// A lone pointer is of the size that is swept first, so the news is prompt.
		runtime.AddCleanup(new(*byte), func(struct{}) {
			if ctx.Err() == nil {
				await()
			}
			select {
			case collected <- struct{}{}:
			default:
			}
		}, struct{}{})
	}
	await()
	return collected
}

func releaseMemory() {
	runtime.GC() // a sync.Pool keeps its contents through one collection
	debug.FreeOSMemory()
	releaseProgram()
}
