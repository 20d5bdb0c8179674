package registry

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/store"
)

// SignWrites has the records of the resources that pick accepts carry a Byline, and
// their deletions leave a Receipt. It must be called before any write.
func (r *Registry) SignWrites(pick func(*catalog.Resource) bool) { r.signs = pick }

// bookkeeping names the metadata that is no part of an object's content.
func bookkeeping() [8]string {
	return [...]string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
		"finalizers", "managedFields",
	}
}

// KeepContent strips an object of all that can change within one revision, and of
// what only the server may set.
func KeepContent(obj *unstructured.Unstructured) {
	delete(obj.Object, "status")
	for _, name := range bookkeeping() {
		delete(metadata(obj), name)
	}
}

func sameContent(a, b *unstructured.Unstructured) bool {
	except := bookkeeping()
	return object.EqualExcept(a.Object, b.Object, "metadata", "status") && object.EqualExcept(metadata(a), metadata(b), except[:]...)
}

// byline returns that of the record in which obj is about to be stored.
func (w *Write) byline(ctx context.Context, obj *unstructured.Unstructured) []byte {
	v, key := w.View, w.Ref.Key()
	if v.registry.signs == nil || !v.registry.signs(w.Ref.Version.Resource) {
		return nil
	}
	var b Byline
	if w.Old != nil {
		b = ParseByline(w.record.Byline)
	}
	b.Object = digest(string(obj.GetUID()))
	derived := w.Subresource == "status" || w.Options.Derived
	if w.Old == nil || !derived && !sameContent(obj, w.Old) {
		// Nobody ever sees what lies between two writes of one transaction.
		if w.Old == nil || !slices.Contains(v.revised, key) {
			b.Revision++
			v.revised = append(v.revised, key)
		}
		b.Changed = v.registry.signature(ctx)
	}
	if b.Deleted.Author == "" && obj == w.Marked {
		b.Deleted = v.registry.signature(ctx)
	}
	return b.Bytes()
}

// Sign makes an earlier value of an object its next revision, for a write that puts
// it back without the pipeline. replaced is the record that has its key now, or nil.
func (r *Registry) Sign(ctx context.Context, earlier *store.Value, replaced *store.Record) {
	if len(earlier.Byline) == 0 {
		return
	}
	b := ParseByline(earlier.Byline)
	next := b.Revision + 2 // its deletion was a revision too
	if replaced != nil {
		if present := ParseByline(replaced.Byline); present.Continues(b) {
			next = present.Revision + 1
		}
	}
	b.Revision, b.Changed = next, r.signature(ctx)
	earlier.Byline = b.Bytes()
}
