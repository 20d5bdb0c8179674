package registry

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/store"
)

// Item is an object that was read. Where the stored bytes are what the reader
// asked for, it stays undecoded until someone needs its fields.
type Item struct {
	value   *store.Value
	version store.Version
	object  *unstructured.Unstructured
}

// ItemOf returns obj as an Item.
func ItemOf(obj *unstructured.Unstructured) Item { return Item{object: obj} }

// AppendJSON appends the object.
func (it Item) AppendJSON(dst []byte) ([]byte, error) {
	if it.object == nil {
		return object.Splice(dst, it.value, it.version), nil
	}
	return object.Append(dst, it.object.Object)
}

// AppendUntyped is AppendJSON without apiVersion and kind.
func (it Item) AppendUntyped(dst []byte) ([]byte, error) {
	if it.object == nil {
		return object.SpliceUntyped(dst, it.value, it.version), nil
	}
	delete(it.object.Object, "apiVersion")
	delete(it.object.Object, "kind")
	return it.AppendJSON(dst)
}

// Object returns the object, decoded.
func (it Item) Object() (*unstructured.Unstructured, error) {
	if it.object != nil {
		return it.object, nil
	}
	content, err := object.Decode(it.value.Body)
	obj := &unstructured.Unstructured{Object: content}
	obj.SetResourceVersion(it.version.String())
	return obj, err
}

// items returns records as items of version v, with one conversion for all.
func items(ctx context.Context, v *catalog.Version, records ...*store.Record) ([]Item, error) {
	l, err := layoutOf(v)
	if err != nil {
		return nil, err
	}
	result := make([]Item, len(records))
	var foreign []*unstructured.Unstructured
	var places []int
	for i, record := range records {
		if l.fits(v, &record.Header) {
			result[i] = Item{value: &record.Value, version: record.Version}
			continue
		}
		if result[i].object, err = decodeAsStored(ctx, v.Resource, record); err != nil {
			return nil, err
		}
		if record.Schema != v.APIVersion {
			foreign, places = append(foreign, result[i].object), append(places, i)
		}
	}
	if len(foreign) > 0 {
		if foreign, err = convertAll(ctx, v.Resource, v, foreign...); err != nil {
			return nil, err
		}
	}
	for n, i := range places {
		result[i].object = foreign[n]
	}
	return result, nil
}

// Read returns the latest state of an object.
func (r *Registry) Read(ctx context.Context, ref Ref) (Item, error) {
	record, err := r.store.Get(ctx, ref.Key())
	if err != nil {
		return Item{}, ReadError(ref, err)
	}
	read, err := items(ctx, ref.Version, record)
	if err != nil {
		return Item{}, err
	}
	return read[0], nil
}

// Get is Read, decoded.
func (r *Registry) Get(ctx context.Context, ref Ref) (*unstructured.Unstructured, error) {
	item, err := r.Read(ctx, ref)
	if err != nil {
		return nil, err
	}
	return item.Object()
}

// futureWait is how long a read waits for a version that is yet to come.
const futureWait = 3 * time.Second

// Reach waits a little for the store to reach version v, and else fails with the
// Status that makes clients start over.
func (r *Registry) Reach(ctx context.Context, v store.Version) error {
	if v == 0 {
		return nil
	}
	current, err := r.store.Version(ctx)
	if err != nil || current >= v {
		return StatusOf(err)
	}
	watcher, err := r.store.Watch(ctx, store.Range{}, current)
	if err != nil {
		return StatusOf(err)
	}
	defer watcher.Close()
	ctx, cancel := context.WithTimeout(ctx, futureWait)
	defer cancel()
	for watcher.Position() < v {
		if _, err := watcher.Next(ctx); err != nil {
			tooLarge := apierrors.NewTimeoutError(fmt.Sprintf("Too large resource version: %d, current: %d", v, watcher.Position()), 1)
			tooLarge.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: metav1.CauseTypeResourceVersionTooLarge, Message: "Too large resource version"}}
			return tooLarge
		}
	}
	return nil
}
