package search_test

import (
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers/search"
	"github.com/outrigger-project/outrigger/internal/etcdtest"
)

func TestWatch_MergesAndResumes(t *testing.T) {
	t.Parallel()
	hub, east, west := startSite(t)
	east.add("old")
	list := hub.get(proxy + configMaps)
	watch := hub.watch(proxy+configMaps, "resourceVersion="+list.rv())
	watch.warns()

	west.add("a")
	first := watch.sees("ADDED", "west:a")
	want := list.version()
	want["west"] = west.get(configMaps + "/a").rv()
	if got := first.version(); !maps.Equal(got, want) {
		t.Errorf("the event's version is %v, want %v", got, want)
	}
	hub.add("b")
	second := watch.sees("ADDED", "hub:b")
	east.delete(configMaps + "/old").is(http.StatusOK)
	watch.sees("DELETED", "east:old")

	resumed := hub.watch(proxy+configMaps, "labelSelector=name!%3Dskipped&resourceVersion="+second.rv())
	resumed.sees("DELETED", "east:old")
	west.add("skipped", "c")
	resumed.sees("ADDED", "west:c")
}

func TestWatch_SendsInitialEventsAndThenOneBookmark(t *testing.T) {
	t.Parallel()
	hub, east, west := startSite(t)
	east.add("a", "b")
	west.add("c")
	isEasts := east.versionFromNow()
	watch := hub.watch(proxy+configMaps, "sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true")
	ids := []string{watch.next("ADDED").id(), watch.next("ADDED").id(), watch.next("ADDED").id()}
	if slices.Sort(ids); strings.Join(ids, " ") != "east:a east:b west:c" {
		t.Errorf("the initial events are %v", ids)
	}
	end := watch.next("BOOKMARK").has("ConfigMap", "kind").has("true", "metadata", "annotations", "k8s.io/initial-events-end")
	end.require(len(end.version()) == 3, "the bookmark's version is %v, want that of a list", end.version())
	isEasts(end.version()["east"])
	hub.add("d")
	watch.sees("ADDED", "hub:d")
	hub.watch(proxy+configMaps, "resourceVersion="+end.rv()).sees("ADDED", "hub:d")
}

func TestWatch_FollowsOneObjectFromItsGet(t *testing.T) {
	t.Parallel()
	hub, east, _ := startSite(t)
	east.add("a")
	version := "resourceVersion=" + hub.get(proxy+configMaps+"/a").rv()
	bySelector := hub.watch(proxy+configMaps, "fieldSelector=metadata.name%3Da&"+version)
	byPath := hub.watch(proxy+"/api/v1/watch/namespaces/default/configmaps/a", version)
	east.add("b")
	east.delete(configMaps + "/a").is(http.StatusOK)
	bySelector.sees("DELETED", "east:a")
	byPath.sees("DELETED", "east:a")
}

func TestWatch_EndsWhenTheSiteChanges(t *testing.T) {
	t.Parallel()
	hub, east, _ := startSite(t)
	east.add("a")
	from := func() string { return "resourceVersion=" + hub.get(proxy+configMaps).rv() }

	before := from()
	watch := hub.watch(proxy+configMaps, before)
	hub.offer("other", "", `{apiVersion: v1, kind: Secret}`) // which is no concern of this watch
	hub.awaitStatus("other", `"3/3"`)
	east.add("b")
	watch.sees("ADDED", "east:b")
	hub.delete(clusters + "/east").is(http.StatusOK)
	watch.ends()
	hub.watch(proxy+configMaps, before).expires(`member "east" no longer offers`)

	before = from()
	watch = hub.watch(proxy+configMaps, before)
	hub.addCluster("east", east, "admin")
	watch.ends()
	hub.watch(proxy+configMaps, before).expires(`before member "east" could be reached`)

	watch = hub.watch(proxy+configMaps, from())
	hub.delete(registries + "/site").is(http.StatusOK)
	watch.ends()

	watch = hub.watch(proxy+configMaps, from()) // of this server alone
	hub.add("c")
	watch.sees("ADDED", ":c")
	hub.offer("site", "", configMapKind)
	watch.ends()
}

func TestWatch_KeepsTheVersionOfAMemberThatIsAway(t *testing.T) {
	t.Parallel()
	reserved, err := etcdtest.FreeAddresses(1) // nobody else gets it while east is away
	if err != nil {
		t.Fatal(err)
	}
	startEast := func(dataDir string) *server {
		listener, err := net.Listen("tcp", reserved[0])
		if err != nil {
			t.Fatal(err)
		}
		return start(t, core.Config{DataDir: dataDir, Listener: listener})
	}
	hub, east := startHub(t, search.Config{}), startEast("")
	hub.addCluster("east", east, "admin")
	hub.offer("site", "", configMapKind)
	east.add("a")
	before := "resourceVersion=" + hub.get(proxy+configMaps).rv()
	watch := hub.watch(proxy+configMaps, before)
	east.Close()
	watch.ends()

	watch = hub.watch(proxy+configMaps, before)
	watch.warns(`left out member "east"`)
	hub.add("b")
	last := watch.sees("ADDED", "hub:b")

	east = startEast(east.DataDir)
	east.add("c")
	watch.ends()
	hub.watch(proxy+configMaps, "resourceVersion="+last.rv()).sees("ADDED", "east:c")
}

func TestWatch_EndsAtItsTimeoutWithNoMemberAtAll(t *testing.T) {
	t.Parallel()
	hub := startHub(t, search.Config{})
	hub.offer("site", "exclude: [hub]", configMapKind)
	watch := hub.watch(proxy+configMaps, "timeoutSeconds=1&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true")
	watch.warns("no ResourceRegistry offers configmaps")
	watch.next("BOOKMARK")
	watch.ends()
}
