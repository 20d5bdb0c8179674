package peering

import (
	"context"
	"time"

	"github.com/outrigger-project/outrigger/installers/peers"
)

// Changed returns a channel that is closed when the answer of Members may have
// changed. Call it before Members, so as to miss nothing.
func (s *Site) Changed() <-chan struct{} { return s.changed.Next() }

// Members returns this server and its peers. Just after a start it waits a moment
// for their answers, so that a restart here does not show them all as Lost.
func (s *Site) Members(ctx context.Context) []peers.Member {
	if !s.standing.Load().alone() {
		s.awaitSurvey(ctx)
	}
	return s.members()
}

func (s *Site) awaitSurvey(ctx context.Context) {
	select {
	case <-s.surveyed:
	case <-ctx.Done():
	case <-time.After(briefly): // Run may be held up
	}
}

func (s *Site) members() []peers.Member {
	s.mu.Lock()
	defer s.mu.Unlock()
	st := s.standing.Load()
	if st.credential == nil {
		return []peers.Member{{Name: s.ownName(st), Address: s.ownAddress(), Version: s.cfg.Version, State: peers.Alive, Self: true}}
	}
	var members []peers.Member
	for i := range st.Roster {
		e := &st.Roster[i]
		if e.Removed {
			continue
		}
		m := peers.Member{Name: e.Name, Address: e.Card.Address, Version: e.Card.Version, State: peers.Alive, Self: e.Key == st.Self}
		if m.Self {
			m.Address, m.Version = s.ownAddress(), s.cfg.Version
		} else {
			m.State, m.Message = s.stateOf(s.links[e.Key])
		}
		if !e.founder() {
			m.InvitedBy = st.Roster.find(e.Sponsor).Name
		}
		members = append(members, m)
	}
	return members
}

func (s *Site) ownName(st *standing) string {
	switch {
	case st.credential != nil:
		return st.self().Name
	case s.cfg.Name != "":
		return s.cfg.Name
	}
	return s.cfg.DefaultName
}

// stateOf also says why a member is Lost. The caller holds mu.
func (s *Site) stateOf(l *link) (state peers.State, why string) {
	switch {
	case s.leases.Held(l.name):
		return peers.Alive, ""
	case l.left:
		return peers.Left, ""
	}
	return peers.Lost, l.failure
}
