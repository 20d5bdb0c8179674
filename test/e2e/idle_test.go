package e2e

import (
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

func TestIdle_WritesNothing(t *testing.T) {
	t.Parallel()
	s := start(t, withPlugins(t, harness.Netconfig))
	const lan = `spec: {addresses: [192.0.2.1/24]}`
	s.define("Gadget").Add("a", "")
	s.interfaces().Apply("lan", "me", lan).Is(201)
	s.interfaces().Await("lan", ready)
	before, log := harness.Files(t, s.DataDir), s.Output()

	// Neither reads, nor probes, nor writes that change nothing count as work.
	for _, path := range []string{"/healthz", "/livez", "/readyz", "/openapi/v2", "/apis/net.example.com/v1/links"} {
		s.Fetch(path).Is(200)
	}
	s.interfaces().Apply("lan", "me", lan).Is(200)
	s.configMaps().With("dryRun=All").Add("a", "")
	// This outlasts the 10 seconds after which the server renews its lease.
	s.configMaps().Watch("timeoutSeconds=11&allowWatchBookmarks=true").Ends()

	for path, now := range harness.Files(t, s.DataDir) {
		if then := before[path]; then == nil || !now.ModTime().Equal(then.ModTime()) {
			t.Errorf("%s was written", path)
		}
	}
	if added := s.Output()[len(log):]; added != "" {
		t.Errorf("the log grew by:\n%s", added)
	}
}
