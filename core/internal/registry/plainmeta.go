package registry

import (
	"slices"

	"github.com/outrigger-project/outrigger/core/internal/object"
)

// isPlainMetadata reports whether a trip through metav1.ObjectMeta would leave
// metadata as it is, and so can be spared. It says no to whatever is rare.
func isPlainMetadata(meta map[string]any) bool {
	for name, value := range meta {
		text, _ := value.(string)
		items, _ := value.([]any)
		var plain bool
		switch name {
		case "name", "generateName", "namespace", "uid", "resourceVersion":
			plain = text != ""
		case "generation":
			n, _ := value.(int64)
			plain = n != 0
		case "creationTimestamp":
			plain = object.IsTimestamp(text)
		case "labels", "annotations":
			plain = isTextMap(value)
		case "finalizers":
			plain = len(items) > 0 && !slices.ContainsFunc(items, func(item any) bool { return !is[string](item) })
		case "ownerReferences":
			plain = len(items) > 0 && !slices.ContainsFunc(items, func(item any) bool { return !isPlainOwner(item) })
		}
		if !plain {
			return false
		}
	}
	return meta != nil
}

func isTextMap(value any) bool {
	fields, _ := value.(map[string]any)
	for _, item := range fields {
		if !is[string](item) {
			return false
		}
	}
	return len(fields) > 0
}

func isPlainOwner(value any) bool {
	owner, _ := value.(map[string]any)
	known := 0
	for _, name := range [...]string{"apiVersion", "kind", "name", "uid"} {
		if known++; !is[string](owner[name]) {
			return false
		}
	}
	for _, name := range [...]string{"controller", "blockOwnerDeletion"} {
		if is[bool](owner[name]) {
			known++
		}
	}
	return known == len(owner)
}

func is[T string | bool](value any) bool {
	_, ok := value.(T)
	return ok
}
