package installers

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/outrigger-project/outrigger/installers/internal/structs"
)

const readyPath = `.status.conditions[?(@.type=="Ready")]`

// describe derives a version from its Go types.
func describe(spec, status reflect.Type, stored, reconciled bool) (v Version, loose bool, err error) {
	var d structs.Description
	root := structs.Schema{"type": "object"}
	if !structs.IsEmpty(spec) {
		s, err := d.Describe(spec, "spec")
		if err != nil {
			return v, false, err
		}
		if doc, ok := s["description"]; ok {
			root["description"] = doc
		}
		if !structs.Demands(s) {
			structs.DefaultToEmpty(s)
		}
		structs.SetProperty(root, "spec", s, structs.Demands(s))
	}
	if !structs.IsEmpty(status) || reconciled {
		s, err := d.Describe(status, "status")
		if err != nil {
			return v, false, err
		}
		// A status is filled in bit by bit, and may hold only a condition.
		delete(s, "required")
		if reconciled && structs.Property(s, "conditions") == nil {
			if s["type"] != "object" || s["additionalProperties"] != nil {
				return v, false, fmt.Errorf("%s has no room for the Ready condition; make Status a struct", status)
			}
			structs.SetProperty(s, "conditions", structs.Conditions(), false)
		}
		structs.SetProperty(root, "status", s, false)
	}
	v, err = taggedVersion(root, &d)
	v.Status = stored && structs.Property(root, "status") != nil
	if reconciled {
		v.Columns = append(v.Columns,
			Column{Name: "Ready", Type: "string", JSONPath: readyPath + ".status", Description: "Whether the spec has been put into effect."},
			Column{Name: "Message", Type: "string", JSONPath: readyPath + ".message", Description: "Why it is not ready.", Priority: 1})
	}
	if stored && len(v.Columns) > 0 {
		v.Columns = append(v.Columns, Column{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp", Description: "When the object was created."})
	}
	return v, d.Loose, err
}

// taggedVersion returns a version with the schema root, and with the columns and
// the selectable fields that d has found in tags.
func taggedVersion(root structs.Schema, d *structs.Description) (v Version, _ error) {
	text, err := json.Marshal(root)
	v.Schema = func() ([]byte, error) { return text, nil }
	for _, c := range d.Columns {
		column := Column{Name: c.Name, Type: c.Type, Description: c.Doc, JSONPath: "." + c.Path}
		if c.Wide {
			column.Priority = 1
		}
		v.Columns = append(v.Columns, column)
	}
	for _, path := range d.Selectable {
		v.SelectableFields = append(v.SelectableFields, SelectableField{Name: path})
	}
	return v, err
}
