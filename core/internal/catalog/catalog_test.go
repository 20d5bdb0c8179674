package catalog_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/installers"
)

const group = "net.test"

type changes = map[catalog.Source]catalog.Entry

func plugin(name string) catalog.Source { return catalog.Source{Origin: catalog.Plugin, Name: name} }

func serving(resources ...installers.Resource) catalog.Entry {
	return catalog.Entry{Resources: resources}
}

func routing(paths ...string) (e catalog.Entry) {
	for _, path := range paths {
		e.Routes = append(e.Routes, catalog.Route{Route: installers.Route{Path: path}})
	}
	return e
}

func anyObject() ([]byte, error) { return []byte(`{"type":"object"}`), nil }

func describe(kind string, versions ...string) installers.Resource {
	r := installers.Resource{Group: group, Kind: kind, Plural: strings.ToLower(kind) + "s"}
	for _, name := range versions {
		r.Versions = append(r.Versions, installers.Version{Name: name, Format: installers.Format{Schema: anyObject}})
	}
	return r
}

func gvr(plural, version string) kschema.GroupVersionResource {
	return kschema.GroupVersionResource{Group: group, Version: version, Resource: plural}
}

func set(t *testing.T, c *catalog.Catalog, entries changes) *catalog.Table {
	t.Helper()
	if err := c.Set(entries); err != nil {
		t.Fatal(err)
	}
	return c.Table()
}

func tableOf(t *testing.T, resources ...installers.Resource) *catalog.Table {
	t.Helper()
	return set(t, catalog.New(nil), changes{plugin("a"): serving(resources...)})
}

func TestCatalog_FillsInDefaultsAndOrdersVersions(t *testing.T) {
	table := tableOf(t, describe("Link", "v1beta1", "v10", "v2", "v11alpha1"))
	r := table.Kind(kschema.GroupKind{Group: group, Kind: "Link"})
	got := []string{r.Singular, r.ListKind, r.Collection, r.Stored.APIVersion}
	for _, v := range r.All {
		got = append(got, v.Name)
	}
	if want := "link LinkList links.net.test net.test/v1beta1 v10 v2 v1beta1 v11alpha1"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if table.Collection(r.Collection) != r || table.Resource(r.GroupResource()) != r || table.Served(gvr("links", "v2")) != r.Version("v2") {
		t.Error("the resource is not found by all its names")
	}
}

func TestCatalog_KeepsVersionsThatItDoesNotServe(t *testing.T) {
	links := describe("Link", "v1", "v2", "v3")
	links.Versions[0].Unserved = true
	c := catalog.New(func(gv kschema.GroupVersion) bool { return gv.Version != "v2" })
	table := set(t, c, changes{plugin("a"): serving(links)})
	for name, served := range map[string]bool{"v1": false, "v2": false, "v3": true} {
		if (table.Served(gvr("links", name)) != nil) != served || table.Resource(links.GroupResource()).Version(name) == nil {
			t.Errorf("want %s known, and served: %t", name, served)
		}
	}
}

func TestCatalog_ChangesNothingOnAClash(t *testing.T) {
	sameKind, samePlural := describe("Link", "v1"), describe("Wire", "v1")
	sameKind.Plural, samePlural.Plural = "wires", "links"
	for name, entry := range map[string]catalog.Entry{"kind": serving(sameKind), "plural": serving(samePlural), "route": routing("/ui/")} {
		c, first := catalog.New(nil), routing("/ui/")
		first.Resources = []installers.Resource{describe("Link", "v1")}
		before := set(t, c, changes{plugin("a"): first})
		err := c.Set(changes{plugin("b"): entry, plugin("c"): serving(describe("Port", "v1"))})
		if err == nil || !strings.Contains(err.Error(), `plugin "a"`) || !strings.Contains(err.Error(), `plugin "b"`) {
			t.Errorf("same %s: error %v, want one that names both plugins", name, err)
		}
		if c.Table() != before || len(set(t, c, nil).Resources()) != 1 {
			t.Errorf("same %s: the catalog changed", name)
		}
	}
}

func TestCatalog_HandsAKindOverInOneStep(t *testing.T) {
	c, links := catalog.New(nil), describe("Link", "v1")
	before := set(t, c, changes{plugin("a"): serving(links), plugin("other"): serving(describe("Port", "v1"))})
	told := make(chan *catalog.Table)
	before.OnReplace(func() { told <- c.Table() })
	after := set(t, c, changes{plugin("a"): {}, plugin("b"): serving(links)})
	<-before.Replaced()
	if <-told != after {
		t.Error("the new table was not in place when the old one was retired")
	}
	select {
	case <-after.Replaced():
		t.Error("the new table is retired")
	default:
	}
	if was, is := before.Resource(links.GroupResource()).Source, after.Resource(links.GroupResource()).Source; was != plugin("a") || is != plugin("b") {
		t.Errorf("the old table has %s, and the new one %s", was, is)
	}
	if before.Served(gvr("ports", "v1")) != after.Served(gvr("ports", "v1")) {
		t.Error("a resource that did not change was built again")
	}
}

