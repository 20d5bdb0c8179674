package search_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/search"
)

func TestConfig_ChoosesTheResources(t *testing.T) {
	t.Parallel()
	const always = "resourceregistries resourceregistries/status"
	for want, cfg := range map[string]search.Config{
		"clusters proxying proxying/proxy " + always + " search search/api search/apis": {},
		"clusters proxying proxying/proxy " + always:                                    {DisableSearch: true},
		"clusters " + always + " search search/api search/apis":                         {DisableProxy: true},
		"clusters " + always: {DisableSearch: true, DisableProxy: true},
	} {
		hub := startHub(t, cfg)
		var names []string
		for _, resource := range hub.get(api).each("resources") {
			names = append(names, resource.string("name"))
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%+v serves %q, want %q", cfg, got, want)
		}
		for prefix, off := range map[string]bool{cache: cfg.DisableSearch, proxy: cfg.DisableProxy} {
			if got := hub.get(prefix + configMaps); (got.code == http.StatusNotFound) != off {
				t.Errorf("%+v answers %d at %s", cfg, got.code, prefix)
			}
		}
	}
}

func TestConfig_RefusesANegativeDuration(t *testing.T) {
	_, err := search.New(search.Config{MemberTimeout: -time.Second}).InstallAPI(t.Context(), &installers.Container{})
	if err == nil || !strings.Contains(err.Error(), "negative") {
		t.Errorf("InstallAPI = %v, want a refusal", err)
	}
}

func TestSearch_AlwaysAnswersWithAList(t *testing.T) {
	t.Parallel()
	hub, east, west := startSite(t)
	hub.add("a")
	east.add("a", "b")
	west.add("c")

	hub.get(cache+configMaps).lists("east:a east:b hub:a west:c").warns().has("ConfigMapList", "kind").has("v1", "apiVersion").has("v", "items", "0", "data", "k")
	hub.get(cache + "/api/v1/configmaps?labelSelector=name%3Da").lists("east:a hub:a")
	hub.get(cache + configMaps + "?fieldSelector=metadata.name!%3Da").lists("east:b west:c")
	hub.get(cache+configMaps+"/a").lists("east:a hub:a").has("ConfigMapList", "kind")
	hub.get(cache + configMaps + "/none").lists("").warns()
	hub.with("Accept", asTable).get(cache+configMaps+"/a").has("Member", "columnDefinitions", "3", "name").has("hub", "rows", "1", "cells", "3")

	east.delete(configMaps + "/b").is(http.StatusOK)
	hub.get(cache + configMaps).lists("east:a hub:a west:c") // nothing was kept
}

func TestSearch_RefusesWithAStatus(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	hub.offer("site", "", configMapKind+", {apiVersion: v1, kind: Namespace}")
	for path, want := range map[string]struct {
		code int
		text string
	}{
		cache:                    {400, "must go on to a resource"},
		cache + "/api":           {400, "not the path of a collection"},
		cache + "/apis/apps/v1":  {400, "not the path of a collection"},
		cache + "/healthz":       {404, "could not find"},
		api + "/proxying/site":   {400, "must go on to a resource"},
		proxy + proxy + "/apis":  {400, "twice"},
		only("none") + "/api/v1": {404, `no member "none"`},

		api + "/search/opensearch" + configMaps:        {404, `no category "opensearch"`},
		cache + "/apis/apps/v1/deployments":            {404, "no ResourceRegistry offers deployments"},
		cache + configMaps + "/a/status":               {400, "not the path of a collection"},
		cache + configMaps + "?watch=true":             {405, "use the proxy"},
		cache + configMaps + "/a?labelSelector=a":      {400, "one or the other"},
		cache + configMaps + "?labelSelector=a%20b":    {400, "labelSelector"},
		cache + configMaps + "?fieldSelector=a":        {400, "fieldSelector"},
		cache + configMaps + "?fieldSelector=a%3Db":    {400, `member "hub"`},
		cache + configMaps + "?limit=many":             {400, "query"},
		cache + configMaps + "?timeout=soon":           {400, "timeout"},
		cache + configMaps + "?includeObject=All":      {400, "includeObject"},
		cache + configMaps + "?sendInitialEvents=true": {422, "sendInitialEvents"},
		cache + "/api/v1/configmaps/a":                 {404, "name one in the path"},
		cache + "/api/v1/namespaces/a/namespaces":      {404, "leave it out"},
	} {
		hub.get(path).fails(want.code, want.text)
	}
	hub.post(cache+configMaps, configMap("a")).fails(405, "search only reads")
	hub.with("Accept", "application/yaml").get(cache+configMaps).fails(406, "application/json")
}

