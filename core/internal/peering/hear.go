package peering

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/store/lease"
)

// maxReissues is how often a server outbids a card of its own that it has not issued.
// After a restore from a backup, once is enough. Two live copies of one server would
// go on for ever, and wear out every member's disk.
const maxReissues = 3

// say returns this server's renewal, with its roster unless that is the one that the
// other is known to have.
func (s *Site) say(st *standing, theirs string) *renewal {
	m := &renewal{Interval: s.cfg.Interval, Process: s.process, Leaving: s.leaving.Load(), Digest: st.digest}
	if theirs != st.digest {
		m.Roster = st.Roster
	}
	return m
}

// hear takes in a renewal from the holder of a key. It changes nothing unless that is
// a member, as far as the two rosters together show.
func (s *Site) hear(ctx context.Context, from key, m *renewal) error {
	if m.Roster == nil && !s.unsaved.Load() {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.renew(from, m)
	}

	s.changing.Lock()
	defer s.changing.Unlock()
	st := s.standing.Load()
	merged, err := st.mergedWith(from, m.Roster)
	if err != nil {
		return err
	}
	if merged.self().Removed {
		s.forget(ctx, merged.Roster.find(from).Name)
		return errStranger()
	}
	if !s.describes(&merged.self().Card) {
		merged = s.outbid(merged)
	}
	s.saveOrWarn(ctx, merged)
	s.mu.Lock()
	defer s.mu.Unlock()
	if merged.digest != st.digest {
		s.adopt(merged)
	}
	return s.renew(from, m)
}

// mergedWith returns st with what the holder of a key has told.
func (st *standing) mergedWith(from key, told roster) (*standing, error) {
	if st.credential == nil || from == st.Self {
		return nil, errStranger()
	}
	if known := st.Roster.find(from); known != nil && known.Removed {
		return nil, errRemoved()
	}
	merged, err := st.Roster.merge(told)
	if err != nil {
		return nil, apierrors.NewBadRequest("the roster is refused: " + err.Error())
	}
	switch sender := merged.find(from); {
	case sender == nil:
		return nil, errStranger()
	case sender.Removed:
		return nil, errRemoved()
	}
	return st.withRoster(merged), nil
}

// outbid needs changing.
func (s *Site) outbid(st *standing) *standing {
	if s.reissues++; s.reissues <= maxReissues {
		return s.withOwnCard(st)
	}
	if s.reissues == maxReissues+1 {
		s.cfg.Log.Error("another server has this one's peer key; one data directory must be a copy, so start that one empty and invite it",
			"other", st.self().Card.Address)
	}
	return st
}

// renew extends or ends the lease of the holder of a key. The caller holds mu.
func (s *Site) renew(from key, m *renewal) error {
	l, e := s.links[from], s.standing.Load().Roster.find(from)
	switch {
	case e != nil && e.Removed:
		return errRemoved()
	case l == nil || l.open.Err() != nil:
		return errStranger()
	case m.Process == l.ended: // its farewell has overtaken this
		return nil
	case m.Leaving:
		l.left, l.ended = true, m.Process
		s.leases.Release(l.name)
		s.changed.Send()
		return nil
	}
	l.left, l.failure = false, ""
	return s.leases.Renew(lease.Lease{Name: l.name, Address: e.Card.Address, Version: e.Card.Version}, m.Interval)
}

// forget leaves the site, on the word of a member. The caller holds changing.
func (s *Site) forget(ctx context.Context, informant string) {
	st := s.standing.Load()
	s.cfg.Log.Warn("this server has been removed from its site; it can join again with a new join file, under a new name",
		"name", st.self().Name, "toldBy", informant)
	st = st.outside()
	s.saveOrWarn(ctx, st)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.adopt(st)
}
