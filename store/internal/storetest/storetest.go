// Package storetest is the store contract as tests, which every engine must pass.
package storetest

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/outrigger-project/outrigger/store"
)

// Engine opens the store that dir stands for, which is empty the first time. The
// store keeps about history changes, or its default number if that is zero.
type Engine func(dir string, history int) (store.Store, error)

// Run tests an engine.
func Run(t *testing.T, engine Engine) {
	for _, group := range []map[string]func(*fixture){commitTests(), readTests(), watchTests(), secretTests(), keyTests()} {
		for name, test := range group {
			t.Run(name, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				f := &fixture{T: t, ctx: ctx, engine: engine, dir: t.TempDir()}
				f.reopen(0)
				defer func() { f.store.Close() }()
				test(f)
			})
		}
	}
	t.Run("AgreesWithAModel", func(t *testing.T) { checkModel(t, engine) })
}

// fixture is a test with a store.
type fixture struct {
	*testing.T
	ctx    context.Context
	engine Engine
	dir    string
	store  store.Store
}

func (f *fixture) reopen(history int) {
	f.Helper()
	if f.store != nil {
		f.ok(f.store.Close())
	}
	st, err := f.engine(f.dir, history)
	f.ok(err)
	f.store = st
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) is(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got error %v, want %v", err, want)
	}
}

func (f *fixture) equal(got, want any) {
	f.Helper()
	if d := diff(got, want); d != "" {
		f.Fatalf("(-want +got)\n%s", d)
	}
}

func diff(got, want any) string {
	// Left to itself, cmp reflects on every byte of a body.
	bodies := cmp.FilterValues(func(a, b []byte) bool { return len(a)+len(b) > 0 }, cmp.Comparer(bytes.Equal))
	return cmp.Diff(want, got, bodies, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(store.Event{}))
}

func (f *fixture) commit(ops ...store.Op) store.Version {
	f.Helper()
	first, err := f.store.Commit(f.ctx, ops)
	f.ok(err)
	return first
}

func (f *fixture) version() store.Version {
	f.Helper()
	v, err := f.store.Version(f.ctx)
	f.ok(err)
	return v
}

func (f *fixture) get(k store.Key) *store.Record {
	f.Helper()
	rec, err := f.store.Get(f.ctx, k)
	f.ok(err)
	return rec
}

func (f *fixture) ids(q store.Query) []string {
	f.Helper()
	records, err := listAll(f.ctx, f.store, q)
	f.ok(err)
	var ids []string
	for _, rec := range records {
		ids = append(ids, rec.Key.ID)
	}
	return ids
}

func (f *fixture) watch(r store.Range, after store.Version) store.Watcher {
	f.Helper()
	w, err := f.store.Watch(f.ctx, r, after)
	f.ok(err)
	f.Cleanup(w.Close)
	return w
}

// read returns the next n events, which must end a batch.
func (f *fixture) read(w store.Watcher, n int) []*store.Event {
	f.Helper()
	var events []*store.Event
	for len(events) < n {
		batch, err := w.Next(f.ctx)
		f.ok(err)
		events = append(events, batch...)
	}
	f.equal(len(events), n)
	return events
}

func listAll(ctx context.Context, st store.Store, q store.Query) ([]*store.Record, error) {
	var records []*store.Record
	for more := true; more; more = q.After != "" {
		page, err := st.List(ctx, q)
		if err != nil {
			return nil, err
		}
		if q.Limit > 0 && len(page.Records) > q.Limit {
			return nil, errors.New("page is over its limit")
		}
		for _, rec := range page.Records {
			kept := *rec
			kept.Labels, kept.Fields, kept.Body = slices.Clone(rec.Labels), slices.Clone(rec.Fields), slices.Clone(rec.Body)
			kept.Byline = slices.Clone(rec.Byline)
			records = append(records, &kept)
		}
		q.At, q.After, q.Reuse = page.Version, page.Next, page.Records
	}
	return records, nil
}

func things() store.Range { return store.Range{Collection: "things"} }

func thing(id string) store.Key { return store.Key{Collection: "things", ID: id} }

func put(k store.Key, condition store.Version, body string, indexes ...store.IndexEntry) store.Op {
	return store.Op{Action: store.Put, Key: k, If: condition, Value: store.Value{Header: store.Header{Indexes: indexes}, Body: []byte(body)}}
}

func remove(k store.Key) store.Op { return store.Op{Action: store.Delete, Key: k, If: store.Present} }

func fullValue() store.Value {
	return store.Value{Body: []byte(`{"a":1}`), Header: store.Header{
		Schema: "example.com/v1", Fingerprint: 1<<63 + 5, Splice: 3,
		Labels:  store.Pack(map[string]string{"app": "web"}),
		Fields:  store.Pack(map[string]string{"spec.node": "n1"}),
		Byline:  []byte("ann"),
		Indexes: []store.IndexEntry{{Index: "owner", Value: "u1"}, {Index: "owner", Value: "u2"}},
	}}
}
