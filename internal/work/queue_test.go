package work_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/outrigger-project/outrigger/internal/work"
)

// journal is a queue that notes each call, and when it began.
type journal struct {
	*work.Queue[string]
	log bytes.Buffer

	mu    sync.Mutex
	keys  []string
	times []time.Duration
}

func newJournal(workers int, handle func(ctx context.Context, key string, call int) error) *journal {
	j, start := &journal{}, time.Now()
	j.Queue = work.New(work.Config[string]{
		Name: "test", Workers: workers, Log: slog.New(slog.NewTextHandler(&j.log, nil)),
		Handle: func(ctx context.Context, key string) error {
			j.mu.Lock()
			j.keys, j.times = append(j.keys, key), append(j.times, time.Since(start))
			call := len(j.keys)
			j.mu.Unlock()
			return handle(ctx, key, call)
		},
	})
	return j
}

func (j *journal) runFor(t *testing.T, d time.Duration) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), d)
	defer cancel()
	if err := j.Run(ctx); err != nil {
		t.Fatalf("Run = %v", err)
	}
}

func (j *journal) want(t *testing.T, times ...time.Duration) {
	t.Helper()
	if !slices.Equal(j.times, times) {
		t.Errorf("calls for %v began at %v, want %v", j.keys, j.times, times)
	}
}

func takeASecond(context.Context, string, int) error {
	time.Sleep(time.Second)
	return nil
}

func TestQueue_HandlesEachKeyOnceInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJournal(0, takeASecond)
		for _, key := range []string{"a", "b", "a", "c", "b"} {
			j.Add(key)
		}
		j.runFor(t, time.Hour)
		if want := []string{"a", "b", "c"}; !slices.Equal(j.keys, want) {
			t.Errorf("handled %v, want %v", j.keys, want)
		}
	})
}

func TestQueue_BoundsItsWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJournal(2, takeASecond)
		for _, key := range []string{"a", "b", "c"} {
			j.Add(key)
		}
		j.runFor(t, time.Hour)
		j.want(t, 0, 0, time.Second)
	})
}

func TestQueue_RepeatsAKeyAddedWhileItRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJournal(4, takeASecond)
		j.Add("a")
		time.AfterFunc(time.Millisecond, func() { j.Add("a"); j.Add("a") })
		j.runFor(t, time.Hour)
		j.want(t, 0, time.Second)
	})
}

func TestQueue_KeepsOnlyTheEarliestDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJournal(1, takeASecond)
		j.AddAfter("a", 9*time.Second)
		j.AddAfter("a", 3*time.Second)
		j.AddAfter("a", 6*time.Second)
		j.AddAfter("b", time.Minute)
		j.Add("b")
		j.runFor(t, time.Hour)
		j.want(t, 0, 3*time.Second)
	})
}

func TestQueue_BacksOffAndLogsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJournal(1, func(context.Context, string, int) error { return errors.New("no link") })
		j.Add("a")
		j.runFor(t, time.Hour)
		last := len(j.times) - 1
		if first, final := j.times[1], j.times[last]-j.times[last-1]; first > 30*time.Millisecond || final < 5*time.Minute || final > 6*time.Minute {
			t.Errorf("retries went from %v to %v apart, want 25ms to 5m", first, final)
		}
		if n := strings.Count(j.log.String(), "no link"); n != 1 {
			t.Errorf("logged the failure %d times, want once", n)
		}
	})
}

func TestQueue_RetriesAfterAPanic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJournal(1, func(_ context.Context, _ string, call int) error {
			if call == 1 {
				panic("oops")
			}
			return nil
		})
		j.Add("a")
		j.runFor(t, time.Hour)
		if len(j.keys) != 2 || !strings.Contains(j.log.String(), "oops") {
			t.Errorf("%d calls, and the log holds %q; want 2, and the panic", len(j.keys), j.log.String())
		}
	})
}

func TestQueue_RunWaitsForCallsAndDropsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		j := newJournal(1, takeASecond)
		j.Add("a")
		j.Add("b")
		j.AddAfter("c", time.Minute)
		j.runFor(t, time.Millisecond)
		if took := time.Since(start); took != time.Second {
			t.Errorf("Run returned after %v, want 1s", took)
		}
		j.Add("d")
		time.Sleep(time.Hour)
		j.want(t, 0)
	})
}

func TestQueue_TakesUpWhatWasLeftWhenRunAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJournal(1, func(ctx context.Context, _ string, call int) error {
			if call == 1 {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		runFor := func(d time.Duration) {
			ctx, cancel := context.WithTimeout(t.Context(), d)
			defer cancel()
			_ = j.Run(ctx)
		}
		j.Add("interrupted")
		j.Add("queued")
		j.AddAfter("timed", time.Hour)
		runFor(time.Second)
		j.Add("meanwhile")
		runFor(time.Second)

		slices.Sort(j.keys)
		if want := []string{"interrupted", "interrupted", "meanwhile", "queued", "timed"}; !slices.Equal(j.keys, want) {
			t.Errorf("handled %q, want %q", j.keys, want)
		}
	})
}
