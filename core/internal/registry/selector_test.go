package registry_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/core/internal/object/objecttest"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store"
)

func idOf(link *obj) string { return registry.ID(link.GetNamespace(), link.GetName()) }

func (e *env) page(s *registry.Selection, from registry.Cursor, limit int) (ids []string, next registry.Cursor) {
	e.Helper()
	next, err := e.Registry.List(e.Context(), s, from, limit, func(item registry.Item) error {
		link, err := item.Object()
		ids = append(ids, idOf(link))
		return err
	})
	e.Must(err)
	if more := next.After != ""; limit > 0 && len(ids) > limit || more && len(ids) != limit {
		e.Fatalf("a page of %d has %q, and goes on at %v", limit, ids, next)
	}
	return ids, next
}

// churn creates, changes and deletes links at random.
func (e *env) churn(s objecttest.Source) {
	for range 25 {
		link := e.link(fmt.Sprintf("metadata: {namespace: %s, name: %s, labels: {%s}}",
			objecttest.Pick(s, "lab", "lab2"), objecttest.Pick(s, "a", "ab", "b", "c", "d", "e", "f"),
			objecttest.Pick(s, "", "tier: a", "tier: b, rank: '7'", "tier: '', rank: '3'")))
		link.Object["spec"] = map[string]any{
			"mtu":  objecttest.Pick[any](s, nil, int64(9000), int64(1e6), 1e6, int64(1<<53+1)),
			"up":   objecttest.Pick[any](s, nil, true, false),
			"peer": objecttest.Pick[any](s, nil, "", "a", "a,b"),
		}
		e.ok(e.Registry.Replace(e.Context(), e.Ref(link), link, options{}))
		if s.IntN(8) == 0 {
			e.Delete(link, "")
		}
	}
}

type query struct{ version, namespace, labels, fields string }

func randomQuery(s objecttest.Source) query {
	some := func(terms ...string) string {
		s.Shuffle(len(terms), func(i, j int) { terms[i], terms[j] = terms[j], terms[i] })
		return strings.Join(terms[:s.IntN(3)], ",")
	}
	return query{
		version:   objecttest.Pick(s, "v1", "v2"),
		namespace: objecttest.Pick(s, "", "lab"),
		labels:    some("tier", "!tier", "tier=", "tier=a", "tier!=a", "tier in (a,b)", "tier notin (b)", "rank>5", "modern", "!modern"),
		fields: some("metadata.name=a", "metadata.name!=a", "metadata.name==b", "metadata.name=", "metadata.name=\x00", "metadata.namespace=lab",
			"spec.mtu=1000000", "spec.mtu!=1500", "spec.mtu=9007199254740993", "spec.up=true", "spec.up=", "peer=a", `peer=a\,b`, "peer!="),
	}
}

// expected answers a query with upstream's selectors, on decoded objects.
func (e *env) expected(q query, all []*obj) (ids []string) {
	byLabel, err := labels.Parse(q.labels)
	e.Must(err)
	for _, link := range all {
		spec, _ := link.Object["spec"].(map[string]any)
		set := fields.Set{"metadata.name": link.GetName(), "metadata.namespace": link.GetNamespace()}
		for name, field := range map[string]string{"mtu": "spec.mtu", "up": "spec.up", "peer": "peer", "remote": "peer"} {
			if spec[name] != nil {
				set[field] = fmt.Sprint(spec[name])
			}
		}
		if (q.namespace == "" || q.namespace == link.GetNamespace()) &&
			byLabel.Matches(labels.Set(link.GetLabels())) && fields.ParseSelectorOrDie(q.fields).Matches(set) {
			ids = append(ids, idOf(link))
		}
	}
	return ids
}

// drain returns the events that are due.
func (e *env) drain(watcher store.Watcher) (all []*store.Event) {
	ctx, cancel := context.WithTimeout(e.Context(), time.Second)
	defer cancel()
	for {
		events, err := watcher.Next(ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			return all
		}
		e.Must(err)
		all = append(all, events...)
	}
}

