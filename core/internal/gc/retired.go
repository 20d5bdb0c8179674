package gc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

// An owner of an unknown kind never counts as gone, since its plugin may only be
// absent. But a deleted CustomResourceDefinition has taken its objects along.
// So the transaction that removes one leaves a note of the kind, which stays
// until a review has collected the dependents.
const retiredKinds = "server:retired-kinds"

// home is where the objects of a kind are stored.
type home struct {
	Collection string `json:"collection"`
	Namespaced bool   `json:"namespaced"`
}

func retiredKey(kind schema.GroupKind) store.Key {
	return store.Key{Collection: retiredKinds, ID: kind.String()}
}

func (c *Collector) retireKind(ctx context.Context, w *registry.Write) error {
	if !w.Removes || w.Ref.Version.Resource.Collection != catalog.Definitions {
		return nil
	}
	r := c.catalog.Table().Collection(w.Ref.Name) // a definition is named after its resource
	if r == nil || r.Source.Origin != catalog.CRD {
		return nil
	}
	body, err := json.Marshal(home{r.Collection, r.Namespaced})
	if err != nil {
		return err
	}
	key, version := retiredKey(r.Stored.GVK.GroupKind()), store.Present
	if _, err := w.View.Get(ctx, key); errors.Is(err, store.ErrNotFound) {
		version = store.Absent
	}
	w.View.Put(key, version, store.Value{Body: body})
	return nil
}

func (c *Collector) retiredHome(ctx context.Context, kind schema.GroupKind) (home, error) {
	record, err := c.store.Get(ctx, retiredKey(kind))
	if err != nil {
		return home{}, err
	}
	var h home
	if err := json.Unmarshal(record.Body, &h); err != nil {
		return home{}, fmt.Errorf("decode %s: %w", record.Key, err)
	}
	return h, nil
}

func (c *Collector) retiredKinds(ctx context.Context) ([]*store.Record, error) {
	var all []*store.Record
	for record, err := range controller.Records(ctx, c.store, store.Range{Collection: retiredKinds}) {
		if err != nil {
			return nil, err
		}
		all = append(all, record)
	}
	return all, nil
}

func (c *Collector) forgetKinds(ctx context.Context, retired []*store.Record) error {
	for _, record := range retired {
		_, err := c.store.Commit(ctx, []store.Op{{Action: store.Delete, Key: record.Key, If: record.Version}})
		// A conflict means that it was retired again, which brings another review.
		if err != nil && !controller.Conflicted(err) {
			return err
		}
	}
	return nil
}