func TestSearch_ShowsOnlyWhatRegistriesOffer(t *testing.T) {
	t.Parallel()
	hub, east, west := startSite(t)
	for _, s := range []*server{hub, east, west} {
		s.add("a")
		s.post(secrets, `apiVersion: v1, kind: Secret, metadata: {name: s}`).is(http.StatusCreated)
	}
	hub.merge(clusters+"/west", `metadata: {labels: {floor: "2"}}`).is(http.StatusOK)
	hub.get(cache + secrets).lists("").warns("no ResourceRegistry offers secrets")
	hub.get(cache + secrets + "/s").lists("")

	for target, want := range map[string]string{
		`clusterNames: [west, hub]`:                                                          "hub:a west:a",
		`exclude: [hub]`:                                                                     "east:a west:a",
		`clusterNames: [west, east], exclude: [west]`:                                        "east:a",
		`labelSelector: {matchLabels: {floor: "2"}}`:                                         "west:a",
		`labelSelector: {matchExpressions: [{key: floor, operator: DoesNotExist}]}`:          "east:a hub:a",
		`fieldSelector: {matchExpressions: [{key: type, operator: In, values: [Local]}]}`:    "hub:a",
		`fieldSelector: {matchExpressions: [{key: type, operator: NotIn, values: [Local]}]}`: "east:a west:a",
	} {
		hub.offer("site", target, configMapKind)
		hub.get(cache + configMaps).lists(want).warns()
	}

	hub.offer("site", "clusterNames: [east]", configMapKind)
	hub.offer("more", "clusterNames: [east, west]", configMapKind)
	hub.get(cache + configMaps).lists("east:a west:a") // each once
	hub.delete(registries + "/more").is(http.StatusOK)
	hub.get(cache + configMaps).lists("east:a")
}

func TestSearch_HonoursASelectorsNamespace(t *testing.T) {
	t.Parallel()
	hub, east := startHub(t, search.Config{}), start(t, core.Config{})
	for _, namespace := range []string{"default", "kube-public", "kube-system"} {
		east.post("/api/v1/namespaces/"+namespace+"/configmaps", configMap("in-"+namespace)).is(http.StatusCreated)
	}
	// The member shares two namespaces, and grants nothing across them.
	for _, namespace := range []string{"default", "kube-public"} {
		east.grant("alice", namespace, "share", `{apiGroups: [""], resources: [configmaps], verbs: ["*"]}`)
	}
	hub.addCluster("east", east, "alice")

	hub.offer("one", "clusterNames: [east]", `{apiVersion: v1, kind: ConfigMap, namespace: default}`)
	hub.get(cache + "/api/v1/configmaps").lists("east:in-default").warns()
	const other = "/api/v1/namespaces/kube-public/configmaps"
	hub.get(cache + other).lists("").warns(`in the namespace "kube-public"`)
	hub.get(proxy+other+"/in-kube-public").fails(404, "not found")
	hub.delete(only("east")+other+"/in-kube-public").fails(405, "no ResourceRegistry offers")

	hub.offer("two", "clusterNames: [east]", `{apiVersion: v1, kind: ConfigMap, namespace: kube-public}`)
	list := hub.get(proxy + "/api/v1/configmaps").lists("east:in-default east:in-kube-public").warns()
	watch := hub.watch(proxy+"/api/v1/configmaps", "resourceVersion="+list.rv())
	east.post("/api/v1/namespaces/kube-system/configmaps", configMap("hidden")).is(http.StatusCreated)
	east.merge(other+"/in-kube-public", `data: {k: w}`).is(http.StatusOK)
	event := watch.sees("MODIFIED", "east:in-kube-public")
	hub.merge(proxy+other+"/in-kube-public", `metadata: {resourceVersion: `+event.rv()+`}, data: {k: x}`).is(http.StatusOK)
}
