package changes

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func link(name, address string) string {
	return fmt.Sprintf("{apiVersion: net.example.com/v1, kind: Interface, metadata: {name: %s}, spec: {addresses: [%s]}}", name, address)
}

func (s *site) interfaces() wire.Resource {
	return s.api.Resource("net.example.com/v1", "Interface", "interfaces", "")
}

// disk returns the files that netconfig has written.
func (s *site) disk() map[string]string {
	files := map[string]string{}
	paths, _ := filepath.Glob(filepath.Join(s.DataDir, "plugins", "netconfig", "*.network"))
	for _, path := range paths {
		text, _ := os.ReadFile(path) // one that has just gone shows as empty
		files[filepath.Base(path)] = string(text)
	}
	return files
}

// goodNetwork sets one up, and returns a check that it is back, in the API and on disk.
func (s *site) goodNetwork() (awaitBack func()) {
	s.t.Helper()
	s.outrigger("apply -f - --revert-unless-ready=1h", link("lan", "192.0.2.1/24")).Says("was confirmed")
	files, uid := s.disk(), s.interfaces().Get("lan").UID()
	if !strings.Contains(files["10-lan.network"], "Address=192.0.2.1/24") {
		s.t.Fatalf("lan is Ready, but the files are %q", files)
	}
	return func() {
		s.t.Helper()
		s.interfaces().AwaitGone("wan")
		s.interfaces().Await("lan", `metadata: {uid: "`+uid+`"}, spec: {addresses: [192.0.2.1/24]}, status: {conditions: [{type: Ready, status: "True"}]}`)
		wire.Eventually(s.t, func() error {
			now := s.disk()
			return wire.Holds(maps.Equal(now, files), "the files are %q, want %q", now, files)
		})
	}
}

// badNetwork puts a change on trial, and reports whether it was seen on disk before that ended.
func (s *site) badNetwork(name string, seconds int) (seen bool) {
	s.t.Helper()
	s.outrigger(fmt.Sprintf("apply -f - --name %s --confirm-within %ds", name, seconds), link("lan", "198.51.100.1/24"), link("wan", "203.0.113.1/24")).OK()
	wire.Eventually(s.t, func() error {
		files := s.disk()
		seen = strings.Contains(files["10-lan.network"], "198.51.100.1") && files["10-wan.network"] != ""
		return wire.Holds(seen || s.sets().Get(name).String("status.phase") != "OnTrial", "the files are %q", files)
	})
	return seen
}

// longEnough runs a trial again, for twice as long, while the machine is too slow for it.
func longEnough(t *testing.T, run func(name string, seconds int) (inTime bool)) {
	t.Helper()
	for seconds := 2; !run(fmt.Sprint("within", seconds), seconds); seconds *= 2 {
		if seconds >= 64 {
			t.Fatal("even a trial of a minute is over too soon")
		}
	}
}

func TestNetconfig_IsBackOnDiskUnlessConfirmed(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *site) {
		awaitBack := s.goodNetwork()
		longEnough(t, func(name string, seconds int) bool {
			seen := s.badNetwork(name, seconds)
			s.sets().Await(name, `status: {phase: Reverted, reason: NotConfirmed}`)
			awaitBack()
			s.outrigger("confirm " + name).Refuses("reverted")
			return seen
		})
	}, harness.Netconfig)
}

func TestNetconfig_IsBackOnDiskAfterARestart(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *site) {
		awaitBack := s.goodNetwork()
		if !s.onEtcd {
			s.badNetwork("bad", 3600)
			s.Kill()
			s.restart()
			s.sets().Get("bad").Has(`status: {phase: Reverted, reason: Restarted}`)
			awaitBack()
			return
		}
		// Other replicas may be serving, so only the deadline reverts.
		longEnough(t, func(name string, seconds int) bool {
			s.badNetwork(name, seconds)
			s.Kill()
			leftBad := strings.Contains(s.disk()["10-lan.network"], "198.51.100.1")
			s.restart()
			s.sets().Await(name, `status: {phase: Reverted, reason: NotConfirmed}`)
			awaitBack()
			return leftBad
		})
	}, harness.Netconfig)
}

func TestNetconfig_KeepsAConfirmedChangeWhichUndoTakesBack(t *testing.T) {
	onBothStores(t, func(_ *testing.T, s *site) {
		awaitBack := s.goodNetwork()
		s.outrigger("apply -f - --confirm-within 1h --revert-unless-ready", link("lan", "198.51.100.1/24")).Says("unless you run: outrigger confirm")
		s.outrigger("confirm").Says("was confirmed")
		s.Kill()
		s.restart()
		s.interfaces().Get("lan").Has(`spec: {addresses: [198.51.100.1/24]}`)
		s.outrigger("history interface lan").Says(`revision 2: updated by admin .*- +- 192.0.2.1/24\n +\+ +- 198.51.100.1/24.*revision 1: created by admin`)
		s.outrigger("undo interface lan").Says("restored to revision 1")
		awaitBack()
	}, harness.Netconfig)
}
