package peering

import (
	"context"
	"net/netip"
)

func (s *Site) ownAddress() netip.AddrPort { return *s.address.Load() }

// Move gives the server a new address, and tells the members at once.
func (s *Site) Move(ctx context.Context, address netip.AddrPort) {
	s.changing.Lock()
	defer s.changing.Unlock()
	if *s.address.Swap(&address) == address {
		return
	}
	st := s.standing.Load()
	if st.credential != nil {
		st = s.withOwnCard(st)
		s.saveOrWarn(ctx, st)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.adopt(st)
	for _, l := range s.links {
		l.protocol.CloseIdleConnections() // they may start at the old address
		signal(l.moved)
	}
}