// watched returns the objects that a watcher knows of once it has caught up.
func (e *env) watched(s *registry.Selection, after store.Version) []string {
	watcher, err := e.Registry.Watch(e.Context(), s, after)
	e.Must(err)
	defer watcher.Close()
	known := map[string]bool{}
	for _, event := range e.drain(watcher) {
		kind, err := s.Observe(e.Context(), event)
		e.Must(err)
		if id := event.Key.ID; known[id] != (kind == watch.Modified || kind == watch.Deleted) {
			e.Fatalf("%q for %s, which the watcher knows of: %t", kind, id, known[id])
		} else if kind == watch.Added {
			known[id] = true
		} else if kind == watch.Deleted {
			delete(known, id)
		}
	}
	return slices.Sorted(maps.Keys(known))
}

func TestSelection_PicksByHeaderWhatItWouldByObject(t *testing.T) {
	test(t, func(e *env) {
		s := objecttest.New(1)
		start, err := e.Registry.Latest(e.Context())
		e.Must(err)
		// Records are left from before the fields were selectable, and from two storage versions.
		e.links.Conventions = installers.Conventions{CreateOnUpdate: true, UnconditionalUpdate: true}
		for _, change := range []func(*installers.Resource){
			func(r *installers.Resource) { r.Versions[0].SelectableFields = nil },
			func(r *installers.Resource) { r.Versions[0], r.StorageVersion = linkVersion("v1", 1400, "peer"), "v2" },
			func(r *installers.Resource) { r.StorageVersion = "v1" },
		} {
			e.redescribe(change)
			e.churn(s)
		}
		all := map[string][]*obj{}
		for _, version := range []string{"v1", "v2"} {
			e.Must(e.Registry.Each(e.Context(), e.version(version), "", func(link *obj) error {
				all[version] = append(all[version], link)
				return nil
			}))
		}
		for i := range 300 {
			q := randomQuery(s)
			selection, err := registry.Select(e.version(q.version), q.namespace, q.labels, q.fields)
			e.Must(err)
			listed, cursor := e.page(selection, registry.Cursor{}, s.IntN(4))
			for cursor.After != "" {
				var ids []string
				ids, cursor = e.page(selection, cursor, 1+s.IntN(4))
				listed = append(listed, ids...)
			}
			want := e.expected(q, all[q.version])
			if !slices.Equal(listed, want) {
				e.Fatalf("%+v lists %q, want %q", q, listed, want)
			}
			if i%5 > 0 {
				continue
			}
			if watched := e.watched(selection, start); !slices.Equal(watched, want) {
				e.Fatalf("%+v watches %q, want %q", q, watched, want)
			}
		}
	})
}

func TestSelect_RefusesBadSelectors(t *testing.T) {
	test(t, func(e *env) {
		for text, q := range map[string]query{
			"unable to parse requirement":            {labels: "a in b"},
			"can't understand":                       {fields: "peer"},
			"field label not supported: spec.device": {fields: "spec.device=a"},
		} {
			_, err := registry.Select(e.version("v1"), "", q.labels, q.fields)
			e.wantStatus(err, 400, text)
		}
	})
}

func TestWatch_SendsWhatLeavesWithItsOldContentAndTheNewVersion(t *testing.T) {
	test(t, func(e *env) {
		before := e.ok(e.create("metadata: {labels: {tier: a}}"))
		selection, err := registry.Select(e.version("v1"), "lab", "tier=a", "")
		e.Must(err)
		watcher, err := e.Registry.Watch(e.Context(), selection, 0)
		e.Must(err)
		defer watcher.Close()
		before.SetResourceVersion(e.ok(e.patch("", "metadata: {labels: {tier: b}}")).GetResourceVersion())

		events, err := watcher.Next(e.Context())
		e.Must(err)
		kind, err := selection.Observe(e.Context(), events[0])
		e.Must(err)
		item, err := selection.EventItem(e.Context(), events[0], kind)
		e.Must(err)
		got, err := item.Object()
		if diff := cmp.Diff(before, got); err != nil || kind != watch.Deleted || diff != "" {
			e.Errorf("%s, error %v\n%s", kind, err, diff)
		}
	})
}
