package diff

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Same reports whether Print has nothing to show.
func (p Printer) Same(before, after map[string]any) bool {
	return reflect.DeepEqual(p.shown(before, after))
}

// shown returns copies of two states of an object, with only what a diff should have.
func (p Printer) shown(before, after map[string]any) (was, is map[string]any) {
	secrets := append(secretFields(before), secretFields(after)...)
	was, is = content(before), content(after)
	if before == nil || after == nil || reflect.DeepEqual(was["status"], is["status"]) {
		delete(was, "status")
		delete(is, "status")
	}
	if p.Encrypted && len(secrets) == 0 {
		for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is)) {
			if key != "metadata" {
				secrets = append(secrets, []string{key})
			}
		}
	}
	for _, path := range secrets {
		hide(parent(was, path), parent(is, path), path[len(path)-1])
	}
	return was, is
}

func content(obj map[string]any) map[string]any {
	obj = runtime.DeepCopyJSON(obj)
	delete(obj, "apiVersion")
	delete(obj, "kind")
	metadata, _ := obj["metadata"].(map[string]any)
	for _, key := range []string{"name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		delete(metadata, key)
	}
	// It repeats the whole object, with its secrets.
	annotations, _ := metadata["annotations"].(map[string]any)
	if delete(annotations, "kubectl.kubernetes.io/last-applied-configuration"); len(annotations) == 0 {
		delete(metadata, "annotations")
	}
	if len(metadata) == 0 {
		delete(obj, "metadata")
	}
	return obj
}

// secretFields knows the server's own kinds that it encrypts.
func secretFields(obj map[string]any) [][]string {
	switch (&unstructured.Unstructured{Object: obj}).GroupVersionKind().GroupKind().String() {
	case "Secret":
		return [][]string{{"data"}, {"stringData"}}
	case "Route.route.openshift.io":
		return [][]string{{"spec", "tls", "key"}}
	case "OAuthClient.oauth.openshift.io":
		return [][]string{{"secret"}, {"additionalSecrets"}}
	}
	return nil
}

func parent(obj map[string]any, path []string) map[string]any {
	for _, key := range path[:len(path)-1] {
		obj, _ = obj[key].(map[string]any)
	}
	return obj
}

// hidden takes the place of a secret. A second pass leaves it as it is.
type hidden string

// hide shows of a field only its keys, and which of its values change.
func hide(was, is map[string]any, key string) {
	old, inWas := was[key]
	now, inIs := is[key]
	oldFields, _ := old.(map[string]any)
	newFields, _ := now.(map[string]any)
	for _, fields := range []map[string]any{oldFields, newFields} {
		for name := range fields {
			hide(oldFields, newFields, name)
		}
	}
	changed := inWas && inIs && !reflect.DeepEqual(old, now)
	cover := func(fields map[string]any, label hidden) {
		switch fields[key].(type) {
		case nil, hidden, map[string]any:
		default:
			if fields[key] = hidden("(hidden)"); changed {
				fields[key] = label
			}
		}
	}
	cover(was, "(hidden, old)")
	cover(is, "(hidden, new)")
}
