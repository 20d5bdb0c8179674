// Package ownership records field managers for the writes that clients mostly make,
// working on JSON values as they are. Kubernetes' field manager converts every
// entry, and both objects, to other forms and back, which is most of a write's cost.
//
// It is a fast path: it declines whatever is unusual, such as a conflict, entries of
// several API versions, or an apply that drops a field, and the caller then asks
// the library. Where it answers, a property test holds it to the library's answer.
package ownership

import (
	"maps"
	"slices"
	"time"

	smd "sigs.k8s.io/structured-merge-diff/v6/schema"

	"github.com/outrigger-project/outrigger/core/internal/object"
)

// Kind is one version of a kind.
type Kind struct {
	APIVersion string
	Schema     *smd.Schema
	Root       smd.TypeRef
	// Status says that status belongs to the subresource of that name.
	Status bool
}

// Writer is who makes a write, and when.
type Writer struct {
	Manager, Subresource string
	Time                 time.Time
}

// maxUpdaters is how many entries for updates the library keeps apart.
const maxUpdaters = 10

// Update returns the managedFields of an object that changes from live to proposed, or
// nil if there are none. It does not read proposed's own. The result may share
// values with live's.
func (k *Kind) Update(live, proposed map[string]any, by Writer) (managedFields []any, ok bool) {
	w := &walker{schema: k.Schema}
	entries := w.readEntries(k, metadata(live)["managedFields"])
	if len(entries) == 0 && metadata(live)["uid"] != nil {
		return nil, !w.declined // an object that lost its entries gets none until an apply
	}
	live, proposed = unmanaged(live), unmanaged(proposed)
	if !w.accepts(k.Root, live) || !w.accepts(k.Root, proposed) {
		return nil, false
	}
	changed, removed := k.compare(w, live, proposed, by)
	entries = release(entries, union(changed, removed))
	if taken := withoutIdentity(changed); taken != nil {
		own := take(&entries, by.entry(update))
		own.fields, own.time = union(own.fields, taken), by.timestamp()
		entries = append(entries, own)
	}
	updaters := len(slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.operation != update }))
	return k.writeEntries(entries), !w.declined && updaters <= maxUpdaters
}

// Apply returns live with config laid over it, and with the managedFields that follow.
// Only those may share values with the arguments.
func (k *Kind) Apply(live, config map[string]any, by Writer, force bool) (merged map[string]any, ok bool) {
	w := &walker{schema: k.Schema}
	entries := w.readEntries(k, metadata(live)["managedFields"])
	firstApply := len(entries) == 0 && metadata(live) != nil
	live = unmanaged(live)
	if firstApply || config["apiVersion"] != k.APIVersion || config["kind"] != live["kind"] || metadata(config) == nil ||
		!w.accepts(k.Root, live) || !w.accepts(k.Root, config) {
		return nil, false
	}
	own := take(&entries, by.entry(apply))
	applied := withoutIdentity(k.scoped(w.fieldsOf(k.Root, config), by))
	if minus(own.fields, applied) != nil {
		return nil, false
	}
	merged, _ = w.merge(k.Root, live, config).(map[string]any)
	if w.declined || keepsLastApplied(merged, by) {
		return nil, false
	}

	changed, removed := k.compare(w, live, merged, by)
	if !force && slices.ContainsFunc(entries, func(e entry) bool { return overlap(e.fields, changed) }) {
		return nil, false
	}
	entries = release(entries, union(changed, removed))
	if own.fields = applied; applied != nil {
		if !object.Equal(live, merged) {
			own.time = by.timestamp()
		}
		entries = append(entries, own)
	}
	if len(entries) > 0 {
		metadata(merged)["managedFields"] = k.writeEntries(entries)
	}
	return merged, !w.declined
}

func (k *Kind) compare(w *walker, before, after map[string]any, by Writer) (changed, removed set) {
	changed, removed = w.compare(k.Root, present(before), present(after))
	return k.scoped(changed, by), k.scoped(removed, by)
}

// scoped keeps the fields that the writer's path can reach. It may change them.
func (k *Kind) scoped(fields set, by Writer) set {
	if k.Status {
		maps.DeleteFunc(fields, func(key string, _ any) bool { return (key == "f:status") != (by.Subresource == "status") })
	}
	return newSet(false, fields)
}

// withoutIdentity leaves out the fields that nobody can own.
func withoutIdentity(fields set) set {
	fields = maps.Clone(fields)
	meta := maps.Clone(child(fields, "f:metadata"))
	for _, key := range [...]string{
		self, "f:name", "f:namespace", "f:creationTimestamp", "f:selfLink", "f:uid", "f:clusterName", "f:generation", "f:resourceVersion",
	} {
		delete(meta, key)
	}
	delete(fields, "f:apiVersion")
	delete(fields, "f:kind")
	delete(fields, "f:metadata")
	return newSet(false, with(fields, "f:metadata", newSet(false, meta)))
}

// keepsLastApplied reports whether the library would update the annotation of a
// client-side apply, as it does for kubectl alone.
func keepsLastApplied(obj map[string]any, by Writer) bool {
	annotations, _ := metadata(obj)["annotations"].(map[string]any)
	return by.Manager == "kubectl" && annotations["kubectl.kubernetes.io/last-applied-configuration"] != nil
}

func metadata(obj map[string]any) map[string]any {
	meta, _ := obj["metadata"].(map[string]any)
	return meta
}

// unmanaged returns obj, or a shallow copy, without managedFields.
func unmanaged(obj map[string]any) map[string]any {
	if _, ok := metadata(obj)["managedFields"]; !ok {
		return obj
	}
	meta := maps.Clone(metadata(obj))
	delete(meta, "managedFields")
	obj = maps.Clone(obj)
	obj["metadata"] = meta
	return obj
}
