package ownership

import (
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"

	"github.com/outrigger-project/outrigger/core/internal/object"
)

// slot is a value, which may be null, or the lack of one.
type slot struct {
	value  any
	filled bool
}

func present(value any) slot { return slot{value, true} }

// compare returns the fields that were added or changed, and those that were removed.
func (w *walker) compare(t smd.TypeRef, before, after slot) (changed, removed set) {
	var byField *smd.Map
	var byItem *smd.List
	switch {
	case !before.filled:
		byField, byItem = w.parts(t, after.value)
	case !after.filled:
		byField, byItem = w.parts(t, before.value)
	default:
		byField, byItem = w.commonParts(t, before.value, after.value)
	}
	differs := !before.filled
	switch {
	case byField != nil:
		changed, removed = w.compareFields(byField, before.value, after.value)
	case byItem != nil:
		changed, removed = w.compareItems(byItem, before.value, after.value)
	case after.filled && before.filled:
		differs = !object.Equal(before.value, after.value)
	}
	return newSet(differs, changed), newSet(!after.filled, removed)
}

func (w *walker) compareFields(m *smd.Map, beforeValue, afterValue any) (changed, removed set) {
	before, _ := beforeValue.(map[string]any)
	after, _ := afterValue.(map[string]any)
	visit := func(name string, before, after slot) {
		t, _ := fieldType(m, name)
		if c, r := w.compare(t, before, after); c != nil || r != nil {
			key := "f:" + name
			changed, removed = with(changed, key, c), with(removed, key, r)
		}
	}
	for name, value := range after {
		old, filled := before[name]
		visit(name, slot{old, filled}, present(value))
	}
	for name, old := range before {
		if _, kept := after[name]; !kept {
			visit(name, present(old), slot{})
		}
	}
	return changed, removed
}

func (w *walker) compareItems(list *smd.List, beforeValue, afterValue any) (changed, removed set) {
	before, _ := beforeValue.([]any)
	after, _ := afterValue.([]any)
	visit := func(key string, before, after slot) {
		c, r := w.compare(list.ElementType, before, after)
		changed, removed = with(changed, key, c), with(removed, key, r)
	}
	_, left := w.index(list, before)
	for _, item := range after {
		key, old := w.key(list, item), slot{}
		if i, ok := left[key]; ok {
			old = present(before[i])
			delete(left, key)
		}
		visit(key, old, present(item))
	}
	for key, i := range left {
		visit(key, present(before[i]), slot{})
	}
	return changed, removed
}
