package usage

import (
	"sync"
	"time"
)

// Spend returns the processor time that the processes take while work runs.
func (p Processes) Spend(work func() error) (time.Duration, error) {
	if err := p.awaitQuiet(); err != nil {
		return 0, err
	}
	before, err := p.Time()
	if err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	after, err := p.Time()
	return after - before, err
}

// Write returns the bytes that the processes write to a disk while work runs.
func (p Processes) Write(work func() error) (int64, error) {
	before, err := p.Written()
	if err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	after, err := p.Written()
	return after - before, err
}

// awaitQuiet keeps the tail of earlier work, such as a collection, out of the next figure.
// It gives up on a server that never rests.
func (p Processes) awaitQuiet() error {
	const window, patience = 50 * time.Millisecond, 3 * time.Second
	before, err := p.Time()
	for start := time.Now(); err == nil && time.Since(start) < patience; {
		time.Sleep(window)
		var now time.Duration
		if now, err = p.Time(); now-before < window/10 {
			break
		}
		before = now
	}
	return err
}

// WatchAnonymous samples anonymous memory, of which the kernel keeps no peak.
// The function that it returns ends that, and gives the most that was seen.
func (p Processes) WatchAnonymous() (peak func() int64) {
	stop, most := make(chan struct{}), make(chan int64)
	go func() {
		var n int64
		for tick := time.Tick(25 * time.Millisecond); ; {
			if m, err := p.Memory(); err == nil { // whoever uses a dead server is told so
				n = max(n, m.Anonymous)
			}
			select {
			case <-tick:
			case <-stop:
				most <- n
				return
			}
		}
	}()
	return sync.OnceValue(func() int64 {
		close(stop)
		return <-most
	})
}
