package install

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store"
)

// groupsCollection holds a group record for each API group that an installer or
// a plugin has served. The ID is the group's name after a slash, since the core
// group's is empty.
const groupsCollection = "server:groups"

// group is what the server remembers of an API group.
type group struct {
	// Plugin owns the group, unless it is empty.
	Plugin string `json:"plugin,omitempty"`
	// Resources holds the digest of each description that has passed its checks,
	// by plural. They are slow, and so run only when a description changes.
	Resources map[string]string `json:"resources"`

	version store.Version
}

// groups keeps the group records. Changes must not overlap.
type groups struct {
	store store.Store

	mu    sync.RWMutex
	known map[string]group
}

func loadGroups(ctx context.Context, st store.Store, log *slog.Logger) (*groups, error) {
	g := &groups{store: st, known: map[string]group{}}
	for record, err := range controller.Records(ctx, st, store.Range{Collection: groupsCollection}) {
		if err != nil {
			return nil, err
		}
		loaded := group{version: record.Version}
		if err := json.Unmarshal(record.Body, &loaded); err != nil {
			log.Warn("the record of an API group's owner is unreadable; the next to serve the group takes it", "record", record.Key)
			loaded = group{version: store.Present}
		}
		g.known[record.Key.ID[1:]] = loaded
	}
	return g, nil
}

func groupKey(name string) store.Key { return store.Key{Collection: groupsCollection, ID: "/" + name} }

func groupsOf(resources []installers.Resource) []string {
	var names []string
	for i := range resources {
		names = append(names, resources[i].Group)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (g *groups) get(name string) group {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.known[name]
}

// checkFree refuses a plugin a group that is not wholly its own, since it gets
// every right there.
func (g *groups) checkFree(table *catalog.Table, source catalog.Source, resources []installers.Resource) error {
	if source.Origin != catalog.Plugin {
		return nil
	}
	for _, name := range groupsOf(resources) {
		if owner := g.get(name).Plugin; owner != "" && owner != source.Name {
			return fmt.Errorf("API group %q belongs to plugin %q; choose another group, or remove that plugin's file and run: kubectl delete plugin %[2]s", name, owner)
		}
		for _, other := range table.Resources() {
			if other.Group == name && other.Source != source {
				return fmt.Errorf("API group %q is in use by %s; choose another group", name, other.Source)
			}
		}
	}
	return nil
}

// claim checks the descriptions that have changed, and records them. A plugin
// takes its groups. An embedder's installer frees them of an absent plugin.
func (g *groups) claim(ctx context.Context, source catalog.Source, resources []installers.Resource) error {
	if source.Origin == catalog.BuiltIn {
		return nil
	}
	next := map[string]group{}
	for _, name := range groupsOf(resources) {
		next[name] = group{Plugin: pluginName(source), Resources: map[string]string{}}
		if source.Origin != catalog.Plugin { // installers can share a group
			maps.Copy(next[name].Resources, g.get(name).Resources)
		}
	}
	for i := range resources {
		r := &resources[i]
		digest, err := checkDescription(ctx, g.store, r, g.get(r.Group).Resources[r.Plural])
		if err != nil {
			return fmt.Errorf("describe %s: %w", r.GroupResource(), err)
		}
		next[r.Group].Resources[r.Plural] = digest
	}
	for _, name := range g.ownedBy(pluginName(source)) {
		for plural := range g.get(name).Resources {
			if _, kept := next[name].Resources[plural]; !kept {
				if err := checkDropped(ctx, g.store, name, plural); err != nil {
					return err
				}
			}
		}
	}
	return g.save(ctx, next)
}

// save writes the records that differ. One with no resources is removed.
func (g *groups) save(ctx context.Context, next map[string]group) error {
	var ops []store.Op
	var names []string
	for name, record := range next {
		old := g.get(name)
		if old.Plugin == record.Plugin && maps.Equal(old.Resources, record.Resources) {
			continue
		}
		op := store.Op{Action: store.Delete, Key: groupKey(name), If: old.version}
		if len(record.Resources) > 0 {
			body, err := json.Marshal(record)
			if err != nil {
				return fmt.Errorf("record API group %q: %w", name, err)
			}
			op.Action, op.Value = store.Put, store.Value{Body: body}
		}
		ops, names = append(ops, op), append(names, name)
	}
	if len(ops) == 0 {
		return nil
	}
	// Giving up on the commit would leave its outcome unknown.
	first, err := g.store.Commit(context.WithoutCancel(ctx), ops)
	if err != nil {
		return fmt.Errorf("record API groups: %w", err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for i, name := range names {
		g.known[name] = group{Plugin: next[name].Plugin, Resources: next[name].Resources, version: first + store.Version(i)}
		if ops[i].Action == store.Delete {
			delete(g.known, name)
		}
	}
	return nil
}

func (g *groups) owners() map[string]string {
	g.mu.RLock()
	defer g.mu.RUnlock()
	owners := map[string]string{}
	for name, record := range g.known {
		if record.Plugin != "" {
			owners[name] = record.Plugin
		}
	}
	return owners
}

func (g *groups) ownedBy(plugin string) (names []string) {
	for name, owner := range g.owners() {
		if owner == plugin {
			names = append(names, name)
		}
	}
	return names
}

// Owners returns the plugin that owns each group, present or not.
func (s *Set) Owners() map[string]string { return s.groups.owners() }

// Release frees a plugin's groups for others. Its objects stay in the store.
func (s *Set) Release(ctx context.Context, plugin string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := map[string]group{}
	for _, name := range s.groups.ownedBy(plugin) {
		next[name] = group{}
	}
	return s.groups.save(ctx, next)
}

// GroupOwner says who, other than CustomResourceDefinitions, has an API group.
func (s *Set) GroupOwner(name string) (owner string, taken bool) {
	if plugin := s.groups.get(name).Plugin; plugin != "" {
		return catalog.Source{Origin: catalog.Plugin, Name: plugin}.String(), true
	}
	for _, r := range s.cfg.Catalog.Table().Resources() {
		if r.Group == name && r.Source.Origin != catalog.CRD {
			return r.Source.String(), true
		}
	}
	return "", false
}
