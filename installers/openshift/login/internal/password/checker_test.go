package password

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func onlyRight(_, password string) error {
	if password != "right" {
		return ErrWrong
	}
	return nil
}

// apart returns a key that does not share a bucket with key.
func apart(l *Limiter, key string) string {
	other := key + "'"
	for l.bucket(other) == l.bucket(key) {
		other += "'"
	}
	return other
}

func TestChecker_LimitsFailuresOfASource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newChecker(onlyRight)
		for i := range sourceBurst {
			// Successes in between neither count nor wipe the slate.
			if err := c.Check(t.Context(), "here", "eve", "right"); err != nil {
				t.Fatalf("success %d = %v", i, err)
			}
			if err := c.Check(t.Context(), "here", "ann", "wrong"); !errors.Is(err, ErrWrong) {
				t.Fatalf("failure %d = %v", i, err)
			}
		}
		var refused *WaitError
		if err := c.Check(t.Context(), "here", "ann", "right"); !errors.As(err, &refused) || refused.Wait != sourceInterval {
			t.Fatalf("the right password after the burst = %v, want a wait of %v", err, sourceInterval)
		}
		if err := c.Check(t.Context(), apart(c.sources, "here"), "ann", "right"); err != nil {
			t.Errorf("from another source = %v", err)
		}
		time.Sleep(refused.Wait)
		if err := c.Check(t.Context(), "here", "ann", "right"); err != nil {
			t.Errorf("after the wait = %v", err)
		}
	})
}

func TestChecker_LimitsFailuresOfANameFromManySources(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newChecker(onlyRight)
		var tried atomic.Int32
		var all sync.WaitGroup
		for i := range 200 {
			all.Go(func() {
				if errors.Is(c.Check(t.Context(), fmt.Sprint(i), "ann", "wrong"), ErrWrong) {
					tried.Add(1)
				}
			})
		}
		all.Wait()
		if tried.Load() != nameBurst {
			t.Errorf("%d of 200 guesses at once were tried, want %d", tried.Load(), nameBurst)
		}
		if err := c.Check(t.Context(), "here", apart(c.names, "ann"), "right"); err != nil {
			t.Errorf("another name = %v", err)
		}
	})
}

func TestChecker_AFloodGetsAQuarterOfOneCore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const each = 110 * time.Millisecond
		var checks atomic.Int64
		c := newChecker(func(_, _ string) error {
			checks.Add(1)
			time.Sleep(each)
			return ErrWrong
		})
		start := time.Now()
		var all sync.WaitGroup
		for i := range 500 {
			all.Go(func() { _ = c.Check(t.Context(), fmt.Sprint(i), fmt.Sprint(i), "wrong") })
		}
		all.Wait()
		if want := int64(patience/(4*each)) + 1; checks.Load() != want || time.Since(start) > patience+each {
			t.Errorf("%d checks of %v ran in %v, want %d", checks.Load(), each, time.Since(start), want)
		}
	})
}

func TestSource_IsAHostAndNotAnAddress(t *testing.T) {
	for address, want := range map[string]string{
		"192.0.2.1:4000":           "192.0.2.1",
		"[::ffff:192.0.2.1]:4001":  "192.0.2.1",
		"[2001:db8:0:1:a::1]:4000": "2001:db8:0:1::/64",
		"[fe80::1%eth0]:4000":      "fe80::/64",
		"in-process":               "in-process",
	} {
		if got := Source(address); got != want {
			t.Errorf("Source(%q) = %q, want %q", address, got, want)
		}
	}
}
