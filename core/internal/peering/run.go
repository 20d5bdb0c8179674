package peering

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/installers/peers"
)

// briefly is how long a start, a stop and a removal wait for members that do not answer.
const briefly = 2 * time.Second

// Run renews with every member until ctx ends, and then tells them that this server
// stops. It runs once.
func (s *Site) Run(ctx context.Context) error {
	var running sync.WaitGroup
	s.survey(ctx, &running)
	for logged := map[string]peers.Member{}; ctx.Err() == nil; {
		changed := s.Changed()
		for _, l := range s.unkept() {
			running.Go(func() { s.keep(ctx, l, func() {}) })
		}
		logged = s.logChanges(logged)
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	s.leaving.Store(true)
	farewell, cancel := context.WithTimeout(context.WithoutCancel(ctx), cmp.Or(s.cfg.Farewell, briefly))
	defer cancel()
	s.tellAll(farewell)
	running.Wait()
	return nil
}

// survey starts to renew with the members that are known at the start, and waits
// briefly for the first answers.
func (s *Site) survey(ctx context.Context, running *sync.WaitGroup) {
	defer close(s.surveyed)
	links := s.unkept()
	tried := make(chan struct{}, len(links))
	for _, l := range links {
		running.Go(func() { s.keep(ctx, l, sync.OnceFunc(func() { tried <- struct{}{} })) })
	}
	waiting, cancel := context.WithTimeout(ctx, briefly)
	defer cancel()
	for range links {
		select {
		case <-tried:
		case <-waiting.Done():
		}
	}
}

// unkept returns the links that it has not returned before.
func (s *Site) unkept() (links []*link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.links {
		if !l.kept {
			l.kept, links = true, append(links, l)
		}
	}
	return links
}

// keep renews with one member, until it is removed or ctx ends.
//
// One exchange renews both leases, so only the one with the lower key calls. The other
// steps in when a call is a quarter of an interval late, which is still in time.
func (s *Site) keep(ctx context.Context, l *link, tried func()) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.open, cancel)()
	interval := s.cfg.Interval
	firstPause := min(interval/8, time.Second)
	due := time.NewTimer(0)
	defer due.Stop()
	for pause := firstPause; ; {
		select {
		case <-ctx.Done():
			return
		case <-l.moved:
			due.Reset(0)
		case <-l.called:
			pause = firstPause
			if tried(); s.standing.Load().Self.compare(l.key) > 0 {
				due.Reset(interval + interval/4)
			}
		case <-due.C:
			due.Reset(interval)
			if s.exchange(ctx, l, *l.address.Load()) == nil {
				pause = firstPause
			} else if pause < interval { // the lease may still be saved, or the network be coming up
				due.Reset(pause)
				pause *= 2
			}
			tried()
		}
	}
}

// exchange renews with a member, and leaves both with the same roster.
func (s *Site) exchange(ctx context.Context, l *link, address netip.AddrPort) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	theirs, err := s.call(ctx, l, address, s.standing.Load().digest)
	if apierrors.ReasonForError(err) == reasonStranger || err == nil && theirs != s.standing.Load().digest {
		_, err = s.call(ctx, l, address, theirs)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if failure := describe(err); failure != l.failure && !errors.Is(ctx.Err(), context.Canceled) {
		l.failure = failure
		s.changed.Send()
	}
	return err
}

// describe leaves out the ports, or each attempt would look like a change. The text may
// be a member's own, so it is cut short and escaped.
func describe(err error) string {
	if err == nil {
		return ""
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		err = network.Err
	}
	if errors.Is(err, context.DeadlineExceeded) || os.IsTimeout(err) {
		return "it does not answer"
	}
	quoted := fmt.Sprintf("%.200q", err)
	return quoted[1 : len(quoted)-1]
}

// call sends one renewal to a member whose roster is taken to have the given digest,
// and returns the one that it has now.
func (s *Site) call(ctx context.Context, l *link, address netip.AddrPort, theirs string) (string, error) {
	reply, err := post(ctx, l.protocol, address, renewPath, s.say(s.standing.Load(), theirs))
	if apierrors.ReasonForError(err) == reasonRemoved {
		s.changing.Lock()
		defer s.changing.Unlock()
		if l.open.Err() == nil { // or else it is no member itself, or the site is forgotten already
			s.forget(ctx, l.name)
		}
	}
	if err != nil {
		return "", err
	}
	return reply.Digest, s.hear(ctx, l.key, reply)
}

// tellAll renews now with each member that may answer. The others hear the news later.
func (s *Site) tellAll(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, briefly)
	defer cancel()
	var telling sync.WaitGroup
	defer telling.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.links {
		if state, why := s.stateOf(l); state != peers.Left && why == "" {
			telling.Go(func() { _ = s.exchange(ctx, l, *l.address.Load()) })
		}
	}
}

// logChanges logs how the members differ from before, and returns them.
func (s *Site) logChanges(before map[string]peers.Member) map[string]peers.Member {
	now := map[string]peers.Member{}
	for _, m := range s.members() {
		if m.Self {
			continue
		}
		if now[m.Name] = m; m.State != before[m.Name].State || m.Address != before[m.Name].Address {
			s.cfg.Log.Info("peer is "+string(m.State), "peer", m.Name, "address", m.Address)
		}
	}
	for name := range before {
		if _, ok := now[name]; !ok {
			s.cfg.Log.Info("no longer a peer", "peer", name)
		}
	}
	return now
}
