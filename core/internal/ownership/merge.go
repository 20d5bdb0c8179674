package ownership

import (
	"k8s.io/apimachinery/pkg/runtime"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
)

// fieldsOf returns the fields that an apply of value claims.
func (w *walker) fieldsOf(t smd.TypeRef, value any) set {
	byField, byItem := w.parts(t, value)
	var children set
	switch {
	case byField != nil:
		fields, _ := value.(map[string]any)
		if len(fields) == 0 {
			return set{}
		}
		for name, item := range fields {
			field, declared := fieldType(byField, name)
			below := w.fieldsOf(field, item)
			children = with(children, "f:"+name, newSet(!declared || isMember(below), below))
		}
	case byItem != nil:
		items, _ := value.([]any)
		for _, item := range items {
			children = with(children, w.key(byItem, item), newSet(true, w.fieldsOf(byItem.ElementType, item)))
		}
	default:
		return set{}
	}
	return children
}

// merge returns a new value: live, with config laid over it.
func (w *walker) merge(t smd.TypeRef, live, config any) any {
	switch byField, byItem := w.commonParts(t, live, config); {
	case byField != nil:
		return w.mergeFields(byField, live, config)
	case byItem != nil:
		return w.mergeItems(byItem, live, config)
	}
	return runtime.DeepCopyJSONValue(config)
}

func (w *walker) mergeFields(m *smd.Map, liveValue, configValue any) map[string]any {
	live, _ := liveValue.(map[string]any)
	config, _ := configValue.(map[string]any)
	merged := make(map[string]any, max(len(live), len(config)))
	for name, value := range config {
		if old, ok := live[name]; ok {
			t, _ := fieldType(m, name)
			merged[name] = w.merge(t, old, value)
		} else {
			merged[name] = runtime.DeepCopyJSONValue(value)
		}
	}
	for name, old := range live {
		if _, ok := config[name]; !ok {
			merged[name] = runtime.DeepCopyJSONValue(old)
		}
	}
	return merged
}

// mergeItems declines a config that reorders items. Between two that both lists
// have, live's own come first.
func (w *walker) mergeItems(list *smd.List, liveValue, configValue any) []any {
	live, _ := liveValue.([]any)
	config, _ := configValue.([]any)
	liveKeys, inLive := w.index(list, live)
	configKeys, inConfig := w.index(list, config)
	merged := make([]any, 0, max(len(live), len(config)))
	own := func(items []any, keys []string, other map[string]int, i int) int {
		for ; i < len(items); i++ {
			if _, shared := other[keys[i]]; shared {
				break
			}
			merged = append(merged, runtime.DeepCopyJSONValue(items[i]))
		}
		return i
	}
	for l, c := 0, 0; ; l, c = l+1, c+1 {
		l, c = own(live, liveKeys, inConfig, l), own(config, configKeys, inLive, c)
		if w.declined || l == len(live) || !w.require(liveKeys[l] == configKeys[c]) {
			return merged
		}
		merged = append(merged, w.merge(list.ElementType, live[l], config[c]))
	}
}
