// Package object reads, writes, compares and patches API objects as JSON values:
// maps, slices, strings, booleans, int64, float64 and nil.
package object

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	yamlv2 "go.yaml.in/yaml/v2"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/internal/textfile"
)

// Limits on what clients send, and on what their patches make of it.
const (
	MaxBytes = 3 << 20
	MaxDepth = 200
)

// Errors for input past the limits.
var (
	ErrTooLarge = fmt.Errorf("the limit is %d bytes", MaxBytes)
	ErrTooDeep  = fmt.Errorf("values are nested more than %d levels deep", MaxDepth)
)

// Decode reads JSON that the server wrote itself.
func Decode(data []byte) (map[string]any, error) {
	if obj, ok := scan(data); ok {
		return obj, nil
	}
	var obj map[string]any
	err := kjson.UnmarshalCaseSensitivePreserveInts(data, &obj)
	return obj, err
}

// ParseJSON reads a client's JSON object. Where a field is given twice, the last
// value counts, and there is a complaint about it.
func ParseJSON(data []byte) (obj map[string]any, complaints []string, err error) {
	if obj, ok := scan(data); ok {
		return obj, nil, nil
	}
	if data, err = cleanJSON(data); err != nil {
		return nil, nil, err
	}
	var value any
	duplicates, err := kjson.UnmarshalStrict(data, &value, kjson.DisallowDuplicateFields)
	if err != nil {
		if isSyntax, offset := kjson.SyntaxErrorOffset(err); isSyntax {
			err = fmt.Errorf("line %d: %w", 1+bytes.Count(data[:offset], []byte("\n")), err)
		}
		return nil, nil, err
	}
	obj, ok := value.(map[string]any)
	if !ok {
		return nil, nil, errors.New("want an object, with its fields in {}")
	}
	for _, duplicate := range duplicates {
		complaints = append(complaints, duplicate.Error())
	}
	return obj, complaints, nil
}

// ParseYAML is ParseJSON for YAML.
func ParseYAML(data []byte) (obj map[string]any, complaints []string, err error) {
	// Clients label JSON as YAML when they apply, and JSON is far quicker to read.
	if bytes.HasPrefix(data, []byte("{")) {
		if obj, complaints, err = ParseJSON(data); err == nil || errors.Is(err, ErrTooDeep) || errors.Is(err, ErrTooMany) {
			return obj, complaints, err
		}
	}
	if data, err = textfile.Clean(data); err != nil {
		return nil, nil, err
	}
	if CountYAML(data) > MaxValues {
		return nil, nil, ErrTooMany
	}
	if err := checkAliases(data); err != nil {
		return nil, nil, err
	}
	text, strictErr := yaml.YAMLToJSONStrict(data)
	if strictErr != nil {
		if text, err = yaml.YAMLToJSON(data); err != nil {
			return nil, nil, err
		}
		complaints = []string{strictErr.Error()}
	}
	if hasSecondDocument(data) {
		complaints = append(complaints, "only the first YAML document is read; send each object in a request of its own")
	}
	obj, _, err = ParseJSON(text)
	return obj, complaints, err
}

func hasSecondDocument(data []byte) bool {
	if !bytes.Contains(data, []byte("\n---")) {
		return false
	}
	decoder := yamlv2.NewDecoder(bytes.NewReader(data))
	for documents := 0; documents < 2; {
		var content *struct{} // its fields are skipped
		if err := decoder.Decode(&content); err != nil {
			return !errors.Is(err, io.EOF)
		}
		if content != nil {
			documents++
		}
	}
	return true
}

// cleanJSON returns a client's JSON as UTF-8 of a depth and a breadth that are safe to parse.
func cleanJSON(data []byte) (_ []byte, err error) {
	// Only a byte order mark can make valid JSON start outside ASCII.
	if len(data) > 0 && data[0] >= utf8.RuneSelf {
		if data, err = textfile.Clean(data); err != nil {
			return nil, err
		}
	}
	if err := CheckDepth(data); err != nil {
		return nil, err
	}
	if len(data) > MaxValues && CountJSON(data) > MaxValues {
		return nil, ErrTooMany
	}
	return data, nil
}

// CheckDepth refuses JSON text that is nested too deeply, without building it.
func CheckDepth(data []byte) error {
	depth, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '{' || c == '[':
			if depth++; depth > MaxDepth {
				return ErrTooDeep
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return nil
}

// checkAliases measures a document before its aliases are written out. The
// parser's own guard counts nodes, so it lets a long string repeat into gigabytes.
func checkAliases(data []byte) error {
	if !bytes.ContainsRune(data, '&') {
		return nil
	}
	var value any
	if err := yamlv2.Unmarshal(data, &value); err != nil {
		return err
	}
	if textSize(value) > MaxBytes {
		return fmt.Errorf("expand YAML aliases: %w", ErrTooLarge)
	}
	return nil
}

func textSize(value any) int64 {
	size := int64(1)
	switch v := value.(type) {
	case string:
		size += int64(len(v))
	case []any:
		for _, item := range v {
			size += textSize(item)
		}
	case map[any]any:
		for key, item := range v {
			size += textSize(key) + textSize(item)
		}
	}
	return size
}
