package lease_test

import (
	"math"
	"net/netip"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/outrigger-project/outrigger/store/lease"
)

const interval = 10 * time.Second

func at(name, address string) lease.Lease {
	return lease.Lease{Name: name, Address: netip.MustParseAddrPort(address)}
}

func renew(t *testing.T, s *lease.Store, l lease.Lease) {
	t.Helper()
	if err := s.Renew(l, interval); err != nil {
		t.Fatal(err)
	}
}

func TestStore_ExpiresUnlessRenewed(t *testing.T) {
	for name, tc := range map[string]struct {
		renewAt, readAt time.Duration
		alive           bool
	}{
		"kept just before the deadline": {readAt: 15*time.Second - 1, alive: true},
		"gone at the deadline":          {readAt: 15 * time.Second},
		"renewal moves the deadline":    {renewAt: 14 * time.Second, readAt: 28 * time.Second, alive: true},
		"gone at the new deadline":      {renewAt: 14 * time.Second, readAt: 29 * time.Second},
		"renewal at the deadline":       {renewAt: 15 * time.Second, readAt: 16 * time.Second, alive: true},
		"taken again after it ran out":  {renewAt: time.Hour, readAt: time.Hour, alive: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var s lease.Store
				renew(t, &s, at("a", "192.0.2.1:6443"))
				time.Sleep(tc.renewAt)
				renew(t, &s, at("a", "192.0.2.1:6443"))
				time.Sleep(tc.readAt - tc.renewAt)
				synctest.Wait()
				if got := s.Held("a"); got != tc.alive {
					t.Errorf("Held after %s = %t, want %t", tc.readAt, got, tc.alive)
				}
			})
		})
	}
}

func TestStore_TellsOfChangesButNotOfRenewals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var told atomic.Bool
		s := &lease.Store{Changed: func() { told.Store(true) }}
		a, moved, b := at("a", "192.0.2.1:1"), at("a", "192.0.2.9:1"), at("b", "192.0.2.2:1")
		for _, step := range []struct {
			name string
			do   func()
			news bool
		}{
			{"join", func() { renew(t, s, b) }, true},
			{"second join", func() { renew(t, s, a) }, true},
			{"renewal", func() { renew(t, s, a) }, false},
			{"new address", func() { renew(t, s, moved) }, true},
			{"release", func() { s.Release("b") }, true},
			{"second release", func() { s.Release("b") }, false},
			{"expiry", func() { time.Sleep(2 * interval) }, true},
		} {
			if step.do(); told.Swap(false) != step.news {
				t.Errorf("%s: told of it = %t, want %t", step.name, !step.news, step.news)
			}
		}
	})
}

func TestStore_RefusesUselessLeases(t *testing.T) {
	var s lease.Store
	for name, err := range map[string]error{
		"no name":          s.Renew(at("", "192.0.2.1:1"), interval),
		"no address":       s.Renew(lease.Lease{Name: "a"}, interval),
		"every address":    s.Renew(at("a", "0.0.0.0:1"), interval),
		"no port":          s.Renew(at("a", "192.0.2.1:0"), interval),
		"no interval":      s.Renew(at("a", "192.0.2.1:1"), 0),
		"endless interval": s.Renew(at("a", "192.0.2.1:1"), math.MaxInt64),
	} {
		if err == nil {
			t.Errorf("%s: Renew succeeded", name)
		}
	}
}
