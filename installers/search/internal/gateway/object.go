package gateway

import (
	"encoding/json"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// sourceAnnotation names the member that an object has come from.
const sourceAnnotation = "resource.karmada.io/cached-from-cluster"

// fields is a JSON object whose values are kept as text, so that numbers and
// unknown fields pass through exactly.
type fields map[string]json.RawMessage

// child returns the object under a key, or nil.
func (f fields) child(key string) (child fields) {
	_ = json.Unmarshal(f[key], &child) // anything else is no object
	return child
}

// text returns the string under a key, or "".
func (f fields) text(key string) (text string) {
	_ = json.Unmarshal(f[key], &text) // anything else is no string
	return text
}

// encode is for values that cannot fail to: strings, and JSON that has been read.
func encode[T any](value T) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}

// object is a member's object, opened for marking.
type object struct{ fields, metadata fields }

var errNoObject = errors.New("its reply holds something other than an object")

func parseObject(text json.RawMessage) (object, error) {
	var o object
	if json.Unmarshal(text, &o.fields) != nil {
		return o, errNoObject
	}
	if o.metadata = o.fields.child("metadata"); o.metadata == nil {
		return o, errNoObject
	}
	return o, nil
}

func (o object) version() string { return o.metadata.text("resourceVersion") }

// markedBy returns the object with its source, whatever it claimed of that itself.
func (o object) markedBy(member string) json.RawMessage {
	annotations := o.metadata.child("annotations")
	if annotations == nil {
		annotations = fields{}
	}
	annotations[sourceAnnotation] = encode(member)
	o.metadata["annotations"] = encode(annotations)
	o.fields["metadata"] = encode(o.metadata)
	return encode(o.fields)
}

// table is a Table of any version.
type table struct {
	metav1.TypeMeta
	Metadata metav1.ListMeta `json:"metadata"`
	Columns  columns         `json:"columnDefinitions"`
	Rows     []row           `json:"rows"`
}

type row struct {
	Cells      []json.RawMessage `json:"cells"`
	Conditions json.RawMessage   `json:"conditions,omitempty"`
	Object     json.RawMessage   `json:"object"`
}

// columns are those of a member's table.
type columns []metav1.TableColumnDefinition

// withSource returns the columns as the client gets them.
func (c columns) withSource() columns {
	if len(c) == 0 {
		c = columns{{Name: "Name", Type: "string", Format: "name", Description: "The object's name."}}
	}
	return append(slices.Clip(c), metav1.TableColumnDefinition{Name: "Member", Type: "string", Description: "The server that holds the object."})
}

// adopt fits a row with the columns theirs under c, by name, since members may
// run different releases. It adds the cell for withSource.
func (c columns) adopt(r row, theirs columns, member string) row {
	cells := make([]json.RawMessage, len(c)+1)
	for i, column := range c {
		at := i
		if i >= len(theirs) || theirs[i].Name != column.Name {
			at = slices.IndexFunc(theirs, func(other metav1.TableColumnDefinition) bool { return other.Name == column.Name })
		}
		if at >= 0 && at < len(r.Cells) {
			cells[i] = r.Cells[at]
		}
	}
	cells[len(c)] = encode(member)
	r.Cells = cells
	if o, err := parseObject(r.Object); err == nil { // a client can ask for rows without
		r.Object = o.markedBy(member)
	}
	return r
}

// presenter returns objects, or tables of one, as the client gets them.
type presenter struct {
	// columns are those of the first table, which is the only one to carry them.
	columns columns
}

// single is a reply or an event that stands for one object.
type single struct {
	object object
	table  *table
}

func parseSingle(text json.RawMessage, f form) (s single, err error) {
	if f.as != asTable {
		s.object, err = parseObject(text)
		return s, err
	}
	if json.Unmarshal(text, &s.table) != nil || s.table == nil || s.table.Kind != asTable {
		return s, errors.New("its reply is not a table")
	}
	return s, nil
}

func (s single) version() string {
	if s.table != nil {
		return s.table.Metadata.ResourceVersion
	}
	return s.object.version()
}

// present marks s and gives it a version. theirs are the columns of its member.
func (p *presenter) present(s single, theirs columns, member, version string) json.RawMessage {
	if s.table == nil {
		if version != "" {
			s.object.metadata["resourceVersion"] = encode(version)
		}
		return s.object.markedBy(member)
	}
	out := table{TypeMeta: s.table.TypeMeta, Metadata: metav1.ListMeta{ResourceVersion: version}, Rows: []row{}}
	if p.columns == nil {
		p.columns, out.Columns = theirs, theirs.withSource()
	}
	for _, r := range s.table.Rows {
		out.Rows = append(out.Rows, p.columns.adopt(r, theirs, member))
	}
	return encode(out)
}
