// Package catalog is the resource table: what the server serves, from built-in
// kinds, installers, plugins and CustomResourceDefinitions alike. Readers take
// an immutable Table without a lock; each change swaps in a new one.
package catalog

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/installers"
)

// Catalog holds the current Table.
type Catalog struct {
	enabled func(kschema.GroupVersion) bool
	table   atomic.Pointer[Table]

	mu      sync.Mutex
	entries map[Source]*entry
}

// Origin is the way by which an API came to be served.
type Origin string

// The origins.
const (
	BuiltIn   Origin = "built-in API"
	Installer Origin = "installer"
	Plugin    Origin = "plugin"
	CRD       Origin = "CustomResourceDefinition"
)

// Source is who contributes an Entry.
type Source struct {
	Origin Origin
	Name   string
}

func (s Source) String() string { return fmt.Sprintf("%s %q", s.Origin, s.Name) }

// Entry is all that one source serves. The zero Entry withdraws the source.
type Entry struct {
	Resources []installers.Resource
	Routes    []Route
	Aliases   []installers.PathAlias
}

type entry struct {
	resources []*Resource
	routes    []Route
	aliases   []installers.PathAlias
}

// New returns an empty catalog that serves the group versions for which enabled
// holds, or all of them if it is nil.
func New(enabled func(kschema.GroupVersion) bool) *Catalog {
	if enabled == nil {
		enabled = func(kschema.GroupVersion) bool { return true }
	}
	c := &Catalog{enabled: enabled, entries: map[Source]*entry{}}
	table, _ := newTable(nil) // nothing can clash in an empty one
	c.table.Store(table)
	return c
}

// Table returns what is served now.
func (c *Catalog) Table() *Table { return c.table.Load() }

// Set replaces the entries of the given sources, all at once. If it fails,
// nothing has changed.
func (c *Catalog) Set(changes map[Source]Entry) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	entries, table, err := c.with(changes)
	if err != nil {
		return err
	}
	c.entries = entries
	c.table.Swap(table).retire()
	return nil
}

// Check returns the error that Set would, and changes nothing.
func (c *Catalog) Check(changes map[Source]Entry) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _, err := c.with(changes)
	return err
}

func (c *Catalog) with(changes map[Source]Entry) (map[Source]*entry, *Table, error) {
	entries := maps.Clone(c.entries)
	for source, e := range changes {
		if len(e.Resources) == 0 && len(e.Routes) == 0 && len(e.Aliases) == 0 {
			delete(entries, source)
			continue
		}
		resources, err := resolve(source, e.Resources)
		if err != nil {
			return nil, nil, err
		}
		for _, r := range resources {
			for _, v := range r.All {
				v.served = !v.Unserved && c.enabled(v.GVK.GroupVersion())
			}
		}
		entries[source] = &entry{resources: resources, routes: e.Routes, aliases: e.Aliases}
	}
	table, err := newTable(entries)
	return entries, table, err
}

func resolve(source Source, descs []installers.Resource) ([]*Resource, error) {
	var resources []*Resource
	for _, desc := range descs {
		if errs := check(&desc); len(errs) > 0 {
			return nil, fmt.Errorf("describe %s: %w", desc.GroupResource(), errs.ToAggregate())
		}
		resources = append(resources, newResource(source, desc))
	}
	for _, r := range resources {
		if r.StoredAs.Empty() {
			continue
		}
		i := slices.IndexFunc(resources, func(other *Resource) bool {
			return other.GroupResource() == r.StoredAs && other.StoredAs.Empty() && other.Virtual == nil && other.Namespaced == r.Namespaced
		})
		if i < 0 {
			return nil, fmt.Errorf("describe %s: %w", r.GroupResource(), errBadStoredAs)
		}
		// A record names only its API version, and that must tell the two kinds apart.
		if r.Group == resources[i].Group && slices.ContainsFunc(r.All, func(v *Version) bool { return resources[i].Version(v.Name) != nil }) {
			return nil, fmt.Errorf("describe %s: StoredAs names a resource with the same API version; give one another group or version", r.GroupResource())
		}
		r.Collection, r.Stored = resources[i].Collection, resources[i].Stored
	}
	return resources, nil
}

var errBadStoredAs = errors.New("StoredAs must name a stored resource of the same installer and scope")
