package object

import "fmt"

// MaxValues bounds the fields and items of what a client sends. Memory goes by those
// far more than by bytes: 3 MiB of tiny maps would take some 600 MiB to handle.
const MaxValues = 1 << 17

// ErrTooMany is the ErrTooLarge of input past MaxValues.
var ErrTooMany error = tooManyValuesError{}

type tooManyValuesError struct{}

func (tooManyValuesError) Error() string {
	return fmt.Sprintf("the limit is %d fields and items; in YAML and protobuf, text can count as such, so try JSON", MaxValues)
}

func (tooManyValuesError) Is(target error) bool { return target == ErrTooLarge }

// CountJSON returns at least the number of fields and items in JSON text.
func CountJSON(data []byte) (values int) {
	quoted := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '{' || c == '[' || c == ',':
			values++
		}
	}
	return values
}

// CountYAML is CountJSON for YAML, before its aliases are written out. Only a parser
// can tell text from structure there, so it counts the marks in both.
func CountYAML(data []byte) (values int) {
	for i, c := range data {
		switch c {
		case '{', '[', ',':
			values++
		case '-', ':', '?':
			if i+1 == len(data) || data[i+1] <= ' ' || data[i+1] > '~' { // some line breaks are not ASCII
				values++
			}
		}
	}
	return values
}

// CountProtobuf is CountJSON for protobuf. Without the schema, whatever reads as a
// message counts as one. It is more lenient than any decoder, so that none gets further.
func CountProtobuf(data []byte) int { return countFields(data, MaxDepth) }

func countFields(data []byte, depth int) (values int) {
	for len(data) > 0 && values <= MaxValues {
		var tag, size uint64
		switch tag, data = varint(data); tag & 7 {
		case 0:
			_, data = varint(data)
		case 1:
			size = 8
		case 5:
			size = 4
		case 3, 4: // the marks around a group
		case 2:
			if size, data = varint(data); size > uint64(len(data)) {
				return values
			}
			if depth == 0 {
				return MaxValues + 1
			}
			values += 1 + countFields(data[:size], depth-1)
		default:
			return values
		}
		data = data[min(size, uint64(len(data))):]
	}
	return values
}

func varint(data []byte) (value uint64, rest []byte) {
	for i, c := range data {
		if value |= uint64(c&0x7f) << (7 * i); c < 0x80 {
			return value, data[i+1:]
		}
	}
	return value, nil
}
