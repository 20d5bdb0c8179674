package peering

import (
	"crypto/tls"
	"io"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"
)

// twin returns another server that has the same join file.
func (s *server) twin() *server {
	twin := s.n.prepare()
	twin.cfg.JoinFile = s.cfg.JoinFile
	return twin
}

func TestJoin_ShowsEveryoneToEveryoneAtOnce(t *testing.T) {
	test(t, func(n *network) {
		a, b, c := n.site()
		n.sees("a b c", a, b, c)
		if got := a.Members(n.Context())[2]; got.InvitedBy != "b" || got.Address != c.cfg.Address || got.Version != "v1" || got.Self {
			n.Errorf("a has c as %+v", got)
		}
	})
}

func TestJoin_WorksOnceAndAfterTheInvitersRestart(t *testing.T) {
	test(t, func(n *network) {
		a := n.found("a")
		b := a.invited("b")
		token := must(readJoinFile(b.cfg.JoinFile)).token
		if strings.Contains(string(must(a.disk.Get(n.Context(), recordKey())).Body), token) {
			n.Error("the store holds the token")
		}
		a.kill()
		n.refuses(b.try(), "cannot reach the inviter at 192.0.2.1:6443")
		pass(1000 * time.Hour)
		n.sees("a b", a.start(), b.start())

		a.stop()
		a.start()
		n.refuses(b.twin().try(), "the join file has been used")
		n.sees("a b", a, b)
	})
}

func TestJoin_CanBeRepeatedAfterACrash(t *testing.T) {
	test(t, func(n *network) {
		a := n.found("a")
		b := a.invited("b")
		a.disk.full.Store(true)
		n.refuses(b.try(), "the inviter refuses: save the list of peers")
		n.sees("a", a)

		a.disk.full.Store(false)
		b.disk.full.Store(true) // the inviter has admitted it, and it keeps nothing of that
		n.refuses(b.try(), "no space left")
		pass(ttl)
		n.sees("a b:Lost", a)
		n.refuses(b.twin().try(), "the join file has been used")

		b.disk.full.Store(false)
		b.move()
		n.sees("a b", a, b)
		if got := a.Members(n.Context())[1].Address; got != b.cfg.Address {
			n.Errorf("a has b at %s, want %s", got, b.cfg.Address)
		}
	})
}

// Strangers who never finish their requests take all of the strangers' slots.
func TestJoin_WaitsItsTurnWhileMembersRenew(t *testing.T) {
	test(t, func(n *network) {
		a, b, _ := n.site()
		x := a.invited("x")
		for range 40 {
			conn := tls.Client(must(n.dial(n.Context(), "stranger", a.cfg.Address.String())), pinned(protocolHost, must(a.Site.cfg.credential("stranger")), a.standing.Load().Self))
			must(io.WriteString(conn, "POST "+joinPath+" HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n"))
			defer conn.Close()
		}
		pass(time.Second)
		n.check(b.Find(n.Context(), "a", a.cfg.Address.String()))
		began := time.Now()
		n.sees("a b c x", x.start(), a)
		if time.Since(began) == 0 {
			n.Error("the joiner did not have to wait")
		}
	})
}

func TestJoin_ARestartNeedsNeitherInviterNorFile(t *testing.T) {
	test(t, func(n *network) {
		a, b, c := n.site()
		b.stop()
		c.stop()
		n.sees("a b:Lost c", c.start())
		c.stop()
		n.check(os.Remove(c.cfg.JoinFile))
		n.sees("a b:Lost c", c.start())
		n.sees("a b:Left c", a)
		n.refuses(c.twin().try(), "no such file")
	})
}

func TestJoin_RefusesWithTheWayOut(t *testing.T) {
	edit := func(s *server, change func(*joinFile)) *server {
		f := must(readJoinFile(s.cfg.JoinFile))
		change(f)
		s.n.check(os.WriteFile(s.cfg.JoinFile, f.text("a"), 0o600))
		return s
	}
	for name, tc := range map[string]struct {
		joiner func(a, b, x *server) *server
		want   string
	}{
		"a replaced file": {want: "used, replaced, withdrawn or altered", joiner: func(a, _, x *server) *server {
			a.invited("x")
			return x
		}},
		"a withdrawn file": {want: "used, replaced, withdrawn or altered", joiner: func(a, _, x *server) *server {
			a.n.check(a.Remove(a.n.Context(), "x", false))
			return x
		}},
		"another name in the file": {want: "used, replaced, withdrawn or altered", joiner: func(_, _, x *server) *server {
			return edit(x, func(f *joinFile) { f.name = "y" })
		}},
		"another server at the address": {want: "another server answers there", joiner: func(_, b, x *server) *server {
			return edit(x, func(f *joinFile) { f.address = b.cfg.Address })
		}},
		"a name that was taken meanwhile": {want: `the name "x" is not free: a peer has it`, joiner: func(_, b, x *server) *server {
			b.invite("x")
			return x
		}},
		"another name by flag": {want: `the file invites "x", but the peer name is set to "y"`, joiner: func(_, _, x *server) *server {
			x.cfg.Name = "y"
			return x
		}},
		"a joiner on loopback": {want: "set a bind address", joiner: func(_, _, x *server) *server {
			x.cfg.Address = netip.MustParseAddrPort("127.0.0.1:6443")
			return x
		}},
		"a joiner with no address": {want: "must listen on TCP", joiner: func(_, _, x *server) *server {
			x.cfg.Address = netip.AddrPort{}
			return x
		}},
		"a member": {want: `in a site already, as "b"`, joiner: func(_, b, x *server) *server {
			b.stop()
			b.cfg.JoinFile = x.cfg.JoinFile
			return b
		}},
		"the inviter itself": {want: "this server printed that file", joiner: func(a, _, x *server) *server {
			a.stop()
			a.cfg.JoinFile = x.cfg.JoinFile
			return a
		}},
	} {
		t.Run(name, func(t *testing.T) {
			test(t, func(n *network) {
				a := n.found("a")
				n.refuses(tc.joiner(a, a.invite("b"), a.invited("x")).try(), tc.want)
			})
		})
	}
}

func TestInvite_RefusesANameThatIsNotFree(t *testing.T) {
	test(t, func(n *network) {
		a, _, _ := n.site()
		n.check(a.Remove(n.Context(), "c", false))
		before := a.disk.commits.Load()
		for name, want := range map[string]string{
			"a": "the inviting server's own", "b": "a peer has it", "c": "a removed peer had it",
			"": "cannot name a server", "B": "cannot name a server", "x:y": "cannot name a server", "x\ny": `"x\ny" cannot name`,
		} {
			_, err := a.Invite(n.Context(), name)
			n.refuses(err, want)
		}
		if a.disk.commits.Load() != before {
			n.Error("a refused invitation was stored")
		}
	})
}

func TestSite_KeepsItsNameOnceItHasPeers(t *testing.T) {
	test(t, func(n *network) {
		a := n.found("first")
		early := a.invited("early")
		a.stop()
		a.cfg.Name = "a"
		a.start().logged("no longer work")
		b := a.invite("b")
		n.refuses(early.try(), "another server answers there")

		a.stop()
		a.cfg.Name = "other"
		n.refuses(a.try(), `its peers know it as "a"`)
		a.cfg.Name = ""
		n.sees("a b", a.start(), b)
	})
}
