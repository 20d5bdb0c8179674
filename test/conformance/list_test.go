package conformance

import (
	"fmt"
	"net/url"
	"slices"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// farFuture is a resourceVersion that no server has reached.
const farFuture = "4000000000000000000"

func addAll(r wire.Resource, names ...string) (last wire.Reply) {
	for _, name := range names {
		last = r.Add(name, "")
	}
	return last
}

func next(page wire.Reply) string {
	return "continue=" + url.QueryEscape(page.Has(`metadata: {continue: "~."}`).String("metadata.continue"))
}

func TestList_IsInKeyOrder(t *testing.T) {
	eachKind(t, func(t *testing.T, _ site, r wire.Resource) {
		r.List("").Has(`apiVersion: ` + r.APIVersion + `, kind: ` + r.Kind + `List, items: []`).RV()
		last := addAll(r, "b", "a.b", "a", "a0", "a-b")
		if list := r.List("").Lists("a", "a-b", "a.b", "a0", "b"); list.Version() < last.Version() {
			t.Errorf("the list is at %s, before its item at %s", list.RV(), last.RV())
		}
	})
}

func TestList_GivesCustomItemsTheirType(t *testing.T) {
	eachCustomKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.Add("a", "")
		r.List("").Has(`items: [{apiVersion: ` + r.APIVersion + `, kind: Widget}]`)
	})
}

func TestList_LeavesTheTypeOutOfBuiltInItems(t *testing.T) {
	r := newSite(t).configMaps()
	r.Add("a", "")
	r.List("").Has(`items: [{apiVersion: null, kind: null}]`)
}

func TestList_SpansNamespacesOnlyWhenAsked(t *testing.T) {
	eachKind(t, func(_ *testing.T, s site, r wire.Resource) {
		// One namespace's name starts with the other's.
		longer := s.ns + "0"
		s.namespaces().Add(longer, "")
		label := `metadata: {labels: {test: ` + s.ns + `}}`
		r.Add("b", label)
		s.Resource(r.APIVersion, r.Kind, r.Plural, longer).Add("a", label)

		r.List("").Lists("b")
		everywhere := s.cluster(r.APIVersion, r.Kind)
		everywhere.List("labelSelector=test="+s.ns).Lists("b", "a")
		everywhere.List("fieldSelector=metadata.namespace=" + longer).Lists("a")
		everywhere.List("fieldSelector=metadata.name=a&labelSelector=test=" + s.ns).Lists("a")
	})
}

func TestSelectors_PickObjects(t *testing.T) {
	eachKind(t, func(t *testing.T, s site, r wire.Resource) {
		r.Add("a", `metadata: {labels: {tier: web, rank: "1"}}`)
		r.Add("b", `metadata: {labels: {tier: db, rank: "10", example.com/empty: ""}}`)
		r.Add("c", "")
		for query, want := range map[string][]string{
			"labelSelector=tier=web":                           {"a"},
			"labelSelector=tier==web":                          {"a"},
			"labelSelector=tier!=web":                          {"b", "c"},
			"labelSelector=tier in (web,db)":                   {"a", "b"},
			"labelSelector=tier notin (web)":                   {"b", "c"},
			"labelSelector=tier":                               {"a", "b"},
			"labelSelector=!tier":                              {"c"},
			"labelSelector=rank%3E2":                           {"b"},
			"labelSelector=example.com/empty=":                 {"b"},
			"labelSelector=tier=web,rank=10":                   nil,
			"fieldSelector=metadata.name=b":                    {"b"},
			"fieldSelector=metadata.name!=b":                   {"a", "c"},
			"fieldSelector=metadata.name=absent":               nil,
			"fieldSelector=metadata.namespace=default":         nil,
			"fieldSelector=metadata.name=a,metadata.name=b":    nil,
			"fieldSelector=metadata.name=c&labelSelector=tier": nil,
		} {
			t.Run(query, func(t *testing.T) { r.Via(s.in(t).Client).List(query).Lists(want...) })
		}
		r.List("fieldSelector=data.k=v").Fails(400, "BadRequest").Mentions("data.k")
		r.List("fieldSelector=nonsense").Fails(400, "BadRequest")
		r.List("labelSelector=tier in web").Fails(400, "BadRequest")
	})
}

