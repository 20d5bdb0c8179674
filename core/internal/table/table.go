// Package table computes the columns that kubectl get prints.
package table

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	metatable "k8s.io/apimachinery/pkg/api/meta/table"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/jsonpath"

	"github.com/outrigger-project/outrigger/installers"
)

// Printer turns objects into rows. It serves one goroutine.
type Printer struct {
	Columns []metav1.TableColumnDefinition
	cells   []cell
}

// A cell is a string, an int64, a float64, a bool, or nil where there is no value.
type cell func(*unstructured.Unstructured) any

// New returns a printer of the name and the given columns, or the age if there
// are none.
func New(columns []installers.Column) *Printer {
	if len(columns) == 0 {
		columns = []installers.Column{{
			Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp", Description: "The time since the object was created.",
		}}
	}
	if !slices.ContainsFunc(columns, isName) {
		name := installers.Column{Name: "Name", Type: "string", Format: "name", Description: "The object's name, which is unique in its namespace."}
		columns = append([]installers.Column{name}, columns...)
	}
	p := &Printer{}
	for _, c := range columns {
		p.Columns = append(p.Columns, metav1.TableColumnDefinition{
			Name: c.Name, Type: c.Type, Format: c.Format, Description: c.Description, Priority: c.Priority,
		})
		p.cells = append(p.cells, cellOf(c))
	}
	return p
}

// Cells returns obj's row.
func (p *Printer) Cells(obj *unstructured.Unstructured) []any {
	row := make([]any, len(p.cells))
	for i, cell := range p.cells {
		row[i] = cell(obj)
	}
	return row
}

func isName(c installers.Column) bool { return c.Format == "name" && c.JSONPath == "" }

func cellOf(c installers.Column) cell {
	switch {
	case c.Cell != nil:
		return func(obj *unstructured.Unstructured) any { return parse(c.Type, c.Cell(obj)) }
	case c.Expression != "":
		return computed(c)
	case isName(c):
		return func(obj *unstructured.Unstructured) any { return obj.GetName() }
	}
	path := jsonpath.New(c.Name).AllowMissingKeys(true)
	if path.Parse("{"+c.JSONPath+"}") != nil {
		// A CustomResourceDefinition is accepted with such a path.
		return func(*unstructured.Unstructured) any { return nil }
	}
	return func(obj *unstructured.Unstructured) any {
		value := find(path, obj)
		if c.Type != "string" || value == nil {
			return convert(c.Type, value)
		}
		var text strings.Builder
		if path.PrintResults(&text, []reflect.Value{reflect.ValueOf(value)}) != nil {
			return nil
		}
		return text.String()
	}
}

func find(path *jsonpath.JSONPath, obj *unstructured.Unstructured) any {
	defer func() { _ = recover() }() // one odd object must not make its kind unlistable
	results, err := path.FindResults(obj.Object)
	if err != nil || len(results) == 0 || len(results[0]) == 0 {
		return nil
	}
	return results[0][0].Interface()
}

// convert returns value as a cell of the given type, or nil if it has another.
func convert(columnType string, value any) any {
	switch v := value.(type) {
	case int64:
		if columnType == "integer" || columnType == "number" {
			return v
		}
	case float64:
		switch columnType {
		case "integer":
			return int64(v)
		case "number":
			return v
		}
	case bool:
		if columnType == "boolean" {
			return v
		}
	case string:
		if columnType == "date" {
			return age(v)
		}
	}
	return nil
}

// parse reads the text that a Column.Cell returned.
func parse(columnType, text string) any {
	var value any
	var err error
	switch columnType {
	case "integer":
		value, err = strconv.ParseInt(text, 10, 64)
	case "number":
		return parseNumber(text)
	case "boolean":
		value, err = strconv.ParseBool(text)
	case "date":
		return age(text)
	default:
		return text
	}
	if err != nil {
		return nil
	}
	return value
}

// parseNumber leaves out what JSON has no way to write, such as the result of 0.0/0.0.
func parseNumber(text string) any {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return nil
	}
	return n
}

func age(timestamp string) string {
	var t metav1.Time
	if t.UnmarshalQueryParameter(timestamp) != nil {
		return "<invalid>"
	}
	return metatable.ConvertToHumanReadableDateType(t)
}
