package storetest

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/outrigger-project/outrigger/store"
)

func commitTests() map[string]func(*fixture) {
	return map[string]func(*fixture){
		"KeepsEveryPartOfAValue":          keepsEveryPart,
		"SharesNoMemoryWithCallers":       sharesNoMemory,
		"GivesEachChangeItsOwnVersion":    versionsEachChange,
		"AppliesAllOrNothing":             appliesAllOrNothing,
		"ChecksAloneWriteNothing":         checksWriteNothing,
		"RefusesMalformedRequests":        refusesMalformed,
		"HoldsTransactionsToTheLimits":    holdsLimits,
		"LosesNoConcurrentUpdate":         losesNoUpdate,
		"FailsAfterCloseOrCancellation":   failsAfterClose,
		"CloseAnswersCommitsInProgress":   closeAnswersCommits,
		"KeepsItsVersionAcrossAReopening": keepsVersion,
	}
}

func keepsEveryPart(f *fixture) {
	v := f.commit(store.Op{Action: store.Put, Key: thing("ns/a"), Value: fullValue()}, put(thing("empty"), store.Absent, ""))
	f.reopen(0)
	f.equal(f.get(thing("ns/a")), &store.Record{Key: thing("ns/a"), Version: v, Value: fullValue()})
	f.equal(f.get(thing("empty")), &store.Record{Key: thing("empty"), Version: v + 1})
	_, err := f.store.Get(f.ctx, thing("ns"))
	f.is(err, store.ErrNotFound)
}

func sharesNoMemory(f *fixture) {
	w := f.watch(things(), f.version())
	value := fullValue()
	f.commit(store.Op{Action: store.Put, Key: thing("a"), Value: value})
	for _, v := range []store.Value{value, f.get(thing("a")).Value} {
		clear(v.Body)
		clear(v.Labels)
		clear(v.Indexes)
	}
	rec := f.get(thing("a"))
	_ = append(rec.Labels, "spill"...)
	_ = append(rec.Fields, "spill"...)
	_ = append(rec.Byline, "spill"...)
	f.equal(rec.Value, fullValue())
	f.equal(f.read(w, 1)[0].New.Value, fullValue())
}

func versionsEachChange(f *fixture) {
	before := f.version()
	first := f.commit(put(thing("a"), store.Absent, ""), store.Op{Key: thing("b")}, put(thing("c"), store.Absent, ""))
	if before == 0 || first <= before {
		f.Errorf("version went from %s to %s", before, first)
	}
	f.equal(f.get(thing("c")).Version, first+2)
	f.equal(f.version(), first+store.MaxOps-1)
}

func appliesAllOrNothing(f *fixture) {
	v := f.commit(put(thing("a"), store.Absent, "old"))
	before := f.version()
	for _, want := range []store.ConflictError{
		{Key: thing("a"), Want: store.Absent, Got: v},
		{Key: thing("a"), Want: v + 1, Got: v},
		{Key: thing("b"), Want: v, Got: store.Absent},
		{Key: thing("b"), Want: store.Present, Got: store.Absent},
	} {
		for _, action := range []store.Action{store.Check, store.Put, store.Delete} {
			_, err := f.store.Commit(f.ctx, []store.Op{put(thing("c"), store.Absent, ""), {Action: action, Key: want.Key, If: want.Want}, remove(thing("d"))})
			got, _ := errors.AsType[*store.ConflictError](err)
			f.equal(got, &want)
		}
	}
	f.equal(f.ids(store.Query{Range: things()}), []string{"a"})
	f.equal(f.version(), before)
}

func checksWriteNothing(f *fixture) {
	v := f.commit(put(thing("a"), store.Absent, ""))
	before := f.version()
	f.equal(f.commit(), store.Version(0))
	f.equal(f.commit(store.Op{Key: thing("a"), If: v}, store.Op{Key: thing("b")}), store.Version(0))
	f.equal(f.commit(store.Op{Action: store.Delete, Key: thing("b"), If: store.Absent}), store.Version(0))
	f.equal(f.version(), before)
}

func second[T any](_ T, err error) error { return err }

