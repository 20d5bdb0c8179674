package standing

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

var errRefused = errors.New("refused")

// open returns a stream that has passed decide once.
func open(t *testing.T, decide func(context.Context) error) (context.Context, *Stream) {
	t.Helper()
	ctx, s := Open(t.Context())
	t.Cleanup(s.Close)
	if err := Check(ctx, decide); err != nil {
		t.Fatal(err)
	}
	return ctx, s
}

func TestGrounds_CostOnlyTheStreamsThatRestOnThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var grounds Grounds
		var calls atomic.Int64
		var withdrawn atomic.Bool
		streams := make([]*Stream, 10_000)
		for i := range streams {
			_, streams[i] = open(t, func(ctx context.Context) error {
				calls.Add(1)
				if grounds.Note(ctx, strconv.Itoa(i%100)); withdrawn.Load() {
					return errRefused
				}
				return nil
			})
		}
		calls.Store(0)
		time.Sleep(24 * time.Hour)
		grounds.Changed("7")
		synctest.Wait()
		withdrawn.Store(true)
		grounds.Changed("7")
		for i, s := range streams {
			if err := s.Settle(); errors.Is(err, errRefused) != (i%100 == 7) {
				t.Fatalf("stream %d: %v", i, err)
			}
			s.Close()
		}
		if calls.Load() != 200 || len(grounds.resting) != 0 {
			t.Errorf("%d checks were repeated and %d keys are left, want 200 and none", calls.Load(), len(grounds.resting))
		}
	})
}

func TestCheck_MissesNoChangeThatComesWhileItRuns(t *testing.T) {
	var grounds Grounds
	calls := 0
	_, s := open(t, func(ctx context.Context) error {
		if calls++; calls == 3 {
			return errRefused
		}
		grounds.Note(ctx, "key")
		grounds.ChangedAll()
		return nil
	})
	if err := s.Settle(); !errors.Is(err, errRefused) {
		t.Errorf("Settle = %v, want the third call's refusal", err)
	}
}

func TestUntil_EndsAStreamOnTime(t *testing.T) {
	for name, tc := range map[string]struct{ step, want time.Duration }{
		"at its expiry":                        {0, time.Hour},
		"soon after the clock has jumped past": {24 * time.Hour, clockDrift},
		"later if the clock was set back":      {-time.Hour, 2 * time.Hour},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			var step atomic.Int64
			ctx, _ := open(t, func(ctx context.Context) error {
				now, expiry := time.Now().Add(time.Duration(step.Load())), start.Add(time.Hour)
				if !now.Before(expiry) {
					return errRefused
				}
				Until(ctx, now, expiry)
				return nil
			})
			step.Store(int64(tc.step))
			<-ctx.Done()
			if got := time.Since(start).Truncate(time.Second); got != tc.want {
				t.Errorf("%s: ended after %v, want %v", name, got, tc.want)
			}
		})
	}
}

func TestCheck_FailsIfItCannotBeRepeated(t *testing.T) {
	for want, again := range map[string]func(context.Context) error{
		"deadline exceeded": func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
		"panicked: bug":     func(context.Context) error { panic("bug") },
	} {
		synctest.Test(t, func(t *testing.T) {
			calls := 0
			ctx, _ := open(t, func(ctx context.Context) error {
				if calls++; calls > 1 {
					return again(ctx)
				}
				For(ctx, time.Minute)
				return nil
			})
			<-ctx.Done()
			if cause := context.Cause(ctx); !strings.Contains(cause.Error(), want) {
				t.Errorf("cause = %v, want %q", cause, want)
			}
		})
	}
}
