package manifests

import (
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"slices"

	"github.com/outrigger-project/outrigger/core/internal/object"
)

type fields = map[string]any

// history is what is remembered of an object, or of one of its fields, as digests.
type history struct {
	// Default is the last manifest.
	Default any `json:"default"`
	// Untouched is what the object holds if no user has changed it. That is more than
	// Default, since the server fills fields in and respells them.
	Untouched any `json:"untouched"`
}

func (h history) of(key string) history {
	defaults, _ := h.Default.(fields)
	untouched, _ := h.Untouched.(fields)
	return history{defaults[key], untouched[key]}
}

// digest returns a JSON value's maps, with a short hash in place of all else. It can be
// compared field by field, and is small even for the largest object. A list is one value.
func digest(value any) any {
	switch value := value.(type) {
	case nil:
		return nil
	case fields:
		digests := make(fields, len(value))
		for key, member := range value {
			put(digests, key, digest(member))
		}
		return digests
	}
	text, _ := object.Append(nil, value) // it came from JSON
	sum := sha256.Sum256(text)
	return base64.RawStdEncoding.EncodeToString(sum[:12])
}

// merger brings a changed default into an object.
type merger struct {
	// kept lists the fields whose default has changed, and that a user has changed too.
	kept []string
}

// merge returns what a field is to hold, and its next history.Untouched. A missing field
// is nil. It changes none of its arguments.
func (m *merger) merge(path string, was history, next, live any) (value, untouched any) {
	nextDigest, liveDigest := digest(next), digest(live)
	if object.Equal(nextDigest, was.Default) {
		return live, was.Untouched
	}
	pristine := object.Equal(liveDigest, was.Untouched) || object.Equal(liveDigest, was.Default)
	liveFields, liveIsMap := live.(fields)
	nextFields, nextIsMap := next.(fields)
	oldFields, wasMap := was.Default.(fields)
	switch {
	case liveIsMap && (nextIsMap || next == nil && wasMap && !pristine):
		merged, left := copyOf(liveFields), copyOf(was.Untouched)
		for _, key := range keysOf(nextFields, oldFields) {
			value, untouched := m.merge(path+"."+key, was.of(key), nextFields[key], liveFields[key])
			put(merged, key, value)
			put(left, key, untouched)
		}
		return merged, left
	case pristine:
		return next, nextDigest
	case !object.Equal(liveDigest, nextDigest):
		m.kept = append(m.kept, path[1:])
	}
	return live, nextDigest
}

// asStored adds to untouched what the server has made of a write. All three are digests.
func asStored(untouched, sent, stored any) any {
	if object.Equal(sent, stored) {
		return untouched
	}
	sentFields, sentIsMap := sent.(fields)
	storedFields, storedIsMap := stored.(fields)
	if !sentIsMap || !storedIsMap {
		return stored
	}
	result := copyOf(untouched)
	for _, key := range keysOf(sentFields, storedFields) {
		put(result, key, asStored(result[key], sentFields[key], storedFields[key]))
	}
	return result
}

// withoutSystemFields leaves out what the server alone decides, as kubectl get prints it.
func withoutSystemFields(obj fields) fields {
	obj, metadata := copyOf(obj), copyOf(obj["metadata"])
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		delete(metadata, key)
	}
	obj["metadata"] = metadata
	return obj
}

// copyOf returns a shallow copy of a map, and an empty map for anything else.
func copyOf(value any) fields {
	all, _ := value.(fields)
	result := make(fields, len(all))
	maps.Copy(result, all)
	return result
}

func keysOf(a, b fields) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func put(into fields, key string, value any) {
	if into[key] = value; value == nil {
		delete(into, key)
	}
}
