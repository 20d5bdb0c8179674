package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/mirror"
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
	log   *slog.Logger
	// mirror brings in the changes of other servers on the same store.
	mirror *mirror.Mirror

	mu    sync.RWMutex
	known map[string]group
}

func loadGroups(ctx context.Context, st store.Store, log *slog.Logger) (g *groups, err error) {
	g = &groups{store: st, log: log, known: map[string]group{}}
	g.mirror, err = mirror.Load(ctx, st, groupsCollection, func(changes []mirror.Change) {
		for _, change := range changes {
			g.remember(change.ID, change.Record)
		}
	})
	return g, err
}

// remember takes in a record, which is nil if it is gone.
func (g *groups) remember(id string, record *store.Record) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch name := id[1:]; {
	case record == nil:
		delete(g.known, name)
	case record.Version == store.Present || record.Version > g.known[name].version || g.known[name].version == store.Present:
		loaded := group{version: record.Version}
		if err := json.Unmarshal(record.Body, &loaded); err != nil {
			g.log.Warn("the record of an API group's owner is unreadable; the next to serve the group takes it", "group", name)
		}
		g.known[name] = loaded
	}
}

// retrying calls change again, with the record read anew, for as long as another
// server's write gets in its way.
func (g *groups) retrying(ctx context.Context, change func() error) error {
	for {
		err := change()
		conflict, ok := errors.AsType[*store.ConflictError](err)
		if !ok {
			return err
		}
		record, err := g.store.Get(ctx, conflict.Key)
		if controller.Damaged(err) {
			record = &store.Record{Version: store.Present}
		} else if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		g.remember(conflict.Key.ID, record)
	}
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

// save writes the records that differ. One with no resources is removed.
func (g *groups) save(ctx context.Context, next map[string]group) error {
	var ops []store.Op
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
		ops = append(ops, op)
	}
	if len(ops) == 0 {
		return nil
	}
	// Giving up on the commit would leave its outcome unknown.
	first, err := g.store.Commit(context.WithoutCancel(ctx), ops)
	if err != nil {
		return fmt.Errorf("record API groups: %w", err)
	}
	for i, op := range ops {
		if op.Action == store.Delete {
			g.remember(op.Key.ID, nil)
		} else {
			g.remember(op.Key.ID, &store.Record{Version: first + store.Version(i), Value: op.Value})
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
