package search_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/search"
	"github.com/outrigger-project/outrigger/installers/search/internal/token"
)

func TestList_CarriesEveryMembersVersion(t *testing.T) {
	t.Parallel()
	hub, east, west := startSite(t)
	east.add("a", "b")
	isEasts, isWests := east.versionFromNow(), west.versionFromNow()
	hub.offer("site", "exclude: [hub]", configMapKind)

	first := hub.get(proxy + configMaps + "?limit=1").lists("east:a")
	version := first.version()
	first.require(len(version) == 2, "the version is %v, want one of each member", version)
	isEasts(version["east"])
	isWests(version["west"])
	first.has(east.get(configMaps+"/a").rv(), "items", "0", "metadata", "resourceVersion")

	east.add("c")
	hub.get(proxy + configMaps + "?resourceVersionMatch=Exact&resourceVersion=" + first.rv()).lists("east:a east:b")
	hub.get(proxy + configMaps + "?limit=9&resourceVersion=" + first.rv()).lists("east:a east:b")
	hub.get(proxy + configMaps + "?resourceVersion=" + first.rv()).lists("east:a east:b east:c")
	hub.get(proxy + configMaps + "?resourceVersion=0").lists("east:a east:b east:c")
}

func TestList_PagesOfAnySizeShowOneSnapshot(t *testing.T) {
	t.Parallel()
	hub, east, west := startSite(t)
	east.add("a", "b", "c")
	for i := range 70 { // more than the first round asks for
		west.add(fmt.Sprintf("n%02d", i))
	}
	for _, limit := range []int{1, 2, 3, 4, 64, 72, 73, 74, 500} {
		want := hub.get(proxy + configMaps).ids()
		var got []string
		for next := ""; got == nil || next != ""; {
			page := hub.get(fmt.Sprintf("%s?limit=%d&continue=%s", proxy+configMaps, limit, next)).is(http.StatusOK)
			if got == nil {
				west.add("late")
			}
			next, got = page.string("metadata", "continue"), append(got, page.ids()...)
			page.require(len(page.ids()) == limit || next == "" && len(page.ids()) < limit, "want a full page")
		}
		if len(want) != 73 || !slices.Equal(got, want) {
			t.Errorf("pages of %d hold %v, want the 73 in %v", limit, got, want)
		}
		west.delete(configMaps + "/late").is(http.StatusOK)
	}
}

func TestList_StreamsWhatIsTooLargeToHold(t *testing.T) {
	t.Parallel()
	hub, east, _ := startSite(t)
	large := strings.Repeat("x", 300<<10)
	for _, name := range []string{"a", "b", "c"} {
		east.send(http.MethodPost, configMaps, "application/json", `{"metadata":{"name":"`+name+`"},"data":{"k":"`+large+`"}}`).is(http.StatusCreated)
	}
	hub.add("d")
	list := hub.get(proxy + configMaps).lists("east:a east:b east:c hub:d")
	list.require(list.string("items", "2", "data", "k") == large, "the data has changed")
}

func TestList_RefusesBadTokens(t *testing.T) {
	t.Parallel()
	hub, east, west := startSite(t)
	east.add("a")
	west.add("b", "c")
	first := hub.get(proxy + configMaps + "?limit=1")
	next := first.string("metadata", "continue")

	hub.get(proxy+configMaps+"?continue=nonsense").fails(400, "invalid continue token")
	hub.get(proxy+configMaps+"?continue="+west.get(configMaps+"?limit=1").string("metadata", "continue")).fails(400, "invalid continue token")
	hub.get(proxy+configMaps+"?continue="+token.Continue{Version: first.version(), Member: "west", Inner: "x"}.String()).fails(400, `member "west"`)
	hub.get(proxy+configMaps+"?continue="+next+"&resourceVersion="+first.rv()).fails(400, "not allowed")
	for _, path := range []string{"?", "?watch=true&", "/a?"} {
		hub.get(proxy+configMaps+path+"resourceVersion=nonsense").fails(400, "invalid resourceVersion")
		hub.get(proxy+configMaps+path+"resourceVersion="+token.Version{"east": "x"}.String()).fails(400, `member "east"`)
	}
	hub.get(proxy+configMaps+"?resourceVersion=12").fails(410, "list again")

	west.Close()
	hub.get(proxy+configMaps+"?continue="+next).fails(503, `member "west"`)
	hub.offer("site", "exclude: [west]", configMapKind)
	hub.get(proxy+configMaps+"?continue="+next).fails(410, `member "west"`)
	hub.delete(registries + "/site").is(http.StatusOK)
	hub.get(proxy+configMaps+"?continue="+next).fails(410, "list again")
	hub.get(proxy+configMaps+"?resourceVersion="+first.rv()).fails(410, "list again")
}

// NewerDial has a column more than a Dial, and before the one that they share.
type NewerDial struct {
	Unit    string `json:"unit" default:"dB" column:"Unit"`
	Setting int64  `json:"setting" column:"Setting"`
}

func TestList_JoinsTablesByColumnName(t *testing.T) {
	t.Parallel()
	hub, older := startHub(t, search.Config{}), start(t, withDials())
	newer := start(t, core.Config{Installers: []installers.APIInstaller{installers.Kind[NewerDial, struct{}]{APIVersion: "example.com/v1", Name: "Dial"}}})
	hub.addCluster("newer", newer, "admin")
	hub.addCluster("older", older, "admin")
	hub.offer("site", "", dialKind)
	tables := hub.with("Accept", asTable+", application/json")
	tables.get(proxy+dials).has("Table", "kind").has("[]", "rows")

	const exact = 1<<53 + 1
	newer.post(dials, dial("a", 1)).is(http.StatusCreated)
	older.post(dials, dial("b", exact)).is(http.StatusCreated)
	table := tables.get(proxy+dials).warns().has("Unit", "columnDefinitions", "1", "name").has("Member", "columnDefinitions", "4", "name")
	table.has("dB", "rows", "0", "cells", "1").has("newer", "rows", "0", "cells", "4")
	table.has("", "rows", "1", "cells", "1").has(fmt.Sprint(exact), "rows", "1", "cells", "2").has("older", "rows", "1", "cells", "4")
	table.has("older", "rows", "1", "object", "metadata", "annotations", source)

	tables.get(proxy+dials+"?includeObject=Object").has(fmt.Sprint(exact), "rows", "1", "object", "spec", "setting")
	tables.get(proxy+dials+"?includeObject=None").has("", "rows", "1", "object").has("older", "rows", "1", "cells", "4")
	tables.get(proxy+dials+"/b").has("Member", "columnDefinitions", "3", "name").has("older", "rows", "0", "cells", "3")
	hub.with("Accept", "application/json;as=PartialObjectMetadataList;v=v1;g=meta.k8s.io").get(proxy+dials).
		lists("newer:a older:b").has("PartialObjectMetadataList", "kind").has("", "items", "0", "spec")

	watch := tables.watch(proxy+dials, "resourceVersion="+table.rv())
	newer.merge(dials+"/a", `spec: {setting: 2}`).is(http.StatusOK)
	watch.next("MODIFIED").has("Member", "columnDefinitions", "4", "name").has("2", "rows", "0", "cells", "2")
	for _, setting := range []string{"3", "4"} { // only a member's first event has its columns
		older.merge(dials+"/b", `spec: {setting: `+setting+`}`).is(http.StatusOK)
		watch.next("MODIFIED").has("", "columnDefinitions").has(setting, "rows", "0", "cells", "2").has("older", "rows", "0", "cells", "4")
	}
}
