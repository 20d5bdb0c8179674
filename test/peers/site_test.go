package peers

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

const (
	// quick makes a lease last a second and a half.
	quick = "--endpoint-reconcile-interval=1s"
	// slow rules out that a timer has brought about what a test waits for.
	slow = "--endpoint-reconcile-interval=1h"
)

// server is a running server, with the flags to start it again.
type server struct {
	*harness.Server
	t     testing.TB
	flags []string
}

func startIn(t testing.TB, dir string, flags ...string) *server {
	t.Helper()
	return &server{harness.StartIn(t, dir, flags...), t, flags}
}

func start(t testing.TB, flags ...string) *server {
	t.Helper()
	return startIn(t, filepath.Join(t.TempDir(), "data"), flags...)
}

// peer runs `outrigger peer` on the server's data directory.
func (s *server) peer(args ...string) harness.Result {
	s.t.Helper()
	return harness.Outrigger.Run(s.t, slices.Concat([]string{"peer"}, args, []string{"--data-dir", s.DataDir})...)
}

// invitation returns the flag with which a server joins under a name.
func (s *server) invitation(name string) string {
	s.t.Helper()
	return "--join=" + s.Invite(s.t, name)
}

// site starts a, b and c, each invited by the one before.
func site(t *testing.T, flags ...string) (a, b, c *server) {
	t.Helper()
	t.Parallel()
	a = start(t, append(slices.Clip(flags), "--peer-name=a")...)
	b = start(t, append(slices.Clip(flags), a.invitation("b"))...)
	c = start(t, append(slices.Clip(flags), b.invitation("c"))...)
	for _, s := range []*server{a, b, c} {
		s.sees("a b c")
	}
	return a, b, c
}

func (s *server) address() string { return strings.TrimPrefix(s.Config.Host, "https://") }

func (s *server) stop() {
	s.t.Helper()
	harness.Must(s.t, s.Stop())
}

// again starts a server that has ended, where it was.
func (s *server) again() {
	s.t.Helper()
	was, err := url.Parse(s.Config.Host)
	if err != nil {
		s.t.Fatal(err)
	}
	s.Server = harness.StartIn(s.t, s.DataDir, append(slices.Clip(s.flags), "--secure-port="+was.Port())...)
}

// elsewhere starts a server that has ended, on another port.
func (s *server) elsewhere() {
	s.t.Helper()
	s.Server = harness.StartIn(s.t, s.DataDir, s.flags...)
}

func (s *server) peers() wire.Resource {
	return s.Client(s.t).Resource("outrigger.io/v1", "Peer", "peers", "")
}

// view sums up the peers, as in "a b:Lost". The state Alive goes without saying.
func (s *server) view() string {
	s.t.Helper()
	list := s.peers().List("").Is(200)
	names := list.Strings("items", "metadata.name")
	for i, state := range list.Strings("items", "status.state") {
		names[i] = strings.TrimSuffix(names[i]+":"+state, ":Alive")
	}
	return strings.Join(names, " ")
}

func (s *server) sees(want string) {
	s.t.Helper()
	wire.Eventually(s.t, func() error {
		got := s.view()
		return wire.Holds(got == want, "%s sees %q, want %q", s.address(), got, want)
	})
}
