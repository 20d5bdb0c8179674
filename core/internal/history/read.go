package history

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/ownapi"
	"github.com/outrigger-project/outrigger/store"
)

// Query asks for the history of an object that the caller may get by its name.
type Query struct {
	registry.Ref
	// UID picks among the objects that have had the name. The default is the latest.
	UID types.UID
	// Deleted says that the caller may also see deleted objects. A right to a name is
	// not enough for that, since it may have been given with only the next one in mind.
	Deleted bool
}

// Read returns an object's history, or an apierrors error.
func (k *Keeper) Read(ctx context.Context, q Query) (*History, error) {
	resource := q.Version.Resource
	switch {
	case k.cfg.Size == 0:
		return nil, apierrors.NewBadRequest("this server keeps no history; its --history-size turns that on")
	case !hasHistory(resource):
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the server keeps no history of %s", resource.GroupResource()))
	}
	a, err := k.account(ctx, q)
	for errors.Is(err, store.ErrExpired) { // the store has moved on meanwhile
		a, err = k.account(ctx, q)
	}
	if err == nil && len(a.entries) == 0 {
		err = store.ErrNotFound
	}
	if err != nil {
		return nil, registry.ReadError(q.Ref, err)
	}
	if err := convert(ctx, q.Version, a.entries); err != nil {
		return nil, err
	}
	h := &History{
		TypeMeta:   metav1.TypeMeta{APIVersion: ownapi.APIVersion, Kind: "History"},
		ObjectMeta: metav1.ObjectMeta{Namespace: q.Namespace, Name: q.Name, UID: a.uid},
		Versions:   a.versions(), Deleted: a.deleted(),
	}
	if q.Deleted {
		h.Earlier = a.earlier
	}
	return h, nil
}

func (k *Keeper) account(ctx context.Context, q Query) (*account, error) {
	at, err := k.cfg.Store.Version(ctx)
	if err != nil {
		return nil, err
	}
	record, err := k.recordAt(ctx, q.Key(), at)
	if err != nil {
		return nil, err
	}
	a := &account{uid: q.UID}
	if record != nil {
		present, ok := entryOf(record)
		if !ok {
			return nil, &store.DamageError{Key: record.Key}
		}
		a.present = present.uid
		a.add(present)
	}
	if !q.Deleted && (record == nil || a.deleted()) {
		return nil, store.ErrNotFound
	}
	return a, k.trace(ctx, q.Key(), at, a.add)
}

// convert brings entries into version v. If that fails they stay as they are, so that a
// broken plugin hides nothing, unless they are then of a resource that was not asked for.
func convert(ctx context.Context, v *catalog.Version, entries []entry) error {
	for i := range entries {
		e := &entries[i]
		if e.apiVersion == v.APIVersion {
			continue
		}
		obj, err := registry.Decode(ctx, v, &store.Record{Key: e.key, Value: store.Value{Header: store.Header{Schema: e.apiVersion}, Body: e.content}})
		if err != nil && v.Resource.OwnsCollection() {
			return nil
		}
		if err != nil {
			return err
		}
		registry.KeepContent(obj)
		if e.content, err = object.Append(nil, obj.Object); err != nil {
			return err
		}
	}
	return nil
}
