package peering

import (
	"io"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"testing"
	"time"
)

func TestRemove_HoldsEverywhereAndForGood(t *testing.T) {
	test(t, func(n *network) {
		a, b, c := n.site()
		away := a.invite("away")
		away.stop()
		n.check(a.Remove(n.Context(), "b", true))
		n.sees("a away:Left b c", a)

		n.check(a.Remove(n.Context(), "b", false))
		n.sees("a away:Left c", a, c) // whom b invited stays
		a.kill()
		b.kill()
		n.sees("a:Lost away c", away.start())

		c.stop()
		away.stop()
		away.start()
		n.sees("machine", b.start())
		b.logged("has been removed from its site")
		b.stop()
		dials := n.dials.Load()
		away.stop()
		n.sees("machine", b.start())
		if pass(time.Hour); n.dials.Load() != dials {
			n.Error("the removed server still calls")
		}
	})
}

func TestRemove_LetsTheMachineJoinAgainUnderANewName(t *testing.T) {
	test(t, func(n *network) {
		a, b, c := n.site()
		n.check(a.Remove(n.Context(), "c", false))
		pass(ttl)
		c.stop()
		n.check(os.WriteFile(c.cfg.JoinFile, must(b.Invite(n.Context(), "c2")), 0o600))
		n.sees("a b c2", c.start(), a, b)
	})
}

func TestRemove_RefusesWhatItCannotDo(t *testing.T) {
	test(t, func(n *network) {
		a, b, _ := n.site()
		n.refuses(a.Remove(n.Context(), "a", false), "remove it on any other member")
		n.refuses(a.Remove(n.Context(), "nobody", false), `no peer named "nobody"`)
		a.disk.full.Store(true)
		n.refuses(a.Remove(n.Context(), "b", false), "no space left")
		n.sees("a b c", a, b)
	})
}

func TestRemove_EndsOpenStreamsAndRefusesOpenConnections(t *testing.T) {
	test(t, func(n *network) {
		a, b, _ := n.site()
		inbound, outbound := must(b.get("a", "/watch")), must(a.get("b", "/watch")) //nolint:bodyclose // they are read to their ends
		start := time.Now()
		n.check(a.Remove(n.Context(), "b", false))
		_, _ = io.Copy(io.Discard, inbound.Body)
		_, _ = io.Copy(io.Discard, outbound.Body)
		resp, err := b.get("a", "/version")
		n.check(err)
		defer resp.Body.Close()
		if took := time.Since(start); took > 0 || resp.StatusCode != http.StatusUnauthorized {
			n.Errorf("after %s the removed peer gets %d, want 401 at once", took, resp.StatusCode)
		}
	})
}

func TestRemove_CountsOnAFullDiskAndIsStoredLater(t *testing.T) {
	test(t, func(n *network) {
		a, b, c := n.site()
		b.stop()
		c.disk.full.Store(true)
		n.check(a.Remove(n.Context(), "b", false))
		pass(5 * interval)
		n.sees("a c", c)
		c.logged("in force but not stored")

		c.disk.full.Store(false)
		pass(ttl)
		a.stop()
		c.stop()
		n.sees("a:Lost c", c.start())
	})
}

func TestRemove_VoidsWhatTheRemovedServerDoesLater(t *testing.T) {
	test(t, func(n *network) {
		a, b, c := n.site()
		b.stop()
		c.stop()
		n.check(a.Remove(n.Context(), "c", false))
		a.stop()

		// Neither b nor c has heard of the removal.
		b.start()
		late := c.start().invite("late")
		later := late.invite("later")
		n.sees("a:Lost b c late later", b)
		a.start()
		pass(2 * ttl)
		n.sees("a b", a, b)
		n.sees("machine", c, late, later)
	})
}

