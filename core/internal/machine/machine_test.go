package machine

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// fake is a machine whose system announces nothing.
type fake struct {
	*Place
	mu                  sync.Mutex
	hostname, addresses string
	surveys             int
	named               []string
}

func locate(t *testing.T, bound, advertise, addresses string) *fake {
	f := &fake{hostname: "shed", addresses: addresses}
	fixed, _ := netip.ParseAddr(advertise)
	f.Place = Locate(Config{
		Bound: netip.MustParseAddrPort(bound), Advertise: fixed, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		Rename: func(names []string) error { f.named = names; return nil },
		System: System{
			Hostname: func() (string, error) { return f.hostname, nil },
			Watch:    func(context.Context, func()) error { return errors.ErrUnsupported },
			Addresses: func() (all []netip.Addr, _ error) {
				f.mu.Lock()
				defer f.mu.Unlock()
				f.surveys++
				for address := range strings.FieldsSeq(f.addresses) {
					all = append(all, netip.MustParseAddr(address))
				}
				return all, nil
			},
		},
	})
	return f
}

func TestPlace_AdvertisesTheFirstAddressAsItChanges(t *testing.T) {
	for name, tc := range map[string]struct{ bound, fixed, before, after, want string }{
		"a new lease":         {"0.0.0.0:1", "", "127.0.0.1 192.0.2.1", "127.0.0.1 192.0.2.2", "192.0.2.2:1"},
		"a late network":      {"0.0.0.0:1", "", "127.0.0.1", "127.0.0.1 169.254.0.9 192.0.2.2", "192.0.2.2:1"},
		"no network ever":     {"0.0.0.0:1", "", "", "169.254.0.9", "127.0.0.1:1"},
		"between two leases":  {"0.0.0.0:1", "", "192.0.2.1", "127.0.0.1", "192.0.2.1:1"},
		"IPv6 is not served":  {"0.0.0.0:1", "", "192.0.2.1", "2001:db8::1 192.0.2.2", "192.0.2.2:1"},
		"IPv6 is served":      {"[::]:1", "", "192.0.2.1", "fe80::1 2001:db8::1", "[2001:db8::1]:1"},
		"fixed by the flag":   {"0.0.0.0:1", "203.0.113.5", "192.0.2.1", "192.0.2.2", "203.0.113.5:1"},
		"bound to an address": {"192.0.2.1:1", "", "192.0.2.1", "192.0.2.2", "192.0.2.1:1"},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := locate(t, tc.bound, tc.fixed, tc.before)
			first, moved := f.Advertised(), f.Moved()
			f.addresses = tc.after
			ctx, cancel := context.WithTimeout(t.Context(), 2*pollInterval)
			defer cancel()
			_ = f.Follow(ctx)
			told := false
			select {
			case <-moved:
				told = true
			default:
			}
			if got := f.Advertised(); got.String() != tc.want || told != (got != first) {
				t.Errorf("%s: advertises %s after %s, and told of a move: %t; want %s", name, got, first, told, tc.want)
			}
		})
	}
}

func TestDialled_NamesOnlyWhatTheMachineHas(t *testing.T) {
	f := locate(t, "0.0.0.0:1", "", "192.0.2.1")
	f.Dialled(netip.MustParseAddr("192.0.2.1"), "elsewhere.example")
	if f.surveys != 1 {
		t.Errorf("%d surveys after a known address and a stranger's name, want only the first", f.surveys)
	}
	f.addresses = "192.0.2.2"
	f.Dialled(netip.MustParseAddr("192.0.2.2"), "")
	f.hostname = "barn"
	f.Dialled(netip.MustParseAddr("192.0.2.2"), "barn")
	if got := f.named[3:]; !slices.Equal(got, []string{"barn", "192.0.2.2"}) {
		t.Errorf("names = %v", got)
	}

	began, before := time.Now(), f.surveys
	var clients sync.WaitGroup
	for i := range byte(200) {
		clients.Go(func() { f.Dialled(netip.AddrFrom4([4]byte{198, 51, 100, i}), "") })
	}
	clients.Wait()
	if got, most := f.surveys-before, min(int(time.Since(began)/surveyGap)+1, 100); got > most || len(f.named) != 5 {
		t.Errorf("200 addresses that are not its own: %d surveys, want at most %d; names = %v", got, most, f.named)
	}
}
