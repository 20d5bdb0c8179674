package main

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestPercentFor_LeavesTheHeadroomOrDoubles(t *testing.T) {
	for live, want := range map[uint64]int{0: 400, 4 << 20: 400, 8 << 20: 200, 16 << 20: 100, 1 << 30: 100} {
		if got := percentFor(live); got != want {
			t.Errorf("percentFor(%d MiB) = %d, want %d", live>>20, got, want)
		}
	}
}

func TestPacer_SpendsWhileBusyAndReleasesOnceAtRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var live, allocated atomic.Uint64
		var percent, releases atomic.Int64
		collected := make(chan struct{})
		p := pacer{
			setPercent: func(p int) { percent.Store(int64(p)) },
			release:    func() { releases.Add(1) },
			heap:       func() (uint64, uint64) { return live.Load(), allocated.Load() },
			collected:  collected,
		}
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { p.run(ctx) })
		expect := func(when string, want ...int64) {
			t.Helper()
			synctest.Wait()
			if got := []int64{percent.Load(), releases.Load()}; !slices.Equal(got, want) {
				t.Errorf("%s: percent and releases = %v, want %v", when, got, want)
			}
		}
		expect("at the start", 400, 0)

		live.Store(8 << 20)
		collected <- struct{}{}
		for range 10 {
			allocated.Add(trickle)
			time.Sleep(lull / 2)
		}
		expect("under load", 200, 0)

		time.Sleep(time.Hour)
		expect("after the load", defaultPercent, 1)
		collected <- struct{}{}
		time.Sleep(time.Hour)
		expect("after a collection by the clock", defaultPercent, 1)

		allocated.Add(smallestHeap)
		collected <- struct{}{}
		expect("under new load", 200, 1)
		time.Sleep(time.Hour)

		live.Store(smallestHeap)
		collected <- struct{}{}
		time.Sleep(time.Hour)
		expect("after a cache has let go", defaultPercent, 3)
		stop()
		running.Wait()
	})
}

func TestCollections_ReportsEachOne(t *testing.T) {
	collected := collections(t.Context())
	for range 3 {
		runtime.GC()
		<-collected
	}
}
