package core

import (
	"cmp"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// progressEvery is also how long work may take before it says anything.
const progressEvery = 2 * time.Second

// meter tells a person how far long work has got.
type meter struct {
	done, total atomic.Int64
	// stop returns once the meter writes no more.
	stop func()
}

func startMeter(out io.Writer, doing string) *meter {
	ended, m := make(chan struct{}), &meter{}
	var running sync.WaitGroup
	m.stop = sync.OnceFunc(func() {
		close(ended)
		running.Wait()
	})
	running.Go(func() {
		for start := time.Now(); ; {
			select {
			case <-time.After(progressEvery):
			case <-ended:
				return
			}
			if total := m.total.Load(); total > 0 {
				fmt.Fprintf(out, "%s: %d of %d records\n", doing, m.done.Load(), total)
			} else {
				fmt.Fprintf(out, "%s: %s so far\n", doing, time.Since(start).Round(time.Second))
			}
		}
	})
	return m
}

func (m *meter) set(done, total int) {
	m.done.Store(int64(done))
	m.total.Store(int64(total))
}

func orDiscard(w io.Writer) io.Writer { return cmp.Or(w, io.Discard) }

func mebibytes(n int64) string { return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20)) }
