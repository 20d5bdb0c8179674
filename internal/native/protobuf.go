package native

import (
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// maxDepth is how deep protobuf messages may nest. The generated decoders
// recurse without a limit, and a stack overflow would end the process.
const maxDepth = 1000

// decodeProtobuf decodes a message of the type t. The result has no apiVersion
// or kind, which travel in the envelope around the message.
func decodeProtobuf(t reflect.Type, message []byte) (*unstructured.Unstructured, error) {
	typed, ok := reflect.New(t).Interface().(interface{ Unmarshal([]byte) error })
	if !ok {
		return nil, fmt.Errorf("decode protobuf: %v has no such encoding; send JSON", t)
	}
	if nestsDeeper(message, maxDepth) {
		return nil, fmt.Errorf("decode protobuf: messages nest more than %d deep", maxDepth)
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

// The protobuf wire types that carry a payload.
const (
	wireVarint  = 0
	wireFixed64 = 1
	wireBytes   = 2
	wireFixed32 = 5
)

// nestsDeeper reports whether message nests more than limit deep. It takes every
// length-delimited field for a message, for as far as it reads as one.
func nestsDeeper(message []byte, limit int) bool {
	if limit < 0 {
		return true
	}
	for len(message) > 0 {
		var tag, size int
		switch tag, message = cutVarint(message); tag & 7 {
		case wireVarint:
			_, message = cutVarint(message)
		case wireFixed64:
			size = 8
		case wireFixed32:
			size = 4
		case wireBytes:
			size, message = cutVarint(message)
		}
		if size < 0 || size > len(message) {
			return false
		}
		if tag&7 == wireBytes && nestsDeeper(message[:size], limit-1) {
			return true
		}
		message = message[size:]
	}
	return false
}

// cutVarint ignores overflow, as the generated decoders do. A stricter reader
// would give up on messages that they go on with.
func cutVarint(data []byte) (value int, rest []byte) {
	for i, b := range data {
		value |= int(b&0x7f) << (7 * i)
		if b < 0x80 {
			return value, data[i+1:]
		}
	}
	return value, nil
}
