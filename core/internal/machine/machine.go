// Package machine knows by which names and addresses a listener is reached, and
// follows them as the network changes.
package machine

import (
	"context"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/outrigger-project/outrigger/internal/broadcast"
)

const (
	// surveyGap bounds the work that clients, or a flapping network, can cause.
	surveyGap = 100 * time.Millisecond
	// pollInterval applies only where the system does not announce changes.
	pollInterval = 30 * time.Second
)

// Config describes a listener.
type Config struct {
	// Bound is its address, which may be unspecified. It is invalid if that is not TCP.
	Bound netip.AddrPort
	// Advertise, if valid, fixes the advertised address.
	Advertise netip.Addr
	// Rename is given Names whenever they may have changed, before any is advertised.
	Rename func(names []string) error
	Log    *slog.Logger
	System System
}

// System is what is asked of the operating system.
type System struct {
	Hostname  func() (string, error)
	Addresses func() ([]netip.Addr, error)
	// Watch calls changed at the start and when the addresses may have changed, until ctx
	// ends or it fails.
	Watch func(ctx context.Context, changed func()) error
}

// This returns the system that the process runs on.
func This() System { return System{Hostname: os.Hostname, Addresses: addresses, Watch: watch} }

func addresses() (all []netip.Addr, _ error) {
	found, err := net.InterfaceAddrs()
	for _, address := range found {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			all = append(all, prefix.Addr())
		}
	}
	return all, err
}

// Place is where a listener is. It is safe for concurrent use.
type Place struct {
	cfg    Config
	latest atomic.Pointer[survey]
	moved  broadcast.Signal
	// surveying is held from the wait for a survey's turn to its end.
	surveying sync.Mutex
}

type survey struct {
	began      time.Time
	hostname   string
	addresses  []netip.Addr
	advertised netip.Addr
}

// Locate returns the place as it is now. It does not call Rename.
func Locate(cfg Config) *Place {
	cfg.Bound, cfg.Advertise = netip.AddrPortFrom(cfg.Bound.Addr().Unmap(), cfg.Bound.Port()), cfg.Advertise.Unmap()
	p := &Place{cfg: cfg}
	p.latest.Store(p.survey(&survey{advertised: p.Local().Addr().WithZone("")}))
	return p
}

// Local returns how this machine itself reaches the listener, which never changes.
func (p *Place) Local() netip.AddrPort {
	if p.everywhere() {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), p.cfg.Bound.Port())
	}
	return p.cfg.Bound
}

// Advertised returns how others reach the listener.
func (p *Place) Advertised() netip.AddrPort {
	return netip.AddrPortFrom(p.latest.Load().advertised, p.cfg.Bound.Port())
}

// Moved returns a channel that is closed when Advertised changes.
func (p *Place) Moved() <-chan struct{} { return p.moved.Next() }

// Names returns the host names and addresses by which clients may know the listener.
func (p *Place) Names() []string { return p.latest.Load().names() }

func (s *survey) names() []string {
	names := []string{"kubernetes", "kubernetes.default", "kubernetes.default.svc", s.hostname}
	for _, address := range s.addresses {
		names = append(names, address.String())
	}
	return names
}

func (p *Place) everywhere() bool { return p.cfg.Bound.Addr().IsUnspecified() }

// survey keeps what it cannot learn anew. It also keeps the advertised address of a
// machine that has none for now, as between two DHCP leases.
func (p *Place) survey(last *survey) *survey {
	s := &survey{began: time.Now(), hostname: last.hostname, advertised: last.advertised}
	if hostname, err := p.cfg.System.Hostname(); err == nil {
		s.hostname = hostname
	}
	bound := p.cfg.Bound.Addr()
	if p.everywhere() {
		all, err := p.cfg.System.Addresses()
		if err != nil {
			all = last.addresses
		}
		s.addresses = slices.DeleteFunc(slices.Clone(all), func(a netip.Addr) bool { return bound.Is4() && !a.Is4() })
		if i := slices.IndexFunc(s.addresses, netip.Addr.IsGlobalUnicast); i >= 0 {
			s.advertised = s.addresses[i]
		}
	} else if bound.IsValid() {
		s.addresses = []netip.Addr{bound.WithZone("")}
	}
	if fixed := p.cfg.Advertise; fixed.IsValid() && bound.IsValid() {
		if s.advertised = fixed; !slices.Contains(s.addresses, fixed) {
			s.addresses = append(s.addresses, fixed)
		}
	}
	return s
}

// Dialled notes that a client has reached an address, and has asked for a name or for
// none. If the machine has gained either, Rename has been called when it returns. What a
// client says only prompts a look: the names come from the system alone.
func (p *Place) Dialled(address netip.Addr, name string) {
	s := p.latest.Load()
	if p.everywhere() && address.IsValid() && !address.IsLoopback() && !slices.Contains(s.addresses, address) {
		p.refresh()
	} else if name != "" && !strings.EqualFold(name, s.hostname) {
		if hostname, err := p.cfg.System.Hostname(); err == nil && hostname != s.hostname {
			p.refresh()
		}
	}
}

// refresh returns after a survey that began later than the call. Concurrent calls share one.
func (p *Place) refresh() {
	asked := time.Now()
	p.surveying.Lock()
	defer p.surveying.Unlock()
	last := p.latest.Load()
	if last.began.After(asked) {
		return
	}
	time.Sleep(surveyGap - time.Since(last.began))
	s := p.survey(last)
	if err := p.cfg.Rename(s.names()); err != nil {
		p.cfg.Log.Error("the serving certificate keeps its old names", "error", err)
	}
	p.latest.Store(s)
	if s.advertised != last.advertised {
		p.cfg.Log.Info("the server has a new address", "address", p.Advertised(), "was", last.advertised)
		p.moved.Send()
	}
}

// Follow keeps the place current until ctx ends. Dialled alone would not do, since nobody
// dials an address that has not been advertised.
func (p *Place) Follow(ctx context.Context) error {
	if !p.everywhere() {
		return nil
	}
	for first := true; ; first = false {
		if err := p.cfg.System.Watch(ctx, p.refresh); first && ctx.Err() == nil {
			p.cfg.Log.Info("looking for new addresses at intervals", "every", pollInterval, "because", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pollInterval):
			p.refresh()
		}
	}
}
