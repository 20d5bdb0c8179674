package structs

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

type tag struct{ key, value string }

// parseTags keeps repeated keys, and finds the mistakes that StructTag.Get hides.
func parseTags(text reflect.StructTag) ([]tag, error) {
	var tags []tag
	for rest := strings.TrimSpace(string(text)); rest != ""; rest = strings.TrimSpace(rest) {
		key, after, _ := strings.Cut(rest, ":")
		quoted, err := strconv.QuotedPrefix(after)
		if err != nil || quoted[0] != '"' || strings.ContainsAny(key, ` ,"`) {
			return nil, fmt.Errorf(`cannot read the tag %s; write key:"value", with each backslash doubled`, rest)
		}
		value, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it
		tags, rest = append(tags, tag{key, value}), after[len(quoted):]
	}
	return tags, nil
}

func (d *Description) applyTags(s Schema, m member, path string) error {
	tags, err := parseTags(m.Tag)
	if err != nil {
		return err
	}
	for _, t := range tags {
		if err := applyTag(s, m.Type, t); err != nil {
			return fmt.Errorf("tag %s:%q: %w", t.key, t.value, err)
		}
	}
	for _, t := range tags { // once the schema is complete
		if err := d.expose(s, path, t); err != nil {
			return fmt.Errorf("tag %s:%q: %w", t.key, t.value, err)
		}
	}
	return nil
}

func applyTag(s Schema, goType reflect.Type, t tag) (err error) {
	switch t.key {
	case "doc":
		s["description"] = t.value
	case "default":
		s["default"], err = literal(s, goType, t.value)
	case "enum":
		return setEnum(element(s), elementType(goType), t.value)
	case "min", "max":
		return setBound(element(s), elementType(goType), t)
	case "minLength", "maxLength":
		return setCount(element(s), "string", t.key, t.value)
	case "minItems", "maxItems":
		if s["additionalProperties"] != nil {
			return setCount(s, "object", strings.Replace(t.key, "Items", "Properties", 1), t.value)
		}
		return setCount(s, "array", t.key, t.value)
	case "pattern", "format":
		return setShape(element(s), t)
	case "rule", "message":
		return addRule(s, t)
	case "listType", "listKeys":
		return setListType(s, t)
	case "patchStrategy":
		return setPatchStrategy(s, t.value)
	case "patchMergeKey":
		return setMergeKey(s, t.value)
	case "json", "column", "selectable":
	default:
		if meant := intendedTag(t.key); meant != "" {
			return fmt.Errorf("there is no such tag; did you mean %s?", meant)
		}
	}
	return err
}

// element returns what lists and maps hold, to which tags about values apply.
func element(s Schema) Schema {
	for _, key := range []string{"items", "additionalProperties"} {
		if inner, ok := s[key].(Schema); ok {
			return element(inner)
		}
	}
	return s
}

func elementType(t reflect.Type) reflect.Type {
	t = indirect(t)
	if kind := t.Kind(); (kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map) && !isLeaf(t) {
		return elementType(t.Elem())
	}
	return t
}

func needType(s Schema, types ...string) error {
	if name, _ := s["type"].(string); !slices.Contains(types, name) {
		return fmt.Errorf("it is only for a field of the JSON type %s", strings.Join(types, " or "))
	}
	return nil
}

// literal reads a value in a tag: a string as it stands, and all else as JSON.
func literal(s Schema, goType reflect.Type, text string) (value any, err error) {
	if s["type"] == "string" {
		value = text
	} else if err := kjson.Unmarshal([]byte(text), &value); err != nil {
		if s[intOrString] == nil {
			return nil, fmt.Errorf("%s is not JSON for a %s", text, goType)
		}
		value = text
	}
	if err := decodeAs(goType, value); err != nil {
		return nil, fmt.Errorf("%s is not a %s: %w", text, goType, err)
	}
	return value, nil
}

func setEnum(s Schema, goType reflect.Type, text string) error {
	var values []any
	for item := range strings.SplitSeq(text, ",") {
		value, err := literal(s, goType, strings.TrimSpace(item))
		if err != nil {
			return err
		}
		values = append(values, value)
	}
	s["enum"] = values
	return needType(s, "string", "integer", "number")
}

