package search_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers/search"
)

func configMapRule(verbs string) string {
	return `{apiGroups: [""], resources: [configmaps], verbs: [` + verbs + `]}`
}

func TestAccess_NeedsARightToEnter(t *testing.T) {
	t.Parallel()
	hub, _, _ := startSite(t)
	hub.grant("alice", "", "read", configMapRule("list"))
	alice := hub.client
	alice.token = "alice"
	alice.get(cache+configMaps).fails(403, `"search/api"`)
	alice.get(proxy+configMaps).fails(403, `"proxying/proxy"`)

	hub.grant("alice", "", "west", `{apiGroups: [search.karmada.io], resources: [proxying/proxy], resourceNames: ["member:west"], verbs: [get]}`)
	alice.get(only("west") + configMaps).is(http.StatusOK)
	alice.get(only("east") + configMaps).is(http.StatusForbidden)
	alice.get(proxy + configMaps).is(http.StatusForbidden)
}

func TestAccess_HoldsTheInnerRequestToTheCallersRights(t *testing.T) {
	t.Parallel()
	hub, east, _ := startSite(t)
	east.add("a", "b")
	alice := hub.alice()
	for _, path := range []string{cache + configMaps, cache + configMaps + "/a", proxy + configMaps, proxy + configMaps + "/a", proxy + configMaps + "?watch=1"} {
		alice.get(path).fails(403, `User "alice" cannot`)
	}
	alice.get(proxy+secrets).fails(403, `User "alice" cannot list resource "secrets"`) // which this server answers
	hub.with("Impersonate-User", "alice").get(proxy+configMaps).fails(403, `User "alice" cannot`)

	hub.grant("alice", "default", "one", `{apiGroups: [""], resources: [configmaps], resourceNames: [a], verbs: [get, list, watch]}`)
	alice.get(proxy + configMaps + "/a").is(http.StatusOK)
	alice.get(proxy + configMaps + "?fieldSelector=metadata.name%3Da").lists("east:a").warns()
	alice.get(proxy+configMaps+"/b").fails(403, `cannot get resource "configmaps" in API group "" in the namespace "default"`)
	alice.get(proxy + configMaps).is(http.StatusForbidden)
	alice.get(proxy + configMaps + "/a/status").is(http.StatusForbidden)

	hub.grant("alice", "default", "read", configMapRule("get, list"))
	alice.get(cache + configMaps).lists("east:a east:b").warns()
	alice.get(cache+"/api/v1/configmaps").fails(403, "at the cluster scope")
	alice.get(proxy + configMaps + "?watch=1").is(http.StatusForbidden)
	for _, prefix := range []string{proxy, only("east")} {
		alice.merge(prefix+configMaps+"/a", `data: {k: w}`).fails(403, "cannot patch")
		alice.delete(prefix+configMaps+"/a").fails(403, "cannot delete")
		alice.post(prefix+configMaps, configMap("c")).fails(403, "cannot create")
	}
}

func TestAccess_AWriteThatCreatesNeedsTheRightTo(t *testing.T) {
	t.Parallel()
	hub, east, _ := startSite(t)
	east.add("a")
	alice := hub.alice()
	hub.grant("alice", "default", "change", configMapRule("patch"))
	alice.tryApply(proxy+configMaps+"/a", configMap("a")).fails(403, "cannot get") // or it would show who holds what
	alice.tryApply(only("east")+configMaps+"/a", configMap("a")).is(http.StatusOK)
	alice.tryApply(only("east")+configMaps+"/b", configMap("b")).fails(403, "cannot create")
	hub.grant("alice", "default", "change", configMapRule("patch, create"))
	alice.tryApply(only("east")+configMaps+"/b", configMap("b")).is(http.StatusCreated)
}

func TestAccess_ThisServersObjectsAreWrittenAsTheCaller(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	const rbac = "rbac.authorization.k8s.io"
	hub.offer("site", "", `{apiVersion: `+rbac+`/v1, kind: ClusterRole}`)
	alice := hub.alice()
	hub.grant("alice", "", "roles", `{apiGroups: [`+rbac+`], resources: [clusterroles], verbs: [get, patch]}`)
	alice.merge(proxy+"/apis/"+rbac+"/v1/clusterroles/roles", `rules: [`+configMapRule("get")+`]`).fails(403, `"alice"`)
}

func TestAccess_AMemberSeesOnlyItsOwnToken(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	hub.addFake("fake", func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != "Bearer token-of-fake" {
			t.Errorf("the member got the credential %q", got)
		}
		for name := range r.Header {
			if name == "Cookie" || strings.HasPrefix(name, "Impersonate-") || strings.HasPrefix(name, "Outrigger-") {
				t.Errorf("the member got the header %s", name)
			}
		}
		w.Header().Set("Set-Cookie", "a=b")
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, `{"metadata":{"name":"a"},"items":[]}`)
	})
	hub.offer("site", "", configMapKind)
	caller := hub.with("Cookie", "session=1").with("Impersonate-User", "root").with("Impersonate-Group", "system:masters").with("Outrigger-As-Caller", "true")
	caller.get(proxy + configMaps).lists("").warns()
	got := caller.merge(proxy+configMaps+"/a", `data: {k: w}`).is(http.StatusOK)
	got.require(got.header.Get("Set-Cookie") == "" && got.header.Get("Content-Security-Policy") == "sandbox", "the headers are %v", got.header)
}

func TestCluster_NeedsAnAuthorWhoCanReadItsSecret(t *testing.T) {
	t.Parallel()
	hub, elsewhere := startHub(t, search.Config{}), start(t, core.Config{})
	hub.addCluster("east", hub, "admin")
	alice := hub.alice()
	hub.grant("alice", "", "clusters", `{apiGroups: [search.karmada.io], resources: [clusters], verbs: ["*"]}`)
	mine := func(secret string) string {
		return clusterOf("mine", `apiEndpoint: "`+elsewhere.URL()+`", secretRef: {name: `+secret+`}`)
	}

	const why = "its author must be able to read it"
	alice.post(clusters, mine("east")).fails(403, why)
	alice.merge(clusters+"/east", `spec: {apiEndpoint: "`+elsewhere.URL()+`"}`).fails(403, why)
	alice.merge(clusters+"/east", `spec: {caBundle: null}`).fails(403, why)
	alice.merge(clusters+"/east", `metadata: {labels: {floor: "2"}}`).is(http.StatusOK)

	hub.grant("alice", "outrigger-search", "mine", `{apiGroups: [""], resources: [secrets], resourceNames: [mine], verbs: [get]}`)
	alice.post(clusters, mine("mine")).is(http.StatusCreated)
	alice.merge(clusters+"/mine", `spec: {secretRef: {name: east}}`).fails(403, why)
}
