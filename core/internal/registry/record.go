package registry

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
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

// layout is how one version's objects lie in records.
type layout struct {
	// fingerprint changes with pruning, defaults and selectable fields: all that
	// could make a record differ from what a write would give now.
	fingerprint uint64
	// fields holds the path of each selectable field.
	fields map[string][]string
	// unset holds what those match in an object that lacks them, unless it is empty.
	unset map[string]string
}

func layoutOf(v *catalog.Version) (*layout, error) { return catalog.Keep(v, newLayout) }

func newLayout(v *catalog.Version) (*layout, error) {
	l := &layout{fields: map[string][]string{}, unset: map[string]string{}}
	hash := fnv.New64a()
	for _, f := range v.SelectableFields {
		l.fields[f.Name] = strings.Split(cmp.Or(f.Path, f.Name), ".")
		fmt.Fprintln(hash, f.Name, f.Path)
		if f.Unset != "" {
			l.unset[f.Name] = f.Unset
			fmt.Fprintln(hash, f.Unset)
		}
	}
	if v.Native == nil {
		parsed, err := v.Parsed()
		if err != nil {
			return nil, err
		}
		fmt.Fprintln(hash, parsed.Fingerprint())
	}
	l.fingerprint = hash.Sum64()
	return l, nil
}

// fits reports whether a record's bytes are what v serves, as they are.
func (l *layout) fits(v *catalog.Version, h *store.Header) bool {
	return h.Fingerprint == l.fingerprint && h.Schema == v.APIVersion
}

func (l *layout) selectable(obj *unstructured.Unstructured) map[string]string {
	if len(l.fields) == 0 {
		return nil
	}
	values := make(map[string]string, len(l.fields))
	for name, path := range l.fields {
		switch value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...); value := value.(type) {
		case nil:
			if unset, ok := l.unset[name]; ok {
				values[name] = unset
			}
		case string:
			values[name] = value
		default:
			// As it is stored, since a client's 1e6 is read back as 1000000.
			text, _ := object.Append(nil, value) // on an error, the object is not stored
			values[name] = string(text)
		}
	}
	return values
}

// put adds obj to the view, unless the store holds the same already, and returns
// it as a read would.
func (w *Write) put(ctx context.Context, obj *unstructured.Unstructured) (*Result, error) {
	version, stored := w.Ref.Version, obj
	storedVersion := version.Resource.Stored
	if w.keepVersion {
		storedVersion = version
	}
	if version != storedVersion {
		converted, err := convert(ctx, version.Resource, storedVersion, obj.DeepCopy())
		if err != nil {
			return nil, err
		}
		stored = converted[0]
		if err := ShapeOf(storedVersion).Default(stored); err != nil {
			return nil, err
		}
	}

	record := &store.Record{Key: w.Ref.Key()}
	var err error
	if record.Value, err = encode(storedVersion, stored, w.View.registry.now()); err != nil {
		return nil, err
	}
	for _, entries := range w.View.registry.indexes[record.Key.Collection] {
		record.Indexes = append(record.Indexes, entries(stored)...)
	}
	if w.record != nil {
		if bytes.Equal(record.Body, w.record.Body) {
			w.View.Require(record.Key, w.record.Version)
			if w.View.ops[w.View.index(record.Key)].Action == store.Put { // by an earlier write in the view
				w.View.written = append(w.View.written, written{record.Key, w.Old})
			}
			return &Result{Object: w.Old, Unchanged: true}, nil
		}
		record.Version = w.record.Version
	}
	record.Byline = w.byline(ctx, obj)
	result := &Result{Object: obj, Created: w.Old == nil}
	if version == storedVersion {
		result.encoded = &record.Value
	} else if result.Object, err = Decode(ctx, version, record); err != nil {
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
	converted, err := convert(ctx, v.Resource, v, obj)
	if err != nil {
		return nil, err
	}
	return converted[0], nil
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
