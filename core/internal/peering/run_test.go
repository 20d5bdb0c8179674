package peering

import (
	"io"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/store"
)

func TestSite_AloneCostsNothing(t *testing.T) {
	test(t, func(n *network) {
		s := n.prepare().start()
		pass(10 * time.Minute)
		n.sees("machine", s)
		_, err := os.Stat(filepath.Join(s.dir, "pki", "peer.key"))
		if n.dials.Load() != 0 || s.disk.commits.Load() != 0 || err == nil {
			n.Errorf("%d dials, %d commits, and for peer.key the error %v; want no trace", n.dials.Load(), s.disk.commits.Load(), err)
		}
	})
}

func TestSite_SteadyRenewalsWriteAndLogNothing(t *testing.T) {
	test(t, func(n *network) {
		a, b, c := n.site()
		pass(time.Minute)
		changed := a.Changed()
		traces := func() [3]int {
			return [3]int{int(a.disk.commits.Load() + b.disk.commits.Load() + c.disk.commits.Load()), len(a.log.String() + b.log.String() + c.log.String()), int(n.dials.Load())}
		}
		before := traces()
		n.writes.Store(0)
		pass(60 * interval)
		if after := traces(); after != before {
			n.Errorf("commits, log and dials went from %v to %v", before, after)
		}
		if got := n.writes.Load(); got != 3*60 {
			n.Errorf("%d requests, want one for each pair and interval", got)
		}
		select {
		case <-changed:
			n.Error("a watcher was woken")
		default:
		}

		b.stop()
		n.sees("a b c", b.start(), a, c)
		if after := traces(); after[0] != before[0] {
			n.Errorf("a plain restart made %d commits", after[0]-before[0])
		}
	})
}

func TestSite_AMemberThatStopsIsLeftAtOnce(t *testing.T) {
	test(t, func(n *network) {
		a, b, c := n.site()
		b.stop()
		n.sees("a b:Left c", a, c)
		pass(10 * time.Minute)
		n.sees("a b:Left c", a, c)
		n.sees("a b c", b.start(), a, c)
	})
}

func TestSite_ARenewalCannotOvertakeAFarewell(t *testing.T) {
	test(t, func(n *network) {
		a, b, _ := n.site()
		late := b.say(b.standing.Load(), a.standing.Load().digest)
		b.stop()
		n.check(a.hear(n.Context(), b.standing.Load().Self, late))
		n.sees("a b:Left c", a)
	})
}

func TestSite_AMemberThatIsCutOffIsLostWhenItsLeaseEnds(t *testing.T) {
	test(t, func(n *network) {
		a, b, c := n.site()
		n.setCut(b, true)
		pass(ttl - time.Millisecond)
		n.sees("a b c", a, b, c)
		pass(time.Millisecond)
		n.sees("a b:Lost c", a, c)
		n.sees("a:Lost b c:Lost", b)
		pass(10 * time.Minute)
		if got := a.Members(n.Context())[1].Message; got != "it does not answer" {
			n.Errorf("message = %q", got)
		}
		a.logged("peer is Lost")

		n.setCut(b, false)
		pass(interval + patience)
		n.sees("a b c", a, b, c)
	})
}

func TestSite_OneLostRenewalLosesNobody(t *testing.T) {
	test(t, func(n *network) {
		a, b, c := n.site()
		pass(interval - time.Second)
		n.setCut(b, true)
		pass(2 * time.Second)
		n.setCut(b, false)
		for range 100 {
			pass(interval / 20)
			n.sees("a b c", a, b, c)
		}
	})
}

func TestSite_EachLeaseLastsByItsHoldersInterval(t *testing.T) {
	test(t, func(n *network) {
		a := n.found("a")
		slow, quick := a.invited("slow"), a.invited("quick")
		slow.cfg.Interval, quick.cfg.Interval = time.Minute, time.Second
		slow.start()
		quick.start()
		for range 300 {
			pass(700 * time.Millisecond)
			n.sees("a quick slow", a, slow, quick)
		}
		n.setCut(slow, true)
		n.setCut(quick, true)
		pass(ttl)
		n.sees("a quick:Lost slow", a)
	})
}

func TestSite_FindsEachOtherAgain(t *testing.T) {
	for name, tc := range map[string]struct {
		happen func(a, b, c *server)
		want   string
	}{
		"one moves while it runs": {want: "a b c", happen: func(_, _, c *server) {
			n, from := c.n, c.cfg.Address.String()
			c.cfg.Address = n.newAddress()
			n.mu.Lock()
			n.listeners[c.cfg.Address.String()] = n.listeners[from]
			delete(n.listeners, from)
			n.mu.Unlock()
			c.Move(n.Context(), c.cfg.Address)
		}},
		"all restart": {want: "a b c", happen: func(a, b, c *server) {
			a.kill()
			b.kill()
			c.kill()
			c.start()
			a.start()
			b.start()
		}},
		"the inviter is gone and one has moved": {want: "a b:Lost c", happen: func(a, b, c *server) {
			b.kill()
			a.kill()
			c.kill()
			a.start()
			c.move()
		}},
		"two have moved and the third tells them": {want: "a b c", happen: func(a, _, c *server) {
			c.stop()
			a.move()
			c.move()
		}},
		"one was away when the other joined, and the inviter is gone": {want: "a b:Lost c d", happen: func(a, b, c *server) {
			a.stop()
			c.stop()
			b.invite("d")
			b.kill()
			a.start()
			c.start()
		}},
		"two have swapped addresses": {want: "a b c", happen: func(a, _, c *server) {
			a.stop()
			c.stop()
			a.cfg.Address, c.cfg.Address = c.cfg.Address, a.cfg.Address
			a.start()
			c.start()
		}},
		"all have moved and the operator says where": {want: "a b c", happen: func(a, b, c *server) {
			b.stop()
			c.stop()
			a.move()
			b.move()
			c.move()
			pass(time.Minute)
			a.n.sees("a b:Lost c:Lost", a)
			a.n.refuses(a.Find(a.n.Context(), "b", c.cfg.Address.String()), "another server answers there")
			a.n.check(a.Find(a.n.Context(), "b", b.cfg.Address.String()))
			a.n.check(a.Find(a.n.Context(), "c", "https://"+c.cfg.Address.String()))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			test(t, func(n *network) {
				a, b, c := n.site()
				tc.happen(a, b, c)
				pass(2 * interval)
				n.sees(tc.want, a, c)
				// What each has learned must outlast a restart too.
				a.stop()
				a.start()
				if got := a.standing.Load().Roster.named("c").Card.Address; got != c.cfg.Address {
					n.Errorf("a has c at %s, want %s", got, c.cfg.Address)
				}
			})
		})
	}
}

