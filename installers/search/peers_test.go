package search_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/search"
)

const peers = "/apis/outrigger.io/v1/peers"

// joinEdge starts a peer of s, named edge, and waits until s knows it.
func (s *server) joinEdge(cfg core.Config) *server {
	const name = "edge"
	s.t.Helper()
	invitation, err := core.NewAdmin(s.DataDir).InvitePeer(s.t.Context(), name)
	if err != nil {
		s.t.Fatal(err)
	}
	cfg.Peers.JoinFile = filepath.Join(s.t.TempDir(), "join")
	if err := os.WriteFile(cfg.Peers.JoinFile, invitation, 0o600); err != nil {
		s.t.Fatal(err)
	}
	peer := start(s.t, cfg)
	coretest.Eventually(s.t, func() error {
		return unless(s.get(peers+"/"+name).string("status", "state") == "Alive", name+" is not alive")
	})
	return peer
}

func TestPeer_SharesOnlyWhatItGrantsThisServer(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{ProbeInterval: 50 * time.Millisecond})
	edge := hub.joinEdge(core.Config{})
	edge.add("a")
	hub.offer("site", "", configMapKind)

	// That the caller is an administrator on both counts for nothing.
	hub.get(proxy + configMaps).lists("").warns(`member "edge" (Refused): configmaps is forbidden: User "system:peer:hub" cannot list`)
	hub.awaitStatus("site", "edge (Refused)", `"type":"Peer"`)
	refused := hub.watch(proxy+configMaps, "")
	refused.warns(`member "edge" (Refused)`)

	edge.grant("system:peer:hub", "", "share", configMapRule("get, list, watch"))
	refused.ends()
	watch := hub.watch(proxy+configMaps, "resourceVersion="+hub.get(proxy+configMaps).lists("edge:a").warns().rv())
	hub.awaitStatus("site", `"2/2"`)
	hub.merge(proxy+configMaps+"/a", `data: {k: w}`).fails(403, `User "system:peer:hub" cannot patch`)

	edge.grant("system:peer:hub", "", "share", configMapRule("get, list, watch, patch"))
	hub.merge(proxy+configMaps+"/a", `data: {k: w}`).is(http.StatusOK)
	watch.sees("MODIFIED", "edge:a")

	edge.Close()
	hub.awaitStatus("site", "edge (Left)")
	hub.get(cache + configMaps).lists("").warns(`member "edge" (Left)`)
}

func TestPeer_ThatHangsIsAlwaysReportedInTheSameWords(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{MemberTimeout: 20 * time.Millisecond})
	edge := hub.joinEdge(core.Config{Filters: []filters.Filter{func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == configMaps {
				hang(w, r)
			}
			next.ServeHTTP(w, r)
		})
	}}})
	edge.grant("system:peer:hub", "", "share", configMapRule("list"))
	hub.offer("site", "clusterNames: [edge]", configMapKind)
	for range 20 {
		hub.get(cache + configMaps).lists("").warns(`member "edge" (Unavailable): no answer within 20ms`)
	}
}

func TestPeer_MustGrantDiscoveryForAKindOfItsOwn(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	edge := hub.joinEdge(withDials())
	edge.post(dials, dial("a", 1)).is(http.StatusCreated)
	edge.grant("system:peer:hub", "", "share", `{apiGroups: [example.com], resources: [dials], verbs: [list]}`)
	hub.offer("site", "", dialKind)
	hub.get(cache + dials).is(http.StatusNotFound).warns("system:discovery")
	hub.awaitStatus("site", "edge (Refused)", "system:discovery")

	edge.grant("system:peer:hub", "", "discover", `{nonResourceURLs: ["/apis/*"], verbs: [get]}`)
	hub.get(cache + dials).lists("edge:a").warns()
}

func TestPeer_KeepsItsNameFromAnOlderCluster(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	hub.addCluster("edge", hub, "admin")
	edge := hub.joinEdge(core.Config{})
	edge.add("a")
	edge.grant("system:peer:hub", "", "share", configMapRule("list"))
	hub.offer("site", "clusterNames: [edge]", configMapKind)
	hub.get(cache + configMaps).lists("edge:a").warns(`member "cluster:edge" (Unavailable): a peer has this Cluster's name`)
}

func TestSearch_WorksWithTheKindPeerTurnedOff(t *testing.T) {
	t.Parallel()
	hub := start(t, core.Config{Installers: []installers.APIInstaller{search.New(search.Config{})}, RuntimeConfig: map[string]bool{"outrigger.io/v1": false}})
	hub.add("a")
	hub.offer("site", "", configMapKind)
	hub.get(cache + configMaps).lists("local:a").warns()
}
