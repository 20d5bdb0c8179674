package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestHTTP_WatchesOutliveTheRequestTimeoutOnBothVersions(t *testing.T) {
	t.Parallel()
	s := start(t) // so that only the request that is meant to has to meet the timeout
	s.admit("Validating", "secrets", newGate(t).allow)
	s.stop()
	s = startIn(t, s.DataDir, "--request-timeout=3s")
	var watches []wire.Watch
	for proto, client := range s.protocols() {
		if got := client.Fetch("/version").Is(200).Proto; got != proto {
			t.Errorf("a client that offers %s is answered in %s", proto, got)
		}
		watches = append(watches, s.configMaps().Via(client).Watch(""))
	}

	s.namespaced("v1", "Secret").Create("slow", "").Fails(504, "Timeout")
	wire.Until(t, 0, "", func() wire.Reply { return s.configMaps().Apply("a", "me", "") })
	for _, watch := range watches {
		watch.Sees("ADDED", "a")
	}
}

func TestCORS_AdmitsOnlyWholeOrigins(t *testing.T) {
	t.Parallel()
	const allowOrigin = "Access-Control-Allow-Origin"
	s := start(t, `--cors-allowed-origins=https://console.example.com,https://[a-z]+\.example\.org`)
	preflight := func(s server, origin string) wire.Reply {
		return s.withToken("").Header("Origin", origin).Header("Access-Control-Request-Method", http.MethodPatch).
			Header("Access-Control-Request-Headers", "authorization,content-type").Do(http.MethodOptions, s.configMaps().Path+"/a", "", "")
	}
	for _, origin := range []string{"https://console.example.com", "https://any.example.org"} {
		preflight(s, origin).Is(204).HasHeader(allowOrigin, origin).HasHeader("Access-Control-Allow-Methods", http.MethodPatch)
		s.Header("Origin", origin).Fetch("/api").Is(200).HasHeader(allowOrigin, origin).HasHeader("Access-Control-Allow-Credentials", "true")
		s.withToken("unknown").Header("Origin", origin).Fetch("/api").Is(401).HasHeader(allowOrigin, origin)
	}
	for _, origin := range []string{"https://console.example.com.evil.test", "http://console.example.com", "https://consoleXexample.com"} {
		preflight(s, origin).HasHeader(allowOrigin, "")
		s.Header("Origin", origin).Fetch("/api").HasHeader(allowOrigin, "")
		s.configMaps().Via(s.Header("Origin", origin)).Create("forged", "").Fails(403, "Forbidden")
	}
	preflight(start(t), "https://console.example.com").HasHeader(allowOrigin, "")
}

func TestMaxInFlight_RefusesAtOnceButSparesWatchesAndProbes(t *testing.T) {
	t.Parallel()
	s, g := start(t, "--max-requests-inflight=1"), newGate(t)
	// A read of v2 keeps its slot for as long as the conversion takes.
	stall := harness.Webhook(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { g.pass() }))
	s.defineWith("Gadget", `conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], `+stall+`}},
		versions: [{name: v1, served: true, storage: true, `+anySchema+`}, {name: v2, served: true, storage: false, `+anySchema+`}]`).Add("a", "")
	slow := inBackground(func() wire.Reply { return s.namespaced("test.example.com/v2", "Gadget").Get("a") })
	g.awaitCaller()

	r := s.configMaps()
	r.List("").Fails(429, "TooManyRequests").HasHeader("Retry-After", "1")
	r.Get("watchdog").Is(429)
	s.Fetch("/readyz").Is(200)
	watch := r.Watch("")
	r.Add("a", "")
	watch.Sees("ADDED", "a")

	g.open()
	slow()
	r.Await("a", "")
}

func TestWebhook_ThatHangsOnEverythingCanBeRemoved(t *testing.T) {
	t.Parallel()
	s := start(t)
	for _, phase := range []string{"Mutating", "Validating"} {
		t.Run(phase, func(t *testing.T) {
			s, g := s.in(t), newGate(t)
			configurations := s.admit(phase, `"*/*"`, g.allow)
			secrets := s.namespaced("v1", "Secret").With("dryRun=All")
			stuck := inBackground(func() wire.Reply { return secrets.Create("stuck", "") })
			g.awaitCaller()

			s.kubectl("delete", configurations.Plural, "hook").Says("deleted")
			secrets.Add("free", "")
			g.open()
			stuck().Is(201)
		})
	}
}

func TestAccessLog_IsKeptOnRequestAndHoldsNoToken(t *testing.T) {
	t.Parallel()
	s := start(t, withUsers(t), "--v=3")
	id := s.configMaps().Via(s.withToken("alice-token")).Get("wanted").Is(403).Header.Get("Audit-Id")
	if id == "" {
		t.Fatal("the reply has no Audit-Id")
	}
	s.AwaitOutput(t, id)
	s.AwaitOutput(t, `configmaps/wanted[^\n]*alice`)
	if strings.Contains(s.Output(), "alice-token") {
		t.Error("the log holds a token")
	}
}
