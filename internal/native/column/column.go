// Package column builds the table columns of Kubernetes' own kinds.
package column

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
	None    = "<none>"
	Unknown = "<unknown>"
	Unset   = "<unset>"
)

// Of computes a column from the typed object, which has no metadata.
func Of[T any](name, description string, cell func(*T) string) installers.Column {
	return installers.Column{Name: name, Type: "string", Description: description, Cell: func(obj *unstructured.Unstructured) string {
		typed, err := DecodeBody[T](obj)
		if err != nil {
			return Unknown
		}
		return cell(typed)
	}}
}

// DecodeBody decodes all of obj but its metadata, which is often the most of it.
func DecodeBody[T any](obj *unstructured.Unstructured) (*T, error) {
	body := maps.Clone(obj.Object)
	delete(body, "metadata")
	return native.Decode[T](&unstructured.Unstructured{Object: body})
}

// Text shows the string at path, or nothing.
func Text(name, description string, path ...string) installers.Column {
	return installers.Column{Name: name, Type: "string", Description: description, Cell: func(obj *unstructured.Unstructured) string {
		text, _, _ := unstructured.NestedString(obj.Object, path...)
		return text
	}}
}

// Count shows how many entries the given top-level fields hold in all.
func Count(name, description string, fields ...string) installers.Column {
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

// Age shows the time since the object was created.
func Age() installers.Column {
	return installers.Column{Name: "Age", Type: "string", Description: "The time since the object was created.", Cell: func(obj *unstructured.Unstructured) string {
		return Since(obj.GetCreationTimestamp().Time)
	}}
}

// Wide shows c only with -o wide.
func Wide(c installers.Column) installers.Column {
	c.Priority = 1
	return c
}

// Since returns the time since t, as kubectl shows an age.
func Since(t time.Time) string {
	if t.IsZero() {
		return Unknown
	}
	return duration.HumanDuration(time.Since(t))
}

// MaxListed is how many items a cell names before it counts the rest.
const MaxListed = 3

// Abridge lists the first few of total items.
func Abridge(items []string, total int) string {
	if total > MaxListed {
		return fmt.Sprintf("%s + %d more...", strings.Join(items[:MaxListed], ","), total-MaxListed)
	}
	return strings.Join(items, ",")
}
