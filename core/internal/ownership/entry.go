package ownership

import (
	"cmp"
	"slices"
	"strings"
	"time"

	smd "sigs.k8s.io/structured-merge-diff/v6/schema"

	"github.com/outrigger-project/outrigger/core/internal/object"
)

// The operations.
const (
	apply  = "Apply"
	update = "Update"
)

// entry is an item of managedFields.
type entry struct {
	identity
	// time is empty or in UTC, so that it sorts as text.
	time   string
	fields set
}

type identity struct{ manager, operation, subresource string }

func (by Writer) entry(operation string) identity {
	return identity{by.Manager, operation, by.Subresource}
}

func (by Writer) timestamp() string { return by.Time.UTC().Format(time.RFC3339) }

// take removes a writer's entry and returns it, or returns a new one.
func take(entries *[]entry, id identity) entry {
	i := slices.IndexFunc(*entries, func(e entry) bool { return e.identity == id })
	if i < 0 {
		return entry{identity: id}
	}
	taken := (*entries)[i]
	*entries = slices.Delete(*entries, i, i+1)
	return taken
}

// release takes fields from every entry, and drops those that are left with none.
func release(entries []entry, fields set) []entry {
	for i := range entries {
		entries[i].fields = minus(entries[i].fields, fields)
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return e.fields == nil })
}

// maxEntries bounds the search for a repeated entry, which is quadratic.
const maxEntries = 64

// readEntries accepts entries as the library writes them, for this version and schema.
func (w *walker) readEntries(k *Kind, managedFields any) []entry {
	items, isList := managedFields.([]any)
	if !w.require(managedFields == nil || isList && len(items) <= maxEntries) {
		return nil
	}
	entries := make([]entry, 0, len(items)+1)
	for _, item := range items {
		given, _ := item.(map[string]any)
		known := 1 // fieldsV1
		text := func(name string) string {
			value, ok := given[name].(string)
			if ok {
				known++
			}
			return value
		}
		e := entry{identity{text("manager"), text("operation"), text("subresource")}, text("time"), child(given, "fieldsV1")}
		w.require(text("apiVersion") == k.APIVersion && text("fieldsType") == "FieldsV1" && known == len(given) &&
			e.manager != "" && (e.operation == apply || e.operation == update) && (e.time == "" || object.IsTimestamp(e.time)) &&
			!isMember(e.fields) && w.fits(k.Root, e.fields) &&
			!slices.ContainsFunc(entries, func(other entry) bool { return other.identity == e.identity }))
		entries = append(entries, e)
	}
	return entries
}

// fits reports whether fields is a set that stays out of what is atomic. One that was
// recorded under another schema may not.
func (w *walker) fits(t smd.TypeRef, fields set) bool {
	if len(fields) == 0 || len(fields) == 1 && fields[self] != nil {
		return fields != nil && len(fields) == 0
	}
	atom, _ := w.schema.Resolve(t)
	for key := range fields {
		below := child(fields, key)
		var ok bool
		switch name, isField := strings.CutPrefix(key, "f:"); {
		case key == self:
			ok = below != nil && len(below) == 0
		case isField && atom.Map != nil && atom.Map.ElementRelationship != smd.Atomic:
			field, _ := fieldType(atom.Map, name)
			ok = w.fits(field, below)
		case strings.HasPrefix(key, "k:") || strings.HasPrefix(key, "v:"):
			ok = atom.List != nil && atom.List.ElementRelationship == smd.Associative && w.fits(atom.List.ElementType, below)
		}
		if !ok {
			return false
		}
	}
	return true
}

func (k *Kind) writeEntries(entries []entry) []any {
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.operation, b.operation), cmp.Compare(a.time, b.time),
			cmp.Compare(a.manager, b.manager), cmp.Compare(a.subresource, b.subresource))
	})
	var items []any
	for _, e := range entries {
		item := map[string]any{"apiVersion": k.APIVersion, "fieldsType": "FieldsV1", "fieldsV1": e.fields, "manager": e.manager, "operation": e.operation}
		if e.subresource != "" {
			item["subresource"] = e.subresource
		}
		if e.time != "" {
			item["time"] = e.time
		}
		items = append(items, item)
	}
	return items
}
