package workloads

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native/column"
)

// textOr shows the string at path, or else fallback.
func textOr(fallback, name, description string, path ...string) installers.Column {
	c := column.Text(name, description, path...)
	text := c.Cell
	c.Cell = func(obj *unstructured.Unstructured) string { return cmp.Or(text(obj), fallback) }
	return c
}

// number shows the integer at path, or 0.
func number(name, description string, path ...string) installers.Column {
	return installers.Column{Name: name, Type: "integer", Description: description, Cell: func(obj *unstructured.Unstructured) string {
		n, _, _ := unstructured.NestedInt64(obj.Object, path...)
		return strconv.FormatInt(n, 10)
	}}
}

// terminating has a status column say so while its object is being deleted.
func terminating(c installers.Column) installers.Column {
	otherwise := c.Cell
	c.Cell = func(obj *unstructured.Unstructured) string {
		if obj.GetDeletionTimestamp() != nil {
			return "Terminating"
		}
		return otherwise(obj)
	}
	return c
}

// templateColumns show the containers of the pod template at path.
func templateColumns(path ...string) []installers.Column {
	each := func(name, description, key string) installers.Column {
		return installers.Column{Name: name, Type: "string", Description: description, Priority: 1, Cell: func(obj *unstructured.Unstructured) string {
			found, _, _ := unstructured.NestedFieldNoCopy(obj.Object, slices.Concat(path, []string{"spec", "containers"})...)
			containers, _ := found.([]any)
			values := make([]string, len(containers))
			for i, item := range containers {
				container, _ := item.(map[string]any)
				values[i], _ = container[key].(string)
			}
			return strings.Join(values, ",")
		}}
	}
	return []installers.Column{each("Containers", "The names of the containers.", "name"), each("Images", "Their images.", "image")}
}

func selectorColumn[T any](cell func(*T) string) installers.Column {
	return column.Wide(column.Of("Selector", "The labels of its pods.", cell))
}
