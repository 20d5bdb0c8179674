package storetest

import (
	"context"
	"errors"
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/outrigger-project/outrigger/store"
)

const modelHistory = 12

// machine does the same random things to a store and to a model.
type machine struct {
	ctx      context.Context
	open     func() (store.Store, error)
	store    store.Store
	model    model
	versions []store.Version // of changes, and of the ends of transactions
	watchers []*follower
}

type follower struct {
	store.Watcher
	store.Range
	position store.Version
}

// checkModel always runs the same cases, unless -rapid.seed picks others.
func checkModel(t *testing.T, engine Engine) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(rt *rapid.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		dir := t.TempDir()
		m := &machine{ctx: ctx, open: func() (store.Store, error) { return engine(dir, modelHistory) }}
		m.reopen(rt)
		defer func() { m.store.Close() }()
		m.noteVersion(rt)
		rt.Repeat(map[string]func(*rapid.T){
			"commit": m.commit, "commit more": m.commit, "commit again": m.commit,
			"list": m.list, "latest": m.latest, "watch": m.watch, "read": m.read, "read more": m.read, "reopen": m.reopen,
		})
	})
}

func check(t *rapid.T, err error, got, want any) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if d := diff(got, want); d != "" {
		t.Fatalf("(-want +got)\n%s", d)
	}
}

func pick[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

func drawKey(t *rapid.T) store.Key {
	return store.Key{Collection: pick(t, "collection", "c", "c.d"), ID: pick(t, "id", "a/1", "a/10", "a/2", "b/1")}
}

func (m *machine) head() store.Version { return m.versions[len(m.versions)-1] }

func (m *machine) noteVersion(t *rapid.T) {
	v, err := m.store.Version(m.ctx)
	check(t, err, nil, nil)
	m.versions = append(m.versions, v)
}

func (m *machine) reopen(t *rapid.T) {
	if m.store != nil {
		check(t, m.store.Close(), nil, nil)
	}
	st, err := m.open()
	check(t, err, nil, nil)
	m.store = st
	// Its watchers resume where they were, if they can.
	old := m.watchers
	m.watchers = nil
	for _, w := range old {
		w.Close()
		m.follow(t, w.Range, w.position)
	}
}

func (m *machine) commit(t *rapid.T) {
	var ops []store.Op
	for _, k := range rapid.SliceOfNDistinct(rapid.Custom(drawKey), 1, 4, rapid.ID).Draw(t, "keys") {
		op := put(k, store.Absent, strings.Repeat(pick(t, "letter", "x", "y"), pick(t, "size", 0, 10, 3000)))
		op.Action = pick(t, "action", store.Put, store.Put, store.Put, store.Delete, store.Check)
		for _, value := range pick(t, "owners", "", "u", "uv", "w") {
			op.Value.Indexes = append(op.Value.Indexes, store.IndexEntry{Index: "owner", Value: string(value)})
		}
		if rec := m.model.latest(k); rec != nil {
			op.If = rec.Version
		}
		op.If = pick(t, "condition", op.If, op.If, op.If, op.If, op.If, op.If, store.Present, store.Absent)
		ops = append(ops, op)
	}
	first, err := m.store.Commit(m.ctx, ops)
	if want := m.model.conflict(ops); want != nil {
		got, _ := errors.AsType[*store.ConflictError](err)
		check(t, nil, got, want)
		return
	}
	before := len(m.model)
	m.model = m.model.with(ops, first)
	check(t, err, first > m.head(), len(m.model) > before)
	for _, e := range m.model[before:] {
		m.versions = append(m.versions, e.Version)
	}
	m.noteVersion(t)
}

func (m *machine) expired(err error, r store.Range, v store.Version) bool {
	return errors.Is(err, store.ErrExpired) && m.model.mayExpire(r.Collection, v, modelHistory)
}

// drawVersion favours recent ones, which history still holds.
func (m *machine) drawVersion(t *rapid.T) store.Version {
	return m.versions[len(m.versions)-1-rapid.IntRange(0, len(m.versions)-1).Draw(t, "age")]
}

func (m *machine) list(t *rapid.T) {
	q := store.Query{
		Range: store.Range{Collection: pick(t, "collection", "c", "c.d"), Prefix: pick(t, "prefix", "", "a/", "a/1")},
		At:    m.drawVersion(t),
		Limit: pick(t, "limit", 0, 1, 2),
	}
	got, err := listAll(m.ctx, m.store, q)
	if m.expired(err, q.Range, q.At) {
		return
	}
	check(t, err, got, m.model.at(q.Range, q.At))
	n, err := m.store.Count(m.ctx, q)
	check(t, err, n, len(got))
}

func (m *machine) latest(t *rapid.T) {
	var collections []string
	var hits []store.IndexHit
	for _, want := range m.model.at(store.Range{}, m.head()) {
		got, err := m.store.Get(m.ctx, want.Key)
		check(t, err, got, want)
		collections = append(collections, want.Key.Collection)
		for _, entry := range want.Indexes {
			hits = append(hits, store.IndexHit{Value: entry.Value, Key: want.Key})
		}
	}
	names, err := m.store.Collections(m.ctx)
	check(t, err, names, slices.Compact(collections))
	slices.SortStableFunc(hits, func(a, b store.IndexHit) int { return strings.Compare(a.Value, b.Value) })
	found, err := m.store.Scan(m.ctx, store.IndexQuery{Index: "owner", Limit: 99})
	check(t, err, found, hits)
}

func (m *machine) watch(t *rapid.T) {
	m.follow(t, store.Range{Collection: pick(t, "collection", "c", "c.d", ""), Prefix: pick(t, "prefix", "", "a/", "b/")}, m.drawVersion(t))
}

func (m *machine) follow(t *rapid.T, r store.Range, after store.Version) {
	w, err := m.store.Watch(m.ctx, r, after)
	if !m.expired(err, r, after) {
		check(t, err, nil, nil)
		m.watchers = append(m.watchers, &follower{Watcher: w, Range: r, position: after})
	}
}

func (m *machine) read(t *rapid.T) {
	m.watchers = slices.DeleteFunc(m.watchers, func(w *follower) bool {
		if !rapid.Bool().Draw(t, "reads") {
			return false
		}
		position, due := w.Position(), m.model.after(w.Range, w.position)
		if len(due) == 0 && position == m.head() {
			w.position = position
			return false
		}
		if len(due) > 0 && position >= due[0].Version {
			t.Fatalf("Position = %s, with %s still due", position, due[0].Version)
		}
		got, err := w.Next(m.ctx)
		if m.expired(err, w.Range, w.position) {
			w.Close()
			return true
		}
		check(t, err, got, due[:min(max(len(got), 1), len(due))])
		w.position = got[len(got)-1].Version
		return false
	})
}
