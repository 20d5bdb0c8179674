package trial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/changeset"
	"github.com/outrigger-project/outrigger/store"
)

// sets holds a Set for each name. That has no object's content, and is not encrypted, so
// that locks hold and trials can be confirmed while the key file is missing.
const sets = "server:changesets"

// Set is what is kept of a change set, apart from its before-images.
type Set struct {
	Meta      metav1.ObjectMeta `json:"metadata"`
	Author    string            `json:"author"`
	AuthorUID string            `json:"authorUID,omitempty"`
	// ConfirmWithin and ReadyWithin are zero where nothing is asked.
	ConfirmWithin time.Duration `json:"confirmWithin,omitempty"`
	ReadyWithin   time.Duration `json:"readyWithin,omitempty"`
	// Objects has an entry for each operation.
	Objects []Object `json:"objects"`

	Phase changeset.Phase `json:"phase"`
	// Elapsed is how long the trial had run when this was written.
	Elapsed time.Duration `json:"elapsed,omitempty"`
	// Ready is set once the objects have all been Ready.
	Ready   bool             `json:"ready,omitempty"`
	Reason  changeset.Reason `json:"reason,omitempty"`
	EndedBy string           `json:"endedBy,omitempty"`
	// Unready is set if that is the Reason.
	Unready *Unready `json:"unready,omitempty"`

	Version store.Version `json:"-"`
}

// Object is one that a set has named.
type Object struct {
	changeset.Reference
	// Resource is the plural by which access to it is authorized.
	Resource   string            `json:"resource"`
	Collection string            `json:"collection"`
	Outcome    changeset.Outcome `json:"outcome"`
	// Awaited says that it reports whether it is Ready.
	Awaited bool `json:"awaited,omitempty"`
}

// Unready names the first of a set's Objects that was not Ready.
type Unready struct {
	Object int    `json:"object"`
	Why    string `json:"why"`
}

// IsTrial reports whether the set is, or was, one that can be taken back.
func (s *Set) IsTrial() bool { return s.ConfirmWithin > 0 || s.ReadyWithin > 0 }

// Needs returns what a running trial still waits for, and its nearest deadline.
func (s *Set) Needs() (needs []changeset.Need, deadline time.Duration) {
	deadline = changeset.MaxTrial
	if s.ReadyWithin > 0 && !s.Ready {
		needs, deadline = append(needs, changeset.NeedReady), s.ReadyWithin
	}
	if s.ConfirmWithin > 0 {
		needs, deadline = append(needs, changeset.NeedConfirmation), min(deadline, s.ConfirmWithin)
	}
	return needs, deadline
}

func (s *Set) key() store.Key { return setKey(s.Meta.Name) }

func setKey(name string) store.Key { return store.Key{Collection: sets, ID: name} }

func (o *Object) key() store.Key {
	return store.Key{Collection: o.Collection, ID: registry.ID(o.Namespace, o.Name)}
}

func (o *Object) changed() bool { return o.Outcome != changeset.Unchanged }

// Resource names the kind ChangeSet in errors.
func Resource() schema.GroupResource {
	return schema.GroupResource{Group: changeset.Group, Resource: changeset.Plural}
}

func (s *Set) value() store.Value {
	body, _ := json.Marshal(s) // it holds nothing that could fail
	return store.Value{Body: body}
}

func decodeSet(record *store.Record) (*Set, error) {
	s := &Set{Version: record.Version}
	if err := json.Unmarshal(record.Body, s); err != nil {
		return nil, fmt.Errorf("decode %s: %w", record.Key, err)
	}
	return s, nil
}

// condition returns that on which whatever is at key can be replaced.
func condition(ctx context.Context, v *registry.View, key store.Key) (store.Version, error) {
	switch record, err := v.Get(ctx, key); {
	case errors.Is(err, store.ErrNotFound):
		return store.Absent, nil
	case controller.Damaged(err):
		return store.Present, nil
	case err != nil:
		return 0, err
	default:
		return record.Version, nil
	}
}

// Get returns a set, or a NotFound. A trial that it shows as ended holds no lock any more.
func (k *Keeper) Get(ctx context.Context, name string) (*Set, error) {
	record, err := k.cfg.Store.Get(ctx, setKey(name))
	switch {
	case errors.Is(err, store.ErrNotFound), errors.Is(err, store.ErrInvalid), errors.Is(err, store.ErrTooLarge), controller.Damaged(err):
		return nil, apierrors.NewNotFound(Resource(), name)
	case err != nil:
		return nil, registry.StatusOf(err)
	}
	s, err := decodeSet(record)
	if err == nil && s.IsTrial() && s.Phase != changeset.OnTrial {
		err = k.mirror.Wait(ctx, s.Version)
	}
	return s, err
}

// List returns all sets, and the version that they are of.
func (k *Keeper) List(ctx context.Context) (all []*Set, _ store.Version, _ error) {
	query := store.Query{Range: store.Range{Collection: sets}}
	for more := true; more; more = query.After != "" {
		page, err := k.cfg.Store.List(ctx, query)
		if err != nil {
			return nil, 0, registry.StatusOf(err)
		}
		for _, record := range page.Records {
			if s, err := decodeSet(record); err == nil {
				all = append(all, s)
			}
		}
		query.At, query.After = page.Version, page.Next
	}
	return all, query.At, nil
}

// Watch reports each change after a version, until ctx ends. A removed set comes as it last was.
func (k *Keeper) Watch(ctx context.Context, after store.Version, report func(watch.EventType, *Set) error) error {
	watcher, err := k.cfg.Store.Watch(ctx, store.Range{Collection: sets}, after)
	if err != nil {
		return registry.StatusOf(err)
	}
	defer watcher.Close()
	for {
		events, err := watcher.Next(ctx)
		if err != nil {
			return registry.StatusOf(err)
		}
		for _, e := range events {
			change, record := watch.Modified, e.New
			if e.New == nil {
				change, record = watch.Deleted, e.Old
			} else if e.Old == nil {
				change = watch.Added
			}
			if s, err := decodeSet(record); err == nil { // nobody has been shown a damaged one
				s.Version = e.Version
				if err := report(change, s); err != nil {
					return err
				}
			}
		}
	}
}