func TestSite_ANameThatIsGivenTwiceIsNobodys(t *testing.T) {
	test(t, func(n *network) {
		a, b, c := n.site()
		b.stop()
		c.stop()
		first := a.invite("x")
		a.stop()
		first.stop()
		second := b.start().invite("x")
		a.start()
		first.start()
		pass(2 * ttl)
		n.sees("a b c:Lost", a, b)
		n.sees("machine", first, second)
	})
}

// tells sends a renewal from s to the server at an address.
func (s *server) tells(to *server, edit func(m *renewal, own *credential)) error {
	st := s.standing.Load()
	m := s.say(st, "")
	m.Roster = slices.Clone(m.Roster)
	edit(m, st.credential)
	via := &http.Transport{DialContext: s.Site.cfg.Dial, TLSClientConfig: pinned(protocolHost, st.credential, to.standing.Load().Self), DisableKeepAlives: true}
	_, err := post(s.n.Context(), via, to.cfg.Address, renewPath, m)
	return err
}

func TestSite_AMemberSpeaksOnlyForItself(t *testing.T) {
	elsewhere := netip.MustParseAddrPort("198.51.100.1:1")
	newcomer := func(sponsor key, signer *credential) entry {
		own := newCredential(9)
		e := entry{Key: own.key, Name: "x", Sponsor: sponsor, Card: card{Serial: 1, Address: elsewhere}}
		e.Card.Signature, e.Admission = own.sign(e.statement()), signer.sign(e.admission())
		return e
	}
	for name, tc := range map[string]struct {
		claim func(m *renewal, own *credential)
		want  string
	}{
		"that another has moved": {want: "does not bear its signature", claim: func(m *renewal, own *credential) {
			e := m.Roster.named("b")
			e.Card.Serial, e.Card.Address = 9, elsewhere
			e.Card.Signature = own.sign(e.statement())
		}},
		"that it has another's name": {want: "does not bear its signature", claim: func(m *renewal, own *credential) {
			e := m.Roster.find(own.key)
			e.Name, e.Card.Serial = "b", 9
			e.Card.Signature = own.sign(e.statement())
		}},
		"that another has invited someone": {want: "no member of this site has invited", claim: func(m *renewal, own *credential) {
			m.Roster = append(m.Roster, newcomer(m.Roster.named("a").Key, own))
		}},
		"that there is a second founder": {want: "no member of this site has invited", claim: func(m *renewal, own *credential) {
			m.Roster = append(m.Roster, newcomer(key{}, own))
		}},
		"an endless lease": {want: "an interval of at most 1h", claim: func(m *renewal, _ *credential) { m.Interval = 1 << 62 }},
		"too many members": {want: "at most 1000 members", claim: func(m *renewal, _ *credential) { m.Roster = make(roster, maxEntries+1) }},
	} {
		t.Run(name, func(t *testing.T) {
			test(t, func(n *network) {
				a, b, c := n.site()
				b.stop()
				before := a.standing.Load()
				n.check(c.tells(a, func(*renewal, *credential) {}))
				n.refuses(c.tells(a, tc.claim), tc.want)
				if n.sees("a b:Left c", a); a.standing.Load() != before {
					n.Error("the roster has changed")
				}
			})
		})
	}
}

func TestSite_AStrangerChangesNothing(t *testing.T) {
	test(t, func(n *network) {
		a, b, c := n.site()
		stranger := n.found("stranger")
		stranger.invited("nobody")
		n.check(a.Remove(n.Context(), "c", false))
		before := a.standing.Load()
		removesB := func(m *renewal, _ *credential) { m.Roster = before.Roster.without(b.standing.Load().Self) }

		n.refuses(stranger.tells(a, func(*renewal, *credential) {}), "no member of this site has invited")
		n.refuses(stranger.tells(a, removesB), "not known as a member")
		n.refuses(c.tells(a, removesB), "has been removed")
		if n.sees("a b", a, b); a.standing.Load() != before {
			n.Error("the roster has changed")
		}
	})
}