func setBound(s Schema, goType reflect.Type, t tag) (err error) {
	if err := needType(s, "integer", "number"); err != nil {
		return fmt.Errorf("%w; see %[2]sLength and %[2]sItems", err, t.key)
	}
	s[t.key+"imum"], err = literal(s, goType, t.value)
	return err
}

func setCount(s Schema, jsonType, key, text string) error {
	count, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return errors.New("it takes a whole number, from zero up")
	}
	s[key] = count
	return needType(s, jsonType)
}

func setShape(s Schema, t tag) error {
	if t.key == "pattern" {
		if _, err := regexp.Compile(t.value); err != nil {
			return err
		}
	} else if formats := knownFormats(); !slices.Contains(formats, t.value) {
		return fmt.Errorf("the server would not check it; the formats are %s", strings.Join(formats, ", "))
	}
	s[t.key] = t.value
	return needType(s, "string")
}

func knownFormats() []string {
	return strings.Fields(`bsonobjectid byte cidr creditcard date date-time duration email hexcolor hostname ipv4 ipv6
		isbn isbn10 isbn13 k8s-long-name k8s-short-name mac password rgbcolor ssn uri uuid uuid3 uuid4 uuid5`)
}

func addRule(s Schema, t tag) error {
	rules, _ := s[validations].([]any)
	if t.key == "rule" {
		s[validations] = append(rules, Schema{"rule": t.value})
		return nil
	}
	if len(rules) > 0 {
		if last, ok := rules[len(rules)-1].(Schema); ok && last["message"] == nil {
			last["message"] = t.value
			return nil
		}
	}
	return errors.New("it must follow a rule tag")
}

func setListType(s Schema, t tag) error {
	if err := needType(s, "array"); err != nil {
		return err
	}
	if t.key == "listType" {
		if t.value != "set" && t.value != "atomic" {
			return errors.New("it takes set or atomic; for a list that is keyed like a map, use listKeys")
		}
		s[listType] = t.value
		return nil
	}
	items, _ := s["items"].(Schema)
	keys := strings.Split(strings.ReplaceAll(t.value, " ", ""), ",")
	s[listType], s[listKeys] = "map", keys
	return needFields(items, keys...)
}

func needFields(items Schema, names ...string) error {
	for _, name := range names {
		if Property(items, name) == nil {
			return fmt.Errorf("the items have no field with the JSON name %q", name)
		}
	}
	return nil
}

func setPatchStrategy(s Schema, text string) error {
	if !slices.Contains([]string{"merge", "replace", "retainKeys", "merge,retainKeys", "retainKeys,merge"}, text) {
		return errors.New(`it takes merge, replace, retainKeys or "merge,retainKeys"`)
	}
	s["x-kubernetes-patch-strategy"] = text
	return nil
}

func setMergeKey(s Schema, key string) error {
	s["x-kubernetes-patch-merge-key"] = key
	items, _ := s["items"].(Schema)
	if items["properties"] == nil { // free-form items may hold any key
		return needType(s, "array")
	}
	return needFields(items, key)
}

// expose makes the field at path a column, or selectable.
func (d *Description) expose(s Schema, path string, t tag) error {
	switch {
	case t.key != "column" && t.key != "selectable":
		return nil
	case path == "":
		return errors.New("it is only for a named field outside lists and maps")
	case t.key == "selectable" && t.value != "true":
		return errors.New("it takes true")
	case t.key == "selectable":
		d.Selectable = append(d.Selectable, path)
		return needType(s, "string", "integer", "boolean")
	}
	name, wide := strings.CutSuffix(t.value, ",wide")
	if name == "" || strings.Contains(name, ",") {
		return errors.New(`it takes a heading, which ",wide" may follow`)
	}
	column := Column{Name: name, Type: "string", Path: path, Wide: wide}
	column.Doc, _ = s["description"].(string)
	if s["format"] == "date-time" {
		column.Type = "date"
	} else if needType(s, "integer", "number", "boolean") == nil {
		column.Type, _ = s["type"].(string)
	}
	d.Columns = append(d.Columns, column)
	return nil
}
