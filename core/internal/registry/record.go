package registry

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/store"
)

// The indexes by which controllers find their work.
const (
	// IndexOwner files an object under the UID of each of its owners.
	IndexOwner = "owner"
	// IndexDeleting files an object with a deletionTimestamp under its collection.
	IndexDeleting = "deleting"
	// IndexExpiry files an object with a TTL under the ExpiryValue of its end.
	IndexExpiry = "expiry"
)

// ExpiryValue returns t as Unix seconds, padded so that values sort by time.
func ExpiryValue(t time.Time) string { return fmt.Sprintf("%012d", max(t.Unix(), 0)) }

// maxObjectBytes leaves room in a transaction for keys, for what stages add, and
// for the marks of a deletion, so that whatever was stored can be deleted.
const maxObjectBytes = store.MaxBytes - 48<<10

func encode(v *catalog.Version, obj *unstructured.Unstructured, now time.Time) (store.Value, error) {
	l, err := layoutOf(v)
	if err != nil {
		return store.Value{}, err
	}
	value := store.Value{Header: store.Header{
		Schema:      v.APIVersion,
		Fingerprint: l.fingerprint,
		Labels:      store.Pack(obj.GetLabels()),
		Fields:      store.Pack(l.selectable(obj)),
		Indexes:     indexes(v.Resource, obj, now),
		Secret:      v.Resource.Encrypted,
	}}
	if value.Body, value.Splice, err = object.Encode(obj.Object); err != nil {
		return store.Value{}, apierrors.NewBadRequest(err.Error())
	}
	if size := len(value.Body) + len(value.Labels) + len(value.Fields); size > maxObjectBytes && obj.GetDeletionTimestamp() == nil {
		return store.Value{}, apierrors.NewRequestEntityTooLargeError(
			fmt.Sprintf("%s %q would take %d bytes with its metadata; the limit is %d", v.GVK.Kind, obj.GetName(), size, maxObjectBytes))
	}
	return value, nil
}

func indexes(resource *catalog.Resource, obj *unstructured.Unstructured, now time.Time) []store.IndexEntry {
	var entries []store.IndexEntry
	for _, owner := range obj.GetOwnerReferences() {
		if entry := (store.IndexEntry{Index: IndexOwner, Value: string(owner.UID)}); !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	if obj.GetDeletionTimestamp() != nil {
		entries = append(entries, store.IndexEntry{Index: IndexDeleting, Value: resource.Collection})
	} else if resource.TTL > 0 {
		entries = append(entries, store.IndexEntry{Index: IndexExpiry, Value: ExpiryValue(now.Add(resource.TTL))})
	}
	return entries
}

// Decode returns a record's object, in version v.
func Decode(ctx context.Context, v *catalog.Version, record *store.Record) (*unstructured.Unstructured, error) {
	obj, err := decodeAsStored(ctx, v.Resource, record)
	if err != nil || obj.GetAPIVersion() == v.APIVersion {
		return obj, err
	}
	return convert(ctx, v.Resource, v, obj)
}

// decodeAsStored returns a record's object in the version that it was written
// in, pruned and defaulted by that version's schema of today.
func decodeAsStored(ctx context.Context, resource *catalog.Resource, record *store.Record) (*unstructured.Unstructured, error) {
	content, err := object.Decode(record.Body)
	if err != nil {
		return nil, fmt.Errorf("decode %s: %w", record.Key, err)
	}
	obj := &unstructured.Unstructured{Object: content}
	if record.Version != store.Absent {
		obj.SetResourceVersion(record.Version.String())
	}
	v := versionNamed(resource, record.Schema)
	if v == nil {
		return obj, nil
	}
	l, err := layoutOf(v)
	if err != nil || l.fits(v, &record.Header) {
		return obj, err
	}
	if _, err := ShapeOf(v).prune(ctx, obj); err != nil {
		return nil, apierrors.NewInternalError(fmt.Errorf("read %s: %w", record.Key, err))
	}
	return obj, ShapeOf(v).Default(obj)
}
