package conformance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

const (
	initialEvents = "sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true"
	initialEnd    = `metadata: {name: null, annotations: {k8s.io/initial-events-end: "true"}}`
)

func TestWatch_StartsWithWhatExists(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.Add("a", "")
		current := r.Merge("a", `data: {k: v}`)
		r.With("resourceVersion=0").Await("a", atRV(current))
		watches := []wire.Watch{
			r.Watch(""),
			r.Watch("resourceVersion=0"),
			r.Watch("resourceVersion=0&fieldSelector=metadata.name=a"),
			r.Stream(r.Path + "?watch=1"),
			r.Stream(strings.Replace(r.Path, "/namespaces/", "/watch/namespaces/", 1)),
		}
		for _, watch := range watches {
			watch.Next("ADDED", atRV(current)+`apiVersion: `+r.APIVersion+`, kind: `+r.Kind)
		}
		r.Delete("a").Is(200)
		for _, watch := range watches {
			watch.Sees("DELETED", "a")
		}
	})
}

func TestWatch_ResumesAfterAnyEvent(t *testing.T) {
	eachKind(t, func(t *testing.T, _ site, r wire.Resource) {
		start := r.List("").RV()
		added := r.Add("a", `data: {k: v}`)
		modified := r.Merge("a", `data: {k: w}`)
		r.Delete("a").Is(200)

		watch := r.Watch("resourceVersion=" + start)
		watch.Next("ADDED", atRV(added)+`data: {k: v}`)
		watch.Next("MODIFIED", atRV(modified)+`data: {k: w}`)
		deleted := watch.Next("DELETED", `data: {k: w}`)
		if deleted.Version() <= modified.Version() {
			t.Errorf("the deletion is at %s, not after the update at %s", deleted.RV(), modified.RV())
		}

		r.Watch("resourceVersion="+added.RV()).Next("MODIFIED", atRV(modified))
		resumed := r.Watch("resourceVersion=" + deleted.RV())
		r.Add("b", "")
		resumed.Sees("ADDED", "b")
	})
}

func TestWatch_DeliversConcurrentWritesInOrder(t *testing.T) {
	eachKind(t, func(t *testing.T, _ site, r wire.Resource) {
		start := r.List("")
		watch := r.Watch("resourceVersion=" + start.RV())
		unseen := map[uint64]bool{}
		for _, reply := range atOnce(40, func(i int) wire.Reply { return r.Create(fmt.Sprint("o", i), "") }) {
			unseen[reply.Version()] = true
		}
		for last := start.Version(); len(unseen) > 0; {
			rv := watch.Next("ADDED", "").Version()
			if !unseen[rv] || rv <= last {
				t.Fatalf("an event at %d follows one at %d", rv, last)
			}
			delete(unseen, rv)
			last = rv
		}
	})
}

func TestWatch_ShowsObjectsEnterAndLeaveASelector(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		query := "labelSelector=tier=web&resourceVersion=" + r.Add("a", "").RV()
		live := r.Watch(query)
		entered := r.Merge("a", `metadata: {labels: {tier: web}}`)
		r.Merge("a", `data: {k: inside}`).Is(200)
		left := r.Merge("a", `metadata: {labels: {tier: db}}, data: {k: outside}`)
		r.Delete("a").Is(200)
		r.Add("b", `metadata: {labels: {tier: web}}`)

		for _, watch := range []wire.Watch{live, r.Watch(query)} {
			watch.Next("ADDED", atRV(entered))
			watch.Next("MODIFIED", `data: {k: inside}`)
			watch.Next("DELETED", atRV(left)+`data: {k: inside}`).Has(`metadata: {labels: {tier: web}}`)
			watch.Sees("ADDED", "b")
		}
	})
}

func TestWatch_KeepsToItsNamespaceAndName(t *testing.T) {
	eachKind(t, func(_ *testing.T, s site, r wire.Resource) {
		from := "resourceVersion=" + r.List("").RV()
		inNamespace, byName := r.Watch(from), r.Watch(from+"&fieldSelector=metadata.name=a")
		everywhere := s.cluster(r.APIVersion, r.Kind).Watch(from + "&labelSelector=test=" + s.ns)

		label := `metadata: {labels: {test: ` + s.ns + `}}`
		foreign := s.neighbour().namespaced(r.APIVersion, r.Kind).Add("a", label)
		longer, exact := r.Add("ab", label), r.Add("a", label)

		inNamespace.Next("ADDED", atRV(longer))
		byName.Next("ADDED", atRV(exact))
		everywhere.Next("ADDED", atRV(foreign))
		everywhere.Next("ADDED", atRV(longer))
	})
}

func TestWatch_MarksTheEndOfInitialEvents(t *testing.T) {
	eachKind(t, func(t *testing.T, _ site, r wire.Resource) {
		r.Watch(initialEvents).Next("BOOKMARK", initialEnd)
		last := r.Add("a", "")
		for _, from := range []string{"", "resourceVersion=" + last.RV(), "resourceVersion=0"} {
			watch := r.With(from).Watch(initialEvents)
			watch.Sees("ADDED", "a")
			end := watch.Next("BOOKMARK", initialEnd).Has(`apiVersion: ` + r.APIVersion + `, kind: ` + r.Kind)
			if end.Version() < last.Version() {
				t.Errorf("%q: the bookmark is at %s, before the object at %s", from, end.RV(), last.RV())
			}
			last = r.Merge("a", `data: {k: "`+last.RV()+`"}`)
			watch.Next("MODIFIED", atRV(last))
		}
	})
}

func TestWatch_CanSkipInitialEvents(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.Add("a", "")
		watch := r.Watch("sendInitialEvents=false&resourceVersionMatch=NotOlderThan")
		r.Add("b", "")
		watch.Sees("ADDED", "b")
	})
}

func TestWatch_SendsBookmarksOnlyOnRequest(t *testing.T) {
	eachKind(t, func(t *testing.T, _ site, r wire.Resource) {
		r = r.With("timeoutSeconds=5&fieldSelector=metadata.name=never&resourceVersion=" + r.List("").RV())
		unselected := r.Add("a", "") // first, so that it need not race the bookmark's timer
		with, without := r.Watch("allowWatchBookmarks=true"), r.Watch("")

		bookmark := with.Next("BOOKMARK", `kind: `+r.Kind+`, metadata: {name: null, annotations: null}`)
		if bookmark.Version() < unselected.Version() {
			t.Errorf("the bookmark is at %s, before the write at %s", bookmark.RV(), unselected.RV())
		}
		with.Ends()
		if event, _, err := without.Read(); err == nil {
			t.Errorf("got a %s event, want the watch to time out with none", event)
		}
	})
}

func TestWatch_RefusesBadSelectors(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.List("watch=true&fieldSelector=data.k=v").Fails(400, "BadRequest")
		r.List("watch=true&labelSelector=a b").Fails(400, "BadRequest")
	})
}
