package storetest

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/outrigger-project/outrigger/store"
)

func watchTests() map[string]func(*fixture) {
	return map[string]func(*fixture){
		"WatchShowsOldAndNewRecords":          showsOldAndNew,
		"WatchResumesInsideATransaction":      resumesInside,
		"LiveWatchersShareEvents":             sharesEvents,
		"PositionFollowsTheStoreWhileIdle":    positionFollows,
		"WatcherOutlivesAnEndedCall":          outlivesCall,
		"StalledWatcherCatchesUp":             stalledCatchesUp,
		"QuietCollectionOutlastsABusyOne":     quietOutlasts,
		"WatchersMissNothingUnderManyWriters": missesNothing,
	}
}

func showsOldAndNew(f *fixture) {
	k, start := thing("a"), f.version()
	live := f.watch(things(), start)
	f.commit(store.Op{Action: store.Put, Key: k, Value: fullValue()})
	one := f.get(k)
	f.commit(put(k, one.Version, "two"))
	two := f.get(k)
	want := []*store.Event{
		{Key: k, Version: one.Version, New: one},
		{Key: k, Version: two.Version, Old: one, New: two},
		{Key: k, Version: f.commit(remove(k)), Old: two},
	}
	f.equal(f.read(live, 3), want)
	f.reopen(0)
	f.equal(f.read(f.watch(things(), start), 3), want)
}

func resumesInside(f *fixture) {
	first := f.commit(put(thing("c"), 0, ""), put(thing("b"), 0, ""), put(thing("a"), 0, ""))
	events := f.read(f.watch(things(), first), 2)
	f.equal([]string{events[0].Key.ID, events[1].Key.ID}, []string{"b", "a"})
}

func sharesEvents(f *fixture) {
	one, all := f.watch(things(), f.version()), f.watch(store.Range{}, f.version())
	f.commit(put(thing("a"), store.Absent, ""))
	if f.read(one, 1)[0] != f.read(all, 1)[0] {
		f.Error("each watcher got an event of its own")
	}
}

func positionFollows(f *fixture) {
	w := f.watch(store.Range{Collection: "things", Prefix: "a/"}, f.version())
	f.commit(put(thing("b/1"), 0, ""), put(store.Key{Collection: "others", ID: "a/1"}, 0, ""))
	latest := f.version() // first, since a commit waits only so long for its watchers
	f.equal(w.Position(), latest)
	due := f.commit(put(thing("a/1"), 0, ""))
	if got := w.Position(); got >= due {
		f.Errorf("Position = %s, with %s still due", got, due)
	}
	f.read(w, 1)
	f.equal(w.Position(), f.version())
}

func outlivesCall(f *fixture) {
	w := f.watch(things(), f.version())
	ctx, cancel := context.WithTimeout(f.ctx, time.Millisecond)
	defer cancel()
	f.is(second(w.Next(ctx)), context.DeadlineExceeded)
	v := f.commit(put(thing("a"), store.Absent, ""))
	f.equal(f.read(w, 1)[0].Version, v)
}

func stalledCatchesUp(f *fixture) {
	const n = 24
	f.commit(put(thing("a"), store.Absent, ""))
	w := f.watch(things(), f.version())
	padding := strings.Repeat("x", 256<<10)
	for i := range n {
		f.commit(put(thing("a"), store.Present, strconv.Itoa(i)+padding))
	}
	first, err := w.Next(f.ctx)
	f.ok(err)
	if len(first) == n {
		f.Fatal("one batch holds everything")
	}
	for i, event := range append(first, f.read(w, n-len(first))...) {
		f.equal(strings.TrimSuffix(string(event.New.Body), padding), strconv.Itoa(i))
	}
}

func quietOutlasts(f *fixture) {
	f.reopen(shortHistory)
	f.commit(put(thing("a"), store.Absent, ""))
	at := f.version()
	f.churn("busy")
	f.reopen(shortHistory)
	v := f.commit(remove(thing("a")))
	f.equal(f.ids(store.Query{Range: things(), At: at}), []string{"a"})
	f.equal(f.read(f.watch(things(), at), 1)[0].Version, v)
}

// missesNothing has watchers come and go, so that they cross between history and
// live events while commits are in progress.
func missesNothing(f *fixture) {
	const writers, each = 8, 40
	start := f.version()
	group, ctx := errgroup.WithContext(f.ctx)
	for i := range writers {
		group.Go(func() error {
			condition := store.Absent
			for n := range each {
				var err error
				if condition, err = f.store.Commit(ctx, []store.Op{put(thing(strconv.Itoa(i)), condition, strconv.Itoa(n))}); err != nil {
					return err
				}
			}
			return nil
		})
	}
	for _, r := range []store.Range{things(), things(), {}} {
		group.Go(func() error { return follow(ctx, f.store, r, start, writers*each) })
	}
	f.ok(group.Wait())
}

// follow reads total events, with a new watcher for every few batches, and checks
// that each takes up where the last of its key left off.
func follow(ctx context.Context, st store.Store, r store.Range, position store.Version, total int) error {
	last := map[store.Key]*store.Record{}
	for total > 0 {
		w, err := st.Watch(ctx, r, position)
		if err != nil {
			return err
		}
		for batches := 0; batches < 3 && total > 0; batches++ {
			events, err := w.Next(ctx)
			if err != nil {
				return err
			}
			for _, e := range events {
				if d := diff(e.Old, last[e.Key]); d != "" || e.Version <= position {
					return fmt.Errorf("event %s came after %s (-last +old)\n%s", e.Version, position, d)
				}
				last[e.Key], position = e.New, e.Version
				total--
			}
		}
		position = w.Position()
		w.Close()
	}
	return nil
}