func TestCatalog_LosesNoConcurrentChange(t *testing.T) {
	c := catalog.New(nil)
	var want, got []string
	var all sync.WaitGroup
	for i := range 20 {
		r := describe(fmt.Sprintf("Kind%02d", i), "v1")
		want = append(want, r.Kind)
		all.Go(func() {
			if err := c.Set(changes{plugin(r.Kind): serving(r)}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	for _, r := range c.Table().Resources() {
		got = append(got, r.Kind)
	}
	if !slices.Equal(got, want) {
		t.Errorf("resources = %q, want %q", got, want)
	}
}

func TestTable_GivesACollectionOneOwner(t *testing.T) {
	links, wires, probes := describe("Link", "v1"), describe("Wire", "v2"), describe("Probe", "v1")
	wires.StoredAs, wires.Hooks.Convert = links.GroupResource(), convert
	probes.Virtual = &installers.Storage{Get: get}
	table := tableOf(t, wires, links, probes)
	owner, alias := table.Collection("links.net.test"), table.Resource(wires.GroupResource())
	if owner.Kind != "Link" || alias.Collection != owner.Collection || alias.Stored != owner.Stored {
		t.Errorf("wires are stored in %s as %s", alias.Collection, alias.Stored.GVK)
	}
	if table.Collection("wires.net.test") != nil || table.Collection("probes.net.test") != nil {
		t.Error("a second name or a virtual resource owns a collection")
	}
}

func TestTable_RoutesByTheLongestMatch(t *testing.T) {
	table := set(t, catalog.New(nil), changes{plugin("a"): routing("/ui/", "/ui/api/v1", "/login"), plugin("b"): routing("/ui/api/")})
	for path, want := range map[string]string{
		"/ui/": "/ui/", "/ui/api": "/ui/", "/ui/zebra": "/ui/", "/ui/api/v1": "/ui/api/v1", "/ui/api/v1/x": "/ui/api/",
		"/login": "/login", "/login/x": "", "/ui": "", "/uix": "",
	} {
		got := ""
		if route := table.Route(path); route != nil {
			got = route.Path
		}
		if got != want {
			t.Errorf("Route(%s) = %q, want %q", path, got, want)
		}
	}
}

func TestVersion_LoadsItsSchemaOnceAndOnFirstUse(t *testing.T) {
	links, loads, errLost := describe("Link", "v1", "v2", "v3"), 0, errors.New("lost")
	links.Versions[0].Schema = func() ([]byte, error) {
		loads++
		return anyObject()
	}
	links.Versions[1].Schema = func() ([]byte, error) { return nil, errLost }
	links.Versions[2].Schema = func() ([]byte, error) { return []byte("{"), nil }
	links.Subresources = []installers.Subresource{{Name: "probe", Storage: installers.Storage{Get: get}}}
	r := tableOf(t, links).Resources()[0]
	if loads != 0 {
		t.Error("Set loaded the schema")
	}
	parsed, err := r.Stored.Parsed()
	sub := r.Stored.Subresource("probe")
	if inherited, _ := sub.Parsed(); err != nil || inherited != parsed || sub.Kind != r.Stored.GVK || loads != 1 {
		t.Errorf("%d loads, error %v; want one, shared with the subresource", loads, err)
	}
	for name, want := range map[string]string{"v2": "load schema of Link.net.test: lost", "v3": "parse schema of Link.net.test"} {
		if _, err := r.Version(name).Parsed(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: error %v, want %q", name, err, want)
		}
	}
}

func TestDerive_BuildsOncePerVersionAndType(t *testing.T) {
	type name string
	r := tableOf(t, describe("Link", "v1", "v2")).Resources()[0]
	var builds atomic.Int32
	var all sync.WaitGroup
	for i := range 16 {
		all.Go(func() {
			v := r.All[i%2]
			short, _ := catalog.Derive(v, func(v *catalog.Version) (*name, error) {
				builds.Add(1)
				return new(name(v.Name)), nil
			})
			long, _ := catalog.Derive(v, func(v *catalog.Version) (*string, error) { return &v.APIVersion, nil })
			if string(*short) != v.Name || *long != v.APIVersion {
				t.Errorf("%s derived %s and %s", v.Name, *short, *long)
			}
		})
	}
	all.Wait()
	if builds.Load() != 2 {
		t.Errorf("%d builds, want 2", builds.Load())
	}
}
