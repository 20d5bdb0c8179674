package search_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers/search"
)

func TestRegistry_RefusesWhatWouldNotWork(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	const maps = `resourceSelectors: [` + configMapKind + `], `
	for spec, want := range map[string]string{
		maps + `backendStore: {openSearch: {addresses: [a]}}`: "spec.backendStore: Forbidden: search asks the members live and stores nothing",
		maps + `backendStore: {}`:                             "spec.backendStore",
		`resourceSelectors: []`:                               "spec.resourceSelectors",
		`resourceSelectors: [{apiVersion: a/b/c, kind: A}]`:   "must be like v1 or apps/v1",
		`resourceSelectors: [{apiVersion: ../v1, kind: A}]`:   "must be like v1 or apps/v1",
		`resourceSelectors: [{apiVersion: v1, kind: "*"}]`:    "the name of one kind",

		`resourceSelectors: [{apiVersion: v1, kind: A, namespace: a/b}]`:                                         "[0].namespace",
		maps + `targetCluster: {clusterNames: ["a b"]}`:                                                          "clusterNames[0]",
		maps + `targetCluster: {exclude: ["*"]}`:                                                                 "exclude[0]",
		maps + `targetCluster: {labelSelector: {matchExpressions: [{key: a, operator: Near}]}}`:                  "operator",
		maps + `targetCluster: {fieldSelector: {matchExpressions: [{key: zone, operator: In, values: [a]}]}}`:    "use labelSelector",
		maps + `targetCluster: {fieldSelector: {matchExpressions: [{key: type, operator: In, values: [peer]}]}}`: `"Local", "Peer", "Cluster"`,
	} {
		hub.post(registries, registryOf("a", spec)).fails(422, want)
	}
}

func TestCluster_RefusesWhatWouldNotWork(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	host := strings.TrimPrefix(hub.URL(), "https://")
	for _, endpoint := range []string{"", host, "http://" + host, "https://", "https://me:hunter2@" + host, hub.URL() + "?a", hub.URL() + "#", hub.URL() + proxy} {
		got := hub.post(clusters, clusterOf("a", `secretRef: {name: a}, apiEndpoint: "`+endpoint+`"`)).fails(422, "spec.apiEndpoint")
		got.require(!strings.Contains(got.text, "hunter2"), "it repeats the password")
	}
	endpoint := `apiEndpoint: "` + hub.URL() + `", `
	hub.post(clusters, clusterOf("a", endpoint+`secretRef: {name: a, namespace: kube-system}`)).fails(422, `"outrigger-search"`)
	hub.post(clusters, clusterOf("a", endpoint+`secretRef: {name: ../a}`)).fails(422, "spec.secretRef.name")
	hub.post(clusters, clusterOf("a", endpoint+`secretRef: {name: a}, caBundle: YWJj`)).fails(422, "BEGIN CERTIFICATE")
	hub.post(clusters, clusterOf("hub", endpoint+`secretRef: {name: a}`)).fails(422, "has that name")
}

func TestCluster_ReadsItsSecretAnew(t *testing.T) {
	t.Parallel()
	hub, east, _ := startSite(t)
	east.add("a")
	for _, saved := range []string{"admin\n", "\uFEFF admin\r\n\r\n"} {
		hub.setToken("east", saved)
		hub.get(cache + configMaps).lists("east:a").warns()
	}
	for token, want := range map[string]string{
		"":        "needs the key token",
		"a\nX: b": "needs the key token",
		"wrong":   `(Refused): it does not accept this server's credentials`,
		"alice":   `(Refused): configmaps is forbidden: User "alice"`,
	} {
		hub.setToken("east", token)
		hub.get(cache + configMaps).lists("").warns(want)
	}
	hub.setToken("east", "wrong")
	hub.delete(only("east")+configMaps+"/a").fails(403, `member "east"`) // a 401 would be about the caller
	hub.delete("/api/v1/namespaces/outrigger-search/secrets/east").is(http.StatusOK)
	hub.get(cache + configMaps).lists("").warns(`no Secret "east" in the namespace outrigger-search`)
}

func TestRegistry_ReportsEveryMember(t *testing.T) {
	t.Parallel()
	hub, east, west := startHub(t, search.Config{ProbeInterval: 50 * time.Millisecond}), start(t, withDials()), start(t, core.Config{})
	hub.addCluster("east", east, "admin")
	hub.addCluster("west", west, "alice")
	hub.offer("site", "clusterNames: [hub, east, west, north]", configMapKind+", "+dialKind)
	hub.awaitStatus("site", `"available":"2/4"`, `"status":"False"`, "north (Unknown), west (Refused)", `cannot list resource \"configmaps\"`,
		`{"name":"east","state":"Ready","type":"Cluster"}`, `{"name":"hub","notServed":["example.com/v1 Dial"],"state":"Ready","type":"Local"}`)
	hub.get(cache+configMaps).warns(`member "north" (Unknown)`, `member "west" (Refused)`)

	hub.offer("site", "", configMapKind)
	west.grant("alice", "", "share", configMapRule("list"))
	hub.awaitStatus("site", `"available":"3/3"`, `"status":"True"`)
	east.Close()
	hub.awaitStatus("site", `"available":"2/3"`, "east (Unavailable)")
}

func TestRegistry_ReportsWhatSelectsNothing(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	hub.offer("site", "exclude: [hub]", configMapKind)
	hub.awaitStatus("site", "matches no member")
	hub.offer("site", "", configMapKind+`, {apiVersion: v1, kind: Configmap}`)
	hub.awaitStatus("site", "spec.resourceSelectors[1]: no member can list the kind Configmap")
	hub.offer("site", "", `{apiVersion: v1, kind: Namespace, namespace: default}`)
	hub.awaitStatus("site", "a Namespace has no namespace")
	hub.get(cache + "/api/v1/namespaces").lists("")
}

func TestRegistry_KeepsSpecAndStatusApart(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	hub.offer("site", "", configMapKind)
	hub.awaitStatus("site", `"1/1"`)
	hub.merge(registries+"/site", `status: {available: "9/9"}`).is(http.StatusOK).has("1/1", "status", "available")
	hub.merge(registries+"/site/status", `spec: {targetCluster: {exclude: [hub]}}`).is(http.StatusOK).has("", "spec", "targetCluster", "exclude")
}

func TestRegistry_WritesOneOutageOnce(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{ProbeInterval: 10 * time.Millisecond})
	var probes atomic.Int64
	hub.addFake("fake", func(w http.ResponseWriter, _ *http.Request) {
		failWith(w, http.StatusServiceUnavailable, "read from port %d: connection reset", 40000+probes.Add(1))
	})
	hub.offer("site", "", configMapKind)
	hub.awaitStatus("site", "fake (Unavailable)", "connection reset")
	awaitMore := func() {
		enough := probes.Load() + 5
		coretest.Eventually(t, func() error { return unless(probes.Load() > enough, "the probes have stopped") })
	}
	// The Event and the server's own first writes may be yet to come. A write for each probe would never pause.
	coretest.Eventually(t, func() error {
		before := hub.get(registries).rv() // which counts every write to the store
		awaitMore()
		return unless(hub.get(registries).rv() == before, "the store is written while the outage lasts")
	})
}
