package native

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// maxDepth is how deep protobuf messages may nest. The generated decoders
// recurse without a limit, and a stack overflow would end the process.
const maxDepth = 1000

// decodeProtobuf decodes a message of the type t. The result has no apiVersion
// or kind, which travel in the envelope around the message.
func decodeProtobuf(t reflect.Type, message []byte) (*unstructured.Unstructured, error) {
	typed, ok := reflect.TypeAssert[interface{ Unmarshal([]byte) error }](reflect.New(t))
	if !ok {
		return nil, fmt.Errorf("decode protobuf: %v has no such encoding; send JSON", t)
	}
	if err := (messageTypes{}).check(t, message, 0); err != nil {
		return nil, fmt.Errorf("decode protobuf: %w", err)
	}
	if err := typed.Unmarshal(message); err != nil {
		return nil, fmt.Errorf("decode protobuf: %w", err)
	}
	content, err := encode(typed)
	if err != nil {
		return nil, err
	}
	return &unstructured.Unstructured{Object: content}, nil
}

// messageTypes remembers, for a struct or a map, which of its field numbers hold
// messages, and of which type.
type messageTypes map[reflect.Type]map[protowire.Number]reflect.Type

// check finds what would make the decoder of t run away: deep nesting and huge
// quantities. It refuses what is malformed, which that decoder may read otherwise.
func (m messageTypes) check(t reflect.Type, message []byte, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("messages nest more than %d deep", maxDepth)
	}
	for len(message) > 0 {
		number, wireType, size := protowire.ConsumeField(message)
		if size < 0 {
			return protowire.ParseError(size)
		}
		var err error
		if wireType == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tagSize:])
			if isQuantity(t) {
				err = checkQuantity(string(value))
			} else if inner := m.fields(t)[number]; inner != nil {
				err = m.check(inner, value, depth+1)
			}
		} else if t.Kind() == reflect.Map {
			err = errors.New("a map entry has a field of the wrong wire type")
		}
		if err != nil {
			return err
		}
		message = message[size:]
	}
	return nil
}

func (m messageTypes) fields(t reflect.Type) map[protowire.Number]reflect.Type {
	if fields, ok := m[t]; ok {
		return fields
	}
	fields := map[protowire.Number]reflect.Type{}
	m[t] = fields
	if t.Kind() == reflect.Map {
		const entryValue = 2
		fields[entryValue] = messageType(t.Elem())
		return fields
	}
	for f := range t.Fields() {
		_, tag, _ := strings.Cut(f.Tag.Get("protobuf"), ",") // as in bytes,1,opt,name=metadata
		digits, _, _ := strings.Cut(tag, ",")
		if number, err := strconv.ParseInt(digits, 10, 32); err == nil {
			fields[protowire.Number(number)] = messageType(f.Type)
		}
	}
	return fields
}

// messageType returns the struct or map that a field of the type t holds, or nil.
func messageType(t reflect.Type) reflect.Type {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		return messageType(t.Elem())
	case reflect.Struct, reflect.Map:
		return t
	default:
		return nil
	}
}
