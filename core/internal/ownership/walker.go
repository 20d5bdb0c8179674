package ownership

import (
	"slices"
	"strconv"

	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
)

// walker goes through values along their schema. Once it has declined, its results
// mean nothing.
type walker struct {
	schema   *smd.Schema
	declined bool
}

// require declines unless ok, and returns whether the walker goes on.
func (w *walker) require(ok bool) bool {
	w.declined = w.declined || !ok
	return !w.declined
}

// accepts reports whether a value has the schema's types. The other walks count on that.
func (w *walker) accepts(t smd.TypeRef, value any) bool {
	atom, _ := w.schema.Resolve(t)
	switch value := value.(type) {
	case nil:
		return !w.declined && atom != smd.Atom{}
	case map[string]any:
		if atom.Map == nil || value == nil {
			return false
		}
		for name, item := range value {
			if field, _ := fieldType(atom.Map, name); !w.accepts(field, item) {
				return false
			}
		}
		return !w.declined
	case []any:
		if atom.List == nil || value == nil {
			return false
		}
		if atom.List.ElementRelationship != smd.Atomic {
			w.index(atom.List, value)
		}
		return !slices.ContainsFunc(value, func(item any) bool { return !w.accepts(atom.List.ElementType, item) }) && !w.declined
	case string:
		return isScalar(atom, smd.String)
	case bool:
		return isScalar(atom, smd.Boolean)
	case int64, float64:
		return isScalar(atom, smd.Numeric)
	}
	return false
}

func isScalar(atom smd.Atom, kind smd.Scalar) bool {
	return atom.Scalar != nil && (*atom.Scalar == kind || *atom.Scalar == smd.Untyped)
}

func fieldType(m *smd.Map, name string) (t smd.TypeRef, declared bool) {
	if field, ok := m.FindField(name); ok {
		return field.Type, true
	}
	return m.ElementType, false
}

// parts returns how a value is divided among managers: by field, by item, or not at all.
func (w *walker) parts(t smd.TypeRef, value any) (byField *smd.Map, byItem *smd.List) {
	atom, _ := w.schema.Resolve(t)
	switch value.(type) {
	case map[string]any:
		if atom.Map.ElementRelationship != smd.Atomic {
			return atom.Map, nil
		}
	case []any:
		if atom.List.ElementRelationship != smd.Atomic {
			return nil, atom.List
		}
	case nil:
		w.require(atom.Map == nil && atom.List == nil) // there, the library takes it for half a value
	}
	return nil, nil
}

// commonParts is parts for two values in one place, which must be divided alike.
func (w *walker) commonParts(t smd.TypeRef, a, b any) (byField *smd.Map, byItem *smd.List) {
	byField, byItem = w.parts(t, a)
	if otherByField, otherByItem := w.parts(t, b); !w.require(byField == otherByField && byItem == otherByItem) {
		return nil, nil
	}
	return byField, byItem
}

// index returns the key of each item, and the place of each key.
func (w *walker) index(list *smd.List, items []any) (keys []string, places map[string]int) {
	keys, places = make([]string, len(items)), make(map[string]int, len(items))
	for i, item := range items {
		keys[i] = w.key(list, item)
		places[keys[i]] = i
	}
	w.require(list.ElementRelationship == smd.Associative && len(places) == len(items))
	return keys, places
}

// key returns what a set calls an item.
func (w *walker) key(list *smd.List, item any) string {
	key := make([]byte, 0, 64)
	if len(list.Keys) == 0 {
		return string(w.appendScalar(append(key, "v:"...), item))
	}
	fields, isMap := item.(map[string]any)
	element, _ := w.schema.Resolve(list.ElementType)
	if !w.require(isMap && element.Map != nil) {
		return ""
	}
	names := list.Keys
	if !slices.IsSorted(names) {
		names = slices.Sorted(slices.Values(names))
	}
	key = append(key, "k:{"...)
	for _, name := range names {
		value, given := fields[name]
		if !given {
			field, _ := element.FindField(name)
			value = field.Default
		}
		key = append(w.appendScalar(append(w.appendText(key, name), ':'), value), ',')
	}
	return string(append(key[:len(key)-1], '}'))
}

func (w *walker) appendScalar(dst []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		return w.appendText(dst, value)
	case int64:
		return strconv.AppendInt(dst, value, 10)
	case bool:
		return strconv.AppendBool(dst, value)
	}
	w.declined = true
	return dst
}

// appendText declines text that JSON can spell in more than one way.
func (w *walker) appendText(dst []byte, text string) []byte {
	for _, c := range []byte(text) {
		w.require(' ' <= c && c <= '~' && c != '"' && c != '\\' && c != '<' && c != '>' && c != '&')
	}
	return append(append(append(dst, '"'), text...), '"')
}
