package rest

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/outrigger-project/outrigger/core/internal/object"
)

// syntax is how a reply is spelled. Everything is first written as compact JSON,
// and the other two respell it one object at a time, so a list is never held whole.
type syntax uint8

const (
	compactJSON syntax = iota
	indentedJSON
	blockYAML
)

const indent = "  "

func (s syntax) contentType() string {
	if s == blockYAML {
		return yamlType
	}
	return jsonType
}

// document respells the JSON object at buf[start:] as a whole reply.
func (s syntax) document(buf []byte, start int) ([]byte, error) {
	switch s {
	case blockYAML:
		return respellYAML(buf, start, false)
	case indentedJSON:
		var err error
		if buf, err = respellIndented(buf, start, 0); err != nil {
			return nil, err
		}
	}
	return append(buf, '\n'), nil
}

// openList turns the JSON object at buf[start:] into the beginning of a longer
// one, which goes on with a list of that name.
func (s syntax) openList(buf []byte, start int, name string) ([]byte, error) {
	buf, err := s.document(buf, start)
	if err != nil {
		return nil, err
	}
	switch s {
	case blockYAML:
		return append(buf, name+":"...), nil
	case indentedJSON:
		return append(buf[:len(buf)-len("\n}\n")], ",\n"+indent+`"`+name+`": [`...), nil
	default:
		return append(buf[:len(buf)-len("}\n")], `,"`+name+`":[`...), nil
	}
}

// beforeItem appends what comes before the item at that position.
func (s syntax) beforeItem(buf []byte, position int) []byte {
	switch {
	case s == blockYAML && position == 0:
		buf = append(buf, '\n')
	case s != blockYAML && position > 0:
		buf = append(buf, ',')
	}
	if s == indentedJSON {
		buf = append(buf, "\n"+indent+indent...)
	}
	return buf
}

// item respells the JSON object at buf[start:] as an item of the open list.
func (s syntax) item(buf []byte, start int) ([]byte, error) {
	switch s {
	case blockYAML:
		return respellYAML(buf, start, true)
	case indentedJSON:
		return respellIndented(buf, start, 2)
	default:
		return buf, nil
	}
}

// closeList ends a list of count items, and then the reply with the fields of
// the JSON object rest.
func (s syntax) closeList(buf []byte, count int, rest []byte) ([]byte, error) {
	switch {
	case s == blockYAML && count == 0:
		buf = append(buf, " []\n"...)
	case s == indentedJSON && count > 0:
		buf = append(buf, "\n"+indent+"]"...)
	case s != blockYAML:
		buf = append(buf, ']')
	}
	start := len(buf)
	buf, err := s.document(append(buf, rest...), start)
	if err == nil && s != blockYAML {
		buf[start] = ',' // in place of rest's own brace
	}
	return buf, err
}

func respellIndented(buf []byte, start, depth int) ([]byte, error) {
	var text bytes.Buffer
	err := json.Indent(&text, buf[start:], strings.Repeat(indent, depth), indent)
	return append(buf[:start], text.Bytes()...), err
}

func respellYAML(buf []byte, start int, inList bool) ([]byte, error) {
	content, err := object.Decode(buf[start:])
	if err != nil {
		return nil, err
	}
	var value any = content
	if inList {
		value = []any{content}
	}
	w := yamlWriter{buf: buf[:start], names: make([]string, 0, 32)}
	w.value(value, 0)
	return w.buf, nil
}
