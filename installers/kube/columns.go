package kube

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
)

// What a cell shows in place of a value.
const (
	none    = "<none>"
	unknown = "<unknown>"
	unset   = "<unset>"
)

// column computes a column from the typed object, which has no metadata.
func column[T any](name, description string, cell func(*T) string) installers.Column {
	return installers.Column{Name: name, Type: "string", Description: description, Cell: func(obj *unstructured.Unstructured) string {
		typed, err := decodeBody[T](obj)
		if err != nil {
			return unknown
		}
		return cell(typed)
	}}
}

// decodeBody decodes all of obj but its metadata, which is often the most of it.
func decodeBody[T any](obj *unstructured.Unstructured) (*T, error) {
	body := maps.Clone(obj.Object)
	delete(body, "metadata")
	return native.Decode[T](&unstructured.Unstructured{Object: body})
}

// textColumn shows the string at path, or nothing.
func textColumn(name, description string, path ...string) installers.Column {
	return installers.Column{Name: name, Type: "string", Description: description, Cell: func(obj *unstructured.Unstructured) string {
		text, _, _ := unstructured.NestedString(obj.Object, path...)
		return text
	}}
}

// countColumn shows how many entries the given top-level fields hold in all.
func countColumn(name, description string, fields ...string) installers.Column {
	return installers.Column{Name: name, Type: "integer", Description: description, Cell: func(obj *unstructured.Unstructured) string {
		count := 0
		for _, f := range fields {
			switch entries := obj.Object[f].(type) {
			case map[string]any:
				count += len(entries)
			case []any:
				count += len(entries)
			}
		}
		return strconv.Itoa(count)
	}}
}

func ageColumn() installers.Column {
	return installers.Column{Name: "Age", Type: "string", Description: "The time since the object was created.", Cell: func(obj *unstructured.Unstructured) string {
		return since(obj.GetCreationTimestamp().Time)
	}}
}

// wide shows c only with -o wide.
func wide(c installers.Column) installers.Column {
	c.Priority = 1
	return c
}

func since(t time.Time) string {
	if t.IsZero() {
		return unknown
	}
	return duration.HumanDuration(time.Since(t))
}

// maxListed is how many items a cell names before it counts the rest.
const maxListed = 3

// abridge lists the first few of total items.
func abridge(items []string, total int) string {
	if total > maxListed {
		return fmt.Sprintf("%s + %d more...", strings.Join(items[:maxListed], ","), total-maxListed)
	}
	return strings.Join(items, ",")
}
