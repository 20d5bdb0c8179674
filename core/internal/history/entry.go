package history

import (
	"hash/fnv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

// entry is one revision of an object.
type entry struct {
	key store.Key
	uid types.UID
	registry.Byline
	// last says that the object's deletion came next.
	last       bool
	apiVersion string
	content    []byte

	// ended is the change that replaced it. Segments do not hold that.
	ended store.Version
}

// entryOf reports false for a record that holds no object.
func entryOf(record *store.Record) (entry, bool) {
	fields, err := object.Decode(record.Body)
	if err != nil {
		return entry{}, false
	}
	obj := &unstructured.Unstructured{Object: fields}
	e := entry{key: record.Key, uid: obj.GetUID(), Byline: registry.ParseByline(record.Byline), apiVersion: record.Schema}
	registry.KeepContent(obj)
	e.content, err = object.Append(nil, obj.Object)
	return e, err == nil
}

// endsRevision reports whether a change replaces or deletes an object's content.
func endsRevision(change *store.Event) bool {
	switch {
	case change.Old == nil || len(change.Old.Body) == 0:
		return false
	case change.New == nil:
		return len(change.Old.Byline) > 0
	case len(change.New.Byline) == 0:
		return false
	}
	before, after := registry.ParseByline(change.Old.Byline), registry.ParseByline(change.New.Byline)
	return after.Revision != before.Revision || !after.Continues(before)
}

// endedBy returns the revision that a change ends, if there is one.
func endedBy(change *store.Event) (entry, bool) {
	if !endsRevision(change) {
		return entry{}, false
	}
	e, ok := entryOf(change.Old)
	e.ended, e.last = change.Version, change.New == nil
	if change.New != nil {
		// One transaction can delete an object and give its name to another.
		if successor := registry.ParseByline(change.New.Byline); !successor.Continues(e.Byline) {
			e.last, e.Deleted = true, successor.Changed
		}
	}
	return e, ok
}

// size is about what the entry takes in a segment, before compression.
func (e *entry) size() int {
	const fixed = 96
	return fixed + len(e.key.Collection) + len(e.key.ID) + len(e.Changed.Author) + len(e.Deleted.Author) + len(e.content)
}

// tag stands for a key in a segment's table of contents.
type tag uint64

func tagOf(key store.Key) tag {
	hash := fnv.New64a()
	hash.Write([]byte(key.String()))
	return tag(hash.Sum64())
}
