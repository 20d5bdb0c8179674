package storetest

import (
	"maps"
	"slices"
	"strings"

	"github.com/outrigger-project/outrigger/store"
)

// model is the plainest possible store: every change ever made.
type model []*store.Event

func within(r store.Range, k store.Key) bool {
	return (r.Collection == "" || r.Collection == k.Collection) && strings.HasPrefix(k.ID, r.Prefix)
}

// at returns the records of r as they were at v, in key order.
func (m model) at(r store.Range, v store.Version) []*store.Record {
	records := map[store.Key]*store.Record{}
	for _, e := range m {
		if e.Version > v || !within(r, e.Key) {
			continue
		}
		if records[e.Key] = e.New; e.New == nil {
			delete(records, e.Key)
		}
	}
	return slices.SortedFunc(maps.Values(records), func(a, b *store.Record) int {
		return slices.Compare([]string{a.Key.Collection, a.Key.ID}, []string{b.Key.Collection, b.Key.ID})
	})
}

func (m model) after(r store.Range, v store.Version) []*store.Event {
	return slices.DeleteFunc(slices.Clone(m), func(e *store.Event) bool { return e.Version <= v || !within(r, e.Key) })
}

func (m model) latest(k store.Key) *store.Record {
	for _, e := range slices.Backward(m) {
		if e.Key == k {
			return e.New
		}
	}
	return nil
}

func (m model) conflict(ops []store.Op) *store.ConflictError {
	for _, op := range ops {
		got := store.Absent
		if rec := m.latest(op.Key); rec != nil {
			got = rec.Version
		}
		if op.If != got && (op.If != store.Present || got == store.Absent) {
			return &store.ConflictError{Key: op.Key, Want: op.If, Got: got}
		}
	}
	return nil
}

func (m model) with(ops []store.Op, first store.Version) model {
	for i, op := range ops {
		e := &store.Event{Key: op.Key, Version: first + store.Version(i), Old: m.latest(op.Key)}
		if op.Action == store.Put {
			e.New = &store.Record{Key: op.Key, Version: e.Version, Value: op.Value}
		}
		if op.Action != store.Check && (e.Old != nil || e.New != nil) {
			m = append(m, e)
		}
	}
	return m
}

// mayExpire reports whether a store that keeps about history changes can have
// dropped one of a collection that came after v.
func (m model) mayExpire(collection string, v store.Version, history int) bool {
	return len(m[:max(0, len(m)-history/2)].after(store.Range{Collection: collection}, v)) > 0
}
