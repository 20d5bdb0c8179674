package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/installers"
)

// Table is everything that is served at one moment. It never changes, and the
// slices that it returns are shared.
type Table struct {
	resources []*Resource
	byName    map[kschema.GroupResource]*Resource
	byKind    map[kschema.GroupKind]*Resource
	routes    []Route
	aliases   []installers.PathAlias
	current   context.Context // ends when the table is replaced
	retire    context.CancelFunc
}

// Route is an installer's HTTP route.
type Route struct {
	installers.Route
	Unprotected bool
}

func newTable(entries map[Source]*entry) (*Table, error) {
	t := &Table{
		byName: make(map[kschema.GroupResource]*Resource, len(entries)),
		byKind: make(map[kschema.GroupKind]*Resource, len(entries)),
	}
	t.current, t.retire = context.WithCancel(context.Background())
	routeSources := map[string]Source{}
	for source, e := range entries {
		for _, r := range e.resources {
			if err := t.add(r); err != nil {
				return nil, err
			}
		}
		for _, route := range e.routes {
			if other, taken := routeSources[route.Path]; taken {
				return nil, fmt.Errorf("route %s is claimed by both %s and %s; give one another path", route.Path, other, source)
			}
			routeSources[route.Path] = source
			t.routes = append(t.routes, route)
		}
		t.aliases = append(t.aliases, e.aliases...)
	}
	t.resources = slices.SortedFunc(maps.Values(t.byName), func(a, b *Resource) int {
		if a.Group != b.Group {
			return strings.Compare(a.Group, b.Group)
		}
		return strings.Compare(a.Plural, b.Plural)
	})
	slices.SortFunc(t.routes, func(a, b Route) int { return cmp.Compare(a.Path, b.Path) })
	return t, t.checkAliases()
}

func (t *Table) add(r *Resource) error {
	kind := kschema.GroupKind{Group: r.Group, Kind: r.Kind}
	sameKind := t.byKind[kind]
	if sameKind != nil && sameKind.Source == r.Source && (r.Virtual == nil) != (sameKind.Virtual == nil) {
		sameKind = nil // a virtual resource may take a stored one's objects, to act on them
	}
	if other := cmp.Or(t.byName[r.GroupResource()], sameKind); other != nil {
		return fmt.Errorf("%s of %s and %s of %s have the same plural or kind; rename one",
			r.GroupResource(), r.Source, other.GroupResource(), other.Source)
	}
	if t.byName[r.GroupResource()] = r; r.Virtual == nil || t.byKind[kind] == nil {
		t.byKind[kind] = r
	}
	return nil
}

// Served returns the version that clients reach by that name, or nil.
func (t *Table) Served(gvr kschema.GroupVersionResource) *Version {
	if r := t.byName[gvr.GroupResource()]; r != nil {
		if v := r.Version(gvr.Version); v != nil && v.served {
			return v
		}
	}
	return nil
}

// ServedKind is Served for an object's apiVersion and kind.
func (t *Table) ServedKind(kind kschema.GroupVersionKind) *Version {
	if r := t.Kind(kind.GroupKind()); r != nil {
		return t.Served(r.GroupResource().WithVersion(kind.Version))
	}
	return nil
}

// Resources returns every resource, served or not, by group and then by plural.
func (t *Table) Resources() []*Resource { return t.resources }

// Resource returns the resource of that name, or nil.
func (t *Table) Resource(name kschema.GroupResource) *Resource { return t.byName[name] }

// Kind returns the resource of that kind, or nil.
func (t *Table) Kind(kind kschema.GroupKind) *Resource { return t.byKind[kind] }

// Collection returns the resource that owns a collection of the store, or nil.
func (t *Table) Collection(name string) *Resource {
	if r := t.byName[kschema.ParseGroupResource(name)]; r != nil && r.OwnsCollection() {
		return r
	}
	return nil
}

// Routes returns the installers' routes, by path.
func (t *Table) Routes() []Route { return t.routes }

// Route returns the route with the longest match for path, or nil.
func (t *Table) Route(path string) *Route {
	// A prefix sorts before what extends it, so the last match is the longest.
	for i := len(t.routes) - 1; i >= 0; i-- {
		route := &t.routes[i]
		if route.Path == path || strings.HasSuffix(route.Path, "/") && strings.HasPrefix(path, route.Path) {
			return route
		}
	}
	return nil
}

// Replaced returns a channel that is closed once there is a newer table.
func (t *Table) Replaced() <-chan struct{} { return t.current.Done() }

// OnReplace calls f once there is a newer table, unless stop is called first.
func (t *Table) OnReplace(f func()) (stop func() bool) { return context.AfterFunc(t.current, f) }
