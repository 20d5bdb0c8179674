package registry

import (
	"bytes"
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/store"
)

// put adds obj to the view, unless the store holds the same already, and returns
// it as a read would.
func (w *Write) put(ctx context.Context, obj *unstructured.Unstructured) (*Result, error) {
	record, err := w.recordOf(ctx, obj)
	if err != nil {
		return nil, err
	}
	if w.record != nil {
		if bytes.Equal(record.Body, w.record.Body) {
			return w.leaveUnchanged(), nil
		}
		record.Version = w.record.Version
	}
	record.Byline = w.byline(ctx, obj)

	result := &Result{Object: obj, Created: w.Old == nil}
	if w.storedVersion() == w.Ref.Version {
		result.encoded = &record.Value
	} else if result.Object, err = Decode(ctx, w.Ref.Version, record); err != nil {
		return nil, err
	}
	if w.sheds(obj, record) {
		w.View.sheds = true
	} else {
		w.View.adds = true
	}
	w.View.Put(record.Key, record.Version, record.Value)
	w.View.written = append(w.View.written, written{record.Key, result.Object})
	return result, nil
}

// storedVersion returns the API version in which the write stores its object.
func (w *Write) storedVersion() *catalog.Version {
	if w.keepVersion {
		return w.Ref.Version
	}
	return w.Ref.Version.Resource.Stored
}

// recordOf returns obj as it is to be stored, with no version or byline yet.
func (w *Write) recordOf(ctx context.Context, obj *unstructured.Unstructured) (_ *store.Record, err error) {
	r, version := w.View.registry, w.storedVersion()
	if version != w.Ref.Version {
		if obj, err = convert(ctx, w.Ref.Version.Resource, version, obj.DeepCopy()); err != nil {
			return nil, err
		}
		if err := ShapeOf(version).Default(obj); err != nil {
			return nil, err
		}
	}
	record := &store.Record{Key: w.Ref.Key()}
	if record.Value, err = encode(version, obj, r.now()); err != nil {
		return nil, err
	}
	for _, entries := range r.indexes[record.Key.Collection] {
		record.Indexes = append(record.Indexes, entries(obj)...)
	}
	return record, nil
}

// leaveUnchanged ends a write that would store what is there already.
func (w *Write) leaveUnchanged() *Result {
	v, key := w.View, w.Ref.Key()
	v.Require(key, w.record.Version)
	if v.ops[v.index(key)].Action == store.Put { // by an earlier write in the view
		v.written = append(v.written, written{key, w.Old})
	}
	return &Result{Object: w.Old, Unchanged: true}
}

// sheds reports whether storing obj as record is a step towards a deletion: the object
// is being deleted, or loses a finalizer or an owner, and it hardly grows.
func (w *Write) sheds(obj *unstructured.Unstructured, record *store.Record) bool {
	const growth = 4 << 10 // for a timestamp, conditions and their managers
	if w.record == nil || len(record.Body) > len(w.record.Body)+growth {
		return false
	}
	fewer := func(field string) bool { return countIn(obj, field) < countIn(w.Old, field) }
	return obj.GetDeletionTimestamp() != nil || fewer("finalizers") || fewer("ownerReferences")
}

func countIn(obj *unstructured.Unstructured, field string) int {
	list, _ := metadata(obj)[field].([]any)
	return len(list)
}