func refusesMalformed(f *fixture) {
	commit := func(ops ...store.Op) error { return second(f.store.Commit(f.ctx, ops)) }
	splice := func(at int) store.Op {
		return store.Op{Action: store.Put, Key: thing("a"), Value: store.Value{Header: store.Header{Splice: at}}}
	}
	for name, err := range map[string]error{
		"no ID":               commit(put(thing(""), 0, "")),
		"NUL in ID":           commit(put(thing("a\x00"), 0, "")),
		"no collection":       commit(put(store.Key{ID: "a"}, 0, "")),
		"slash in collection": commit(put(store.Key{Collection: "a/b", ID: "a"}, 0, "")),
		"key twice":           commit(put(thing("a"), 0, ""), store.Op{Key: thing("a")}),
		"unknown action":      commit(store.Op{Action: 9, Key: thing("a")}),
		"no index value":      commit(put(thing("a"), 0, "", store.IndexEntry{Index: "i"})),
		"NUL in index":        commit(put(thing("a"), 0, "", store.IndexEntry{Index: "\x00", Value: "v"})),
		"splice before body":  commit(splice(-1)),
		"splice after body":   commit(splice(1)),
		"get without ID":      second(f.store.Get(f.ctx, thing(""))),
		"list of everything":  second(f.store.List(f.ctx, store.Query{})),
		"negative limit":      second(f.store.List(f.ctx, store.Query{Range: things(), Limit: -1})),
		"count of everything": second(f.store.Count(f.ctx, store.Query{})),
		"scan without limit":  second(f.store.Scan(f.ctx, store.IndexQuery{Index: "i"})),
		"scan without index":  second(f.store.Scan(f.ctx, store.IndexQuery{Limit: 1})),
		"watch with a slash":  second(f.store.Watch(f.ctx, store.Range{Collection: "a/b"}, f.version())),
	} {
		if !errors.Is(err, store.ErrInvalid) {
			f.Errorf("%s: got %v, want ErrInvalid", name, err)
		}
	}
}

func holdsLimits(f *fixture) {
	ops := make([]store.Op, store.MaxOps+1)
	for i := range ops {
		ops[i] = put(thing(strconv.Itoa(i)), store.Absent, "")
	}
	f.is(second(f.store.Commit(f.ctx, ops)), store.ErrTooLarge)
	ops[0].Value.Indexes = []store.IndexEntry{{Index: "i", Value: "v"}}
	f.is(second(f.store.Commit(f.ctx, ops[:store.MaxOps])), store.ErrTooLarge)
	f.equal(f.commit(ops[1:]...)+store.MaxOps-1, f.version())

	body := strings.Repeat("x", store.MaxBytes-len("things")-len("a"))
	f.is(second(f.store.Commit(f.ctx, []store.Op{put(thing("a"), 0, body+"x")})), store.ErrTooLarge)
	f.is(second(f.store.Commit(f.ctx, []store.Op{put(thing(body[:64<<10]), 0, "")})), store.ErrTooLarge)
	f.commit(put(thing("a"), store.Absent, body))
	f.equal(len(f.get(thing("a")).Body), len(body))
}

func losesNoUpdate(f *fixture) {
	const writers, each = 8, 10
	f.commit(put(thing("n"), store.Absent, ""))
	var group errgroup.Group
	for range writers {
		group.Go(func() error {
			for done := 0; done < each; {
				rec, err := f.store.Get(f.ctx, thing("n"))
				if err != nil {
					return err
				}
				_, err = f.store.Commit(f.ctx, []store.Op{put(rec.Key, rec.Version, string(rec.Body)+"x")})
				if err == nil {
					done++
				} else if !errors.As(err, new(*store.ConflictError)) {
					return err
				}
			}
			return nil
		})
	}
	f.ok(group.Wait())
	f.equal(len(f.get(thing("n")).Body), writers*each)
}

func failsAfterClose(f *fixture) {
	v := f.version()
	w := f.watch(things(), v)
	all := func(ctx context.Context, want error) {
		f.Helper()
		f.is(second(f.store.Get(ctx, thing("a"))), want)
		f.is(second(f.store.List(ctx, store.Query{Range: things()})), want)
		f.is(second(f.store.Count(ctx, store.Query{Range: things()})), want)
		f.is(second(f.store.Scan(ctx, store.IndexQuery{Index: "i", Limit: 1})), want)
		f.is(second(f.store.Collections(ctx)), want)
		f.is(second(f.store.Commit(ctx, []store.Op{put(thing("a"), 0, "")})), want)
		f.is(second(f.store.Watch(ctx, things(), v)), want)
		f.is(second(f.store.Version(ctx)), want)
		f.is(second(w.Next(ctx)), want)
	}
	ended, cancel := context.WithCancel(f.ctx)
	cancel()
	all(ended, context.Canceled)

	waiting, idle := make(chan error), f.watch(things(), v)
	go func() { waiting <- second(idle.Next(f.ctx)) }()
	f.ok(f.store.Close())
	f.is(<-waiting, store.ErrClosed)
	all(f.ctx, store.ErrClosed)
	f.ok(f.store.Close())
}

func closeAnswersCommits(f *fixture) {
	results := make([]error, 64)
	w := f.watch(things(), f.version())
	var group errgroup.Group
	for i := range results {
		group.Go(func() error {
			results[i] = second(f.store.Commit(f.ctx, []store.Op{put(thing(strconv.Itoa(i)), store.Absent, "")}))
			return nil
		})
	}
	f.ok(second(w.Next(f.ctx)))
	f.ok(f.store.Close())
	f.ok(group.Wait())
	f.reopen(0)
	for i, err := range results {
		if err == nil {
			f.get(thing(strconv.Itoa(i)))
		} else {
			f.is(err, store.ErrClosed)
		}
	}
}

func keepsVersion(f *fixture) {
	f.commit(put(thing("a"), store.Absent, ""))
	before := f.version()
	f.reopen(0)
	f.equal(f.version(), before)
}