func TestPaging_ReadsOneSnapshot(t *testing.T) {
	eachKind(t, func(t *testing.T, _ site, r wire.Resource) {
		addAll(r, "a", "b", "c", "d", "e")
		first := r.List("limit=2").Lists("a", "b").Has(`metadata: {remainingItemCount: 3}`)

		r.Delete("c").Is(200)
		r.Merge("d", `data: {k: v}`).Is(200)
		r.Add("c2", "")

		second := r.List("limit=2&"+next(first)).Lists("c", "d").Has(atRV(first) + `items: [{}, {data: null}]`)
		last := r.List("limit=2&" + next(second)).Lists("e").Has(atRV(first)).Has(`metadata: {remainingItemCount: null}`)
		if token := last.String("metadata.continue"); token != "" {
			t.Errorf("the last page continues at %q", token)
		}
		r.List("resourceVersion=0&"+next(first)).Lists("c", "d", "e")
		r.List("resourceVersion="+first.RV()+"&"+next(first)).Fails(400, "BadRequest")
		r.List("resourceVersion=0&resourceVersionMatch=NotOlderThan&" + next(first)).Invalid("resourceVersionMatch")
		r.List("limit=2&continue=nonsense").Fails(400, "BadRequest")
	})
}

func TestPaging_WithASelectorFindsEveryMatch(t *testing.T) {
	eachKind(t, func(t *testing.T, _ site, r wire.Resource) {
		var want, got []string
		for i := range 12 {
			name := fmt.Sprintf("o%02d", i)
			r.Add(name, fmt.Sprintf(`metadata: {labels: {rest: r%d}}`, i%3))
			if i%3 == 0 {
				want = append(want, name)
			}
		}
		r = r.With("limit=3&labelSelector=rest=r0")
		for page := r.List(""); ; page = r.List(next(page)) {
			got = append(got, page.Has(`metadata: {remainingItemCount: null}`).Strings("items", "metadata.name")...)
			if page.String("metadata.continue") == "" {
				break
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("pages hold %q, want %q", got, want)
		}
	})
}

func TestResourceVersion_PicksTheStateToRead(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		past := addAll(r, "a", "b")
		r.Delete("b").Is(200)
		r.Add("c", "")
		now := r.Merge("a", `data: {k: v}`)

		r.With("resourceVersion=0").Await("a", `data: {k: v}`)
		r.With("resourceVersion=" + now.RV()).Get("a").Has(`data: {k: v}`)
		r.List("resourceVersion="+now.RV()).Lists("a", "c")
		r.List("resourceVersionMatch=NotOlderThan&resourceVersion="+now.RV()).Lists("a", "c")
		r.List("resourceVersionMatch=NotOlderThan&resourceVersion=0").Lists("a", "c")
		r.List("resourceVersion=0&limit=1").Lists("a", "c")

		then := atRV(past) + `items: [{data: null}, {}]`
		r.List("resourceVersionMatch=Exact&resourceVersion="+past.RV()).Lists("a", "b").Has(then)
		r.List("limit=10&resourceVersion="+past.RV()).Lists("a", "b").Has(then)
	})
}

func TestResourceVersion_RefusesContradictions(t *testing.T) {
	eachKind(t, func(t *testing.T, s site, r wire.Resource) {
		for _, query := range []string{
			"resourceVersionMatch=NotOlderThan",
			"resourceVersionMatch=Exact",
			"resourceVersionMatch=Exact&resourceVersion=0",
			"resourceVersionMatch=Nearly&resourceVersion=1",
			"sendInitialEvents=true&resourceVersionMatch=NotOlderThan&resourceVersion=0",
			"watch=true&sendInitialEvents=true",
			"watch=true&sendInitialEvents=true&resourceVersionMatch=Exact&resourceVersion=1",
			"watch=true&resourceVersionMatch=NotOlderThan&resourceVersion=0",
		} {
			t.Run(query, func(t *testing.T) { r.Via(s.in(t).Client).List(query).Invalid() })
		}
		r.List("limit=many").Fails(400, "BadRequest")
	})
}

func TestResourceVersion_InTheFutureTimesOut(t *testing.T) {
	const tooLarge = `code: 504, reason: Timeout, details: {causes: [{reason: ResourceVersionTooLarge}]}`
	r := newSite(t).configMaps().With("resourceVersion=" + farFuture)
	watch := r.Watch("sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true")
	silent := r.Watch("timeoutSeconds=3")
	names := []string{"a", ""}
	for _, reply := range atOnce(len(names), func(i int) wire.Reply { return r.Get(names[i]) }) {
		reply.Is(504).Shows(tooLarge).HasHeader("Retry-After", "1")
	}
	watch.Next("ERROR", tooLarge)
	silent.Ends()
}
