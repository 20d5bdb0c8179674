package install

import (
	"context"
	"fmt"
	"maps"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/installers"
)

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

// Owners returns the plugin that owns each group, present or not.
func (s *Set) Owners() map[string]string { return s.groups.owners() }

// Release frees a plugin's groups for others. Its objects stay in the store.
func (s *Set) Release(ctx context.Context, plugin string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.groups.retrying(ctx, func() error {
		next := map[string]group{}
		for _, name := range s.groups.ownedBy(plugin) {
			next[name] = group{}
		}
		return s.groups.save(ctx, next)
	})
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