// restore puts an older record back, as restoring a backup does.
func (s *server) restore(old *store.Record) {
	must(s.disk.Commit(s.n.Context(), []store.Op{{Action: store.Put, Key: recordKey(), If: store.Present, Value: old.Value}}))
	s.stop()
}

func TestSite_AMemberRestoredFromABackupCatchesUp(t *testing.T) {
	test(t, func(n *network) {
		a, b, c := n.site()
		backup, home := must(b.disk.Get(n.Context(), recordKey())), b.cfg.Address
		b.move()
		b.move()
		n.check(a.Remove(n.Context(), "c", false))
		c.stop()
		b.restore(backup)
		b.cfg.Address = home
		n.sees("a b", b.start(), a)
		if got := a.Members(n.Context())[1].Address; got != home {
			n.Errorf("a has b at %s, want %s", got, home)
		}
	})
}

func TestSite_TwoCopiesOfAMemberDoNotFightForEver(t *testing.T) {
	test(t, func(n *network) {
		a, b, _ := n.site()
		b.stop()
		twin := n.prepare()
		n.check(os.CopyFS(twin.dir, os.DirFS(b.dir)))
		b.start()
		twin.start()
		pass(20 * interval)
		before := a.disk.commits.Load()
		if pass(20 * interval); a.disk.commits.Load() != before {
			n.Errorf("%d more commits", a.disk.commits.Load()-before)
		}
		if b.reissues > maxReissues {
			twin = b
		}
		twin.logged("one data directory must be a copy")
	})
}

func TestSite_WarnsOfAMoveToLoopback(t *testing.T) {
	test(t, func(n *network) {
		a, _, _ := n.site()
		a.stop()
		a.cfg.Address = netip.MustParseAddrPort("127.0.0.1:6443")
		a.start().logged("set a bind address")
	})
}

func TestSite_SendsAsThisServerToTheNamedPeerOnly(t *testing.T) {
	test(t, func(n *network) {
		a, b, c := n.site()
		for _, path := range []string{"/version", renewPath} {
			resp := must(a.get("c", path)) //nolint:bodyclose // it is read to its end
			if got := string(must(io.ReadAll(resp.Body))); got != "system:peer:a "+path || resp.StatusCode != http.StatusOK {
				n.Errorf("GET %s = %d %q, want it to reach the API as system:peer:a", path, resp.StatusCode, got)
			}
		}
		b.stop()
		c.stop()
		c.cfg.Address = b.cfg.Address
		c.start()
		_, err := a.get("b", "/version") //nolint:bodyclose // there is none
		n.refuses(err, "another server answers there")
	})
}

func TestSite_EndsTheStreamsOfAPeerThatIsCutOff(t *testing.T) {
	test(t, func(n *network) {
		a, b, _ := n.site()
		resp, err := a.get("b", "/watch")
		n.check(err)
		defer resp.Body.Close()
		pass(10 * interval)
		n.setCut(b, true)
		began := time.Now()
		if _, err := io.ReadAll(resp.Body); err == nil || time.Since(began) == 0 || time.Since(began) > ttl {
			n.Errorf("the stream ended with %v, %s after the cut; want an error within %s", err, time.Since(began), ttl)
		}
	})
}

func TestSite_TriesAgainSoonAfterAStartWithoutANetwork(t *testing.T) {
	test(t, func(n *network) {
		a := n.found("a")
		b := a.invite("b")
		b.stop()
		pass(10 * interval)
		b.cfg.Address, b.cfg.Interval = n.newAddress(), time.Hour
		n.setCut(b, true)
		n.sees("a:Lost b", b.start())
		n.setCut(b, false)
		pass(2 * patience)
		n.sees("a b", a, b)
	})
}

func TestSite_StartsAloneWithoutItsKeyOrItsRecord(t *testing.T) {
	test(t, func(n *network) {
		a, b, c := n.site()
		b.stop()
		path := filepath.Join(b.dir, "pki", "peer.key")
		secret := must(os.ReadFile(path))
		n.check(os.WriteFile(path, secret[:50], 0o600))
		n.refuses(b.try(), "peer.key is damaged")
		n.check(os.Remove(path))
		n.sees("machine", b.start())
		b.logged("restore that file")
		b.stop()
		n.check(os.WriteFile(path, secret, 0o600))
		n.sees("a b c", b.start())

		c.restore(&store.Record{Value: store.Value{Body: []byte("{")}})
		n.sees("a b c", c.start(), a) // its join file still gives it the same key
		c.logged("list of peers is damaged")
	})
}
