package registry

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/store"
)

// Restore stores obj in the place of current, whose version may be Absent or Present. It
// passes no stage and no hook, and needs no resource in the catalog: obj must be made of
// what records held, and like is the header of the one that gave it its content.
func (v *View) Restore(ctx context.Context, current *store.Record, obj *unstructured.Unstructured, like store.Header) error {
	r, key := v.registry, current.Key
	value := store.Value{Header: store.Header{
		Schema:  obj.GetAPIVersion(),
		Labels:  store.Pack(obj.GetLabels()),
		Byline:  like.Byline,
		Indexes: indexes(&catalog.Resource{Collection: key.Collection}, obj, r.now()),
		Secret:  like.Secret || current.Secret,
	}}
	for _, entries := range r.indexes[key.Collection] {
		value.Indexes = append(value.Indexes, entries(obj)...)
	}
	// Without a fingerprint, readers prune and default the object by the schema of their day.
	if resource := r.catalog.Table().Collection(key.Collection); resource != nil {
		value.Secret = value.Secret || resource.Encrypted
		if version := versionNamed(resource, value.Schema); version != nil {
			if l, err := layoutOf(version); err == nil && l.fingerprint == like.Fingerprint {
				value.Fingerprint, value.Fields = l.fingerprint, store.Pack(l.selectable(obj))
			}
		}
	}
	var err error
	if value.Body, value.Splice, err = object.Encode(obj.Object); err != nil {
		return err
	}
	switch {
	case obj.GetDeletionTimestamp() != nil && len(value.Byline) > 0:
		b := ParseByline(value.Byline)
		b.Deleted = r.signature(ctx)
		value.Byline = b.Bytes()
	case current.Body == nil:
		r.Sign(ctx, &value, nil)
	default:
		r.Sign(ctx, &value, current)
	}
	v.Put(key, current.Version, value)
	return nil
}
