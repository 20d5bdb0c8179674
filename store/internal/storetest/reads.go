package storetest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/outrigger-project/outrigger/store"
)

func readTests() map[string]func(*fixture) {
	return map[string]func(*fixture){
		"ListsARangeInOrder":              listsRange,
		"PagesFromOneSnapshot":            pagesFromSnapshot,
		"BoundsPagesByItself":             boundsPages,
		"MatchSeesTheHeader":              matchSeesHeader,
		"RefusesFutureAndExpiredVersions": refusesVersions,
		"ScansAnIndexInOrder":             scansIndex,
	}
}

func listsRange(f *fixture) {
	for _, id := range []string{"b/1", "a/2", "a-b/1", "a/1"} {
		f.commit(put(thing(id), store.Absent, ""), put(store.Key{Collection: "things.example", ID: id}, store.Absent, ""))
	}
	inA := store.Range{Collection: "things", Prefix: "a/"}
	f.equal(f.ids(store.Query{Range: things()}), []string{"a-b/1", "a/1", "a/2", "b/1"})
	f.equal(f.ids(store.Query{Range: inA, After: "a"}), []string{"a/1", "a/2"})
	f.equal(f.ids(store.Query{Range: inA, After: "a/1"}), []string{"a/2"})
	f.equal(f.ids(store.Query{Range: inA, After: "b"}), []string(nil))

	page, err := f.store.List(f.ctx, store.Query{Range: inA, Limit: 2})
	f.ok(err)
	f.equal(page.Next, "")
	f.equal(page.Version, f.version())
}

func pagesFromSnapshot(f *fixture) {
	f.commit(put(thing("a"), 0, "old"), put(thing("b"), 0, "old"), put(thing("d"), 0, "old"))
	want := []*store.Record{f.get(thing("b")), f.get(thing("d"))}
	page, err := f.store.List(f.ctx, store.Query{Range: things(), Limit: 1})
	f.ok(err)
	f.commit(put(thing("b"), store.Present, "new"), put(thing("c"), 0, "new"), remove(thing("d")))
	f.reopen(0)
	rest, err := listAll(f.ctx, f.store, store.Query{Range: things(), At: page.Version, After: page.Next, Limit: 1})
	f.ok(err)
	f.equal(rest, want)
}

func boundsPages(f *fixture) {
	const large, small = 6, 40 * store.MaxOps
	var ops []store.Op
	for i := range small {
		ops = append(ops, put(thing(fmt.Sprintf("small/%04d", i)), store.Absent, ""))
	}
	for chunk := range slices.Chunk(ops, store.MaxOps) {
		f.commit(chunk...)
	}
	for i := range large {
		f.commit(put(thing(fmt.Sprint("large/", i)), store.Absent, strings.Repeat("x", 1<<20)))
	}
	page, err := f.store.List(f.ctx, store.Query{Range: things()})
	f.ok(err)
	if len(page.Records) >= large {
		f.Errorf("one page holds %d records, %d of them of 1 MiB", len(page.Records), large)
	}
	f.equal(len(f.ids(store.Query{Range: things()})), large+small)
	f.equal(f.ids(store.Query{Range: things(), Match: func(id string, _ *store.Header) bool { return id == "small/5000" }}), []string{"small/5000"})

	n, err := f.store.Count(f.ctx, store.Query{Range: things(), After: "large/0", Limit: 1, Match: func(string, *store.Header) bool { return false }})
	f.ok(err)
	f.equal(n, large+small-1)
}

func matchSeesHeader(f *fixture) {
	f.commit(put(thing("a"), 0, ""), store.Op{Action: store.Put, Key: thing("b"), Value: fullValue()}, put(thing("c"), 0, ""))
	f.equal(f.ids(store.Query{Range: things(), Limit: 1, Match: func(_ string, h *store.Header) bool {
		return diff(*h, fullValue().Header) == ""
	}}), []string{"b"})
}

// churn pushes all that came before out of a short history.
func (f *fixture) churn(collection string) {
	f.Helper()
	k := store.Key{Collection: collection, ID: "churn"}
	for range 2 * shortHistory {
		f.commit(put(k, store.Absent, ""))
		f.commit(remove(k))
	}
}

const shortHistory = 8

func refusesVersions(f *fixture) {
	f.reopen(shortHistory)
	old := f.version()
	f.churn("things")
	for at, want := range map[store.Version]error{old: store.ErrExpired, f.version() + 1: store.ErrFuture} {
		f.is(second(f.store.List(f.ctx, store.Query{Range: things(), At: at})), want)
		f.is(second(f.store.Count(f.ctx, store.Query{Range: things(), At: at})), want)
		f.is(second(f.store.Watch(f.ctx, things(), at)), want)
		f.is(second(f.store.Watch(f.ctx, store.Range{}, at)), want)
	}
}

func scansIndex(f *fixture) {
	entry := func(value string) store.IndexEntry { return store.IndexEntry{Index: "owner", Value: value} }
	f.commit(
		put(thing("a"), 0, "", entry("u2"), entry("u1"), entry("u1")),
		put(thing("b"), 0, "", entry("u1"), store.IndexEntry{Index: "owners", Value: "u1"}),
		put(thing("c"), 0, "", entry("u10")),
	)
	all := []store.IndexHit{{Value: "u1", Key: thing("a")}, {Value: "u1", Key: thing("b")}, {Value: "u10", Key: thing("c")}, {Value: "u2", Key: thing("a")}}
	scan := func(q store.IndexQuery, want []store.IndexHit) {
		f.Helper()
		q.Index = "owner"
		hits, err := f.store.Scan(f.ctx, q)
		f.ok(err)
		f.equal(hits, want)
	}
	scan(store.IndexQuery{Limit: 9}, all)
	scan(store.IndexQuery{Min: "u1", Max: "u1", Limit: 9}, all[:2])
	scan(store.IndexQuery{After: &all[0], Limit: 2}, all[1:3])
	scan(store.IndexQuery{Min: "u2", After: &all[0], Limit: 9}, all[3:])
	f.commit(put(thing("a"), store.Present, "", entry("u2")), remove(thing("b")))
	scan(store.IndexQuery{Limit: 9}, all[2:])
}
