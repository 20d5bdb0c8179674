package object

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/outrigger-project/outrigger/store"
)

// Append appends value as JSON, with fields in order, so that equal values give
// equal bytes.
func Append(dst []byte, value any) ([]byte, error) {
	e := encoder{buf: dst}
	e.value(value, 1)
	return e.buf, e.err
}

// Encode returns an object as it is stored: apiVersion, kind and metadata first,
// and no resourceVersion. That belongs at the offset splice.
func Encode(obj map[string]any) (body []byte, splice int, err error) {
	metadata, _ := obj["metadata"].(map[string]any)
	if name, _ := metadata["name"].(string); name == "" {
		return nil, 0, fmt.Errorf("encode %v: it has no name", obj["kind"])
	}
	e := encoder{buf: append(make([]byte, 0, 2048), `{"apiVersion":`...)}
	e.value(obj["apiVersion"], 2)
	e.buf = append(e.buf, `,"kind":`...)
	e.value(obj["kind"], 2)
	e.buf = append(e.buf, metadataStart...)
	splice = len(e.buf)
	e.fields(metadata, 2, "resourceVersion")
	e.buf = append(e.buf, '}')
	e.fields(obj, 1, "apiVersion", "kind", "metadata")
	return append(e.buf, '}'), splice, e.err
}

const metadataStart = `,"metadata":{`

// Splice appends a stored body with v as its resourceVersion.
func Splice(dst []byte, value *store.Value, v store.Version) []byte {
	return appendVersioned(append(dst, value.Body[:value.Splice]...), value, v)
}

// SpliceUntyped is Splice without apiVersion and kind, as in a built-in list.
func SpliceUntyped(dst []byte, value *store.Value, v store.Version) []byte {
	return appendVersioned(append(append(dst, '{'), metadataStart[1:]...), value, v)
}

func appendVersioned(dst []byte, value *store.Value, v store.Version) []byte {
	dst = strconv.AppendUint(append(dst, `"resourceVersion":"`...), uint64(v), 10)
	return append(append(dst, `",`...), value.Body[value.Splice:]...)
}

// encoder does what encoding/json does, several times faster, because it knows
// the few types that it will meet.
type encoder struct {
	buf []byte
	err error
	// names holds the fields of each map in progress. On the stack, they would make it grow.
	names []string
}

func (e *encoder) value(value any, depth int) {
	switch v := value.(type) {
	case string:
		e.string(v)
	case int64:
		e.buf = strconv.AppendInt(e.buf, v, 10)
	case bool:
		e.buf = strconv.AppendBool(e.buf, v)
	case map[string]any:
		if e.open('{', v == nil, depth) {
			e.fields(v, depth)
			e.buf = append(e.buf, '}')
		}
	case []any:
		if e.open('[', v == nil, depth) {
			for i, item := range v {
				if i > 0 {
					e.buf = append(e.buf, ',')
				}
				e.value(item, depth+1)
			}
			e.buf = append(e.buf, ']')
		}
	default:
		e.marshal(v)
	}
}

func (e *encoder) open(bracket byte, isNil bool, depth int) bool {
	switch {
	case isNil:
		e.buf = append(e.buf, "null"...)
	case depth > MaxDepth:
		e.err = ErrTooDeep
	default:
		e.buf = append(e.buf, bracket)
		return true
	}
	return false
}

func (e *encoder) fields(obj map[string]any, depth int, except ...string) {
	if len(obj) == 0 {
		return
	}
	start := len(e.names)
	e.names = slices.Grow(e.names, max(len(obj), 16))
	for name := range obj {
		if !slices.Contains(except, name) {
			e.names = append(e.names, name)
		}
	}
	slices.Sort(e.names[start:])
	for _, name := range e.names[start:] {
		if e.buf[len(e.buf)-1] != '{' {
			e.buf = append(e.buf, ',')
		}
		e.string(name)
		e.buf = append(e.buf, ':')
		e.value(obj[name], depth+1)
	}
	e.names = e.names[:start]
}

func (e *encoder) string(s string) {
	mark, start := len(e.buf), 0
	e.buf = append(e.buf, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\': // common, in the keys of managedFields
			e.buf, start = append(append(e.buf, s[start:i]...), '\\'), i
		case c < ' ' || c >= utf8.RuneSelf || c == '<' || c == '>' || c == '&':
			e.buf = e.buf[:mark]
			e.marshal(s)
			return
		}
	}
	e.buf = append(append(e.buf, s[start:]...), '"')
}

func (e *encoder) marshal(value any) {
	text, err := json.Marshal(value)
	if err != nil {
		e.err = err
	}
	e.buf = append(e.buf, text...)
}
