package bolt

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/outrigger-project/outrigger/store"
)

// keep runs KeepSnapshots until stop is called.
func keep(t *testing.T, s *Store) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.KeepSnapshots(ctx, time.Second) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// loaded returns a store that is made from a dump.
func loaded(t *testing.T, dump io.Reader) *Store {
	t.Helper()
	stage, path := newPath(t), newPath(t)
	replacement := Replacement{Path: path, Staged: stage}
	must(replacement.Stage(t.Context(), dump, nil))
	check(t, replacement.Finish(newPath(t)))
	return open(t, path, Options{})
}

func inSnapshot(t *testing.T, s *Store) string {
	t.Helper()
	return bodies(t, loaded(t, bytes.NewReader(must(os.ReadFile(s.path+snapshotSuffix)))))
}

func TestSnapshots_FollowChangesOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, newPath(t), Options{SnapshotInterval: time.Minute, Recover: true})
		stop, start := keep(t, s), time.Now()
		if pass(24 * time.Hour); !s.Status().Snapshot.Equal(start) {
			t.Errorf("an idle store's snapshot is of %v", s.Status().Snapshot)
		}
		commit(t, s, put("a", store.Absent, "one"))
		if pass(time.Minute - time.Second); inSnapshot(t, s) != "" {
			t.Error("a snapshot came early")
		}
		if pass(time.Second); inSnapshot(t, s) != "one" {
			t.Error("no snapshot came")
		}
		commit(t, s, put("a", store.Present, "two"))
		if stop(); inSnapshot(t, s) != "two" {
			t.Error("no snapshot came at the stop")
		}
	})
}

func TestSnapshots_KeepToTheirBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const hours = 3
		s := open(t, newPath(t), Options{SnapshotInterval: time.Second})
		noise := make([]byte, 1<<20)
		rand.Read(noise)
		commit(t, s, put("noise", store.Absent, string(noise)))
		keep(t, s)
		taken := map[time.Time]int64{}
		for i := range hours * 12 {
			commit(t, s, store.Op{Action: store.Put, Key: store.Key{Collection: "ticks", ID: nth(i)}})
			pass(5 * time.Minute)
			taken[s.Status().Snapshot] = must(os.Stat(s.path + snapshotSuffix)).Size()
		}
		// That is the hours, the one that is saved up, and the snapshot that overdraws.
		if most := (hours+1)*snapshotBudget/24/len(noise) + 1; len(taken) > most || len(taken) < most-2 {
			t.Errorf("%d snapshots of 1 MiB in %d hours, want about %d", len(taken), hours, most)
		}
	})
}

func TestSnapshots_NeverTakeInDamage(t *testing.T) {
	s := open(t, newPath(t), Options{SnapshotInterval: time.Hour})
	commit(t, s, put("a", store.Absent, "victim"))
	s.trySnapshot(t.Context())
	commit(t, s, put("b", store.Absent, "b"))
	garble(t, s.path, "victim", "vIctim")
	s.trySnapshot(t.Context())
	if st := s.Status(); inSnapshot(t, s) != "victim" || !strings.Contains(st.SnapshotFailure, "things/a is damaged") {
		t.Errorf("the snapshot holds %q, and the status is %+v", inSnapshot(t, s), st)
	}
	commit(t, s, drop("a"))
	if s.trySnapshot(t.Context()); inSnapshot(t, s) != "b" || s.Status().SnapshotFailure != "" {
		t.Errorf("after the deletion it holds %q", inSnapshot(t, s))
	}

	commit(t, s, put("c", store.Absent, "c"))
	garble(t, s.path, "owner\x00u\x00things\x00c", "owner\x00u\x00things\x00d")
	if s.trySnapshot(t.Context()); inSnapshot(t, s) != "b" || !errors.Is(s.Err(), ErrDamaged) {
		t.Errorf("of a bad file it holds %q, and Err = %v", inSnapshot(t, s), s.Err())
	}
}

func TestForget_LeavesNothingInTheSnapshot(t *testing.T) {
	s := open(t, newPath(t), Options{SnapshotInterval: time.Hour})
	commit(t, s, put("a", store.Absent, "old"))
	s.trySnapshot(t.Context())
	check(t, s.Forget(t.Context(), commit(t, s, put("a", store.Present, "victim"))))
	if got := inSnapshot(t, s); got != "victim" {
		t.Errorf("the snapshot holds %q", got)
	}
	garble(t, s.path, "victim", "vIctim")
	check(t, s.Forget(t.Context(), s.hub.Version()))
	if err := second(os.Stat(s.path + snapshotSuffix)); !errors.Is(err, fs.ErrNotExist) || !s.Status().Snapshot.IsZero() {
		t.Errorf("a snapshot that cannot be renewed stays: %v", err)
	}
}

func TestDump_IsOfOneMomentAndHoldsNothingOpen(t *testing.T) {
	s := open(t, newPath(t), Options{})
	fill(t, s, 500, 500)
	ctx, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	writer.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			commit(t, s, put(nth(0), store.Present, nth(i)), put(nth(499), store.Present, nth(i)))
		}
	})
	var spools []*os.File
	for range 3 {
		spools = append(spools, must(s.Dump(ctx)))
		commit(t, s, put(nth(1), store.Present, "between"))
	}
	stop()
	writer.Wait()
	issued := s.hub.Version()
	check(t, s.Close()) // it would wait for an open transaction

	bases := map[store.Version]bool{}
	for _, spool := range spools {
		twin := loaded(t, spool)
		check(t, spool.Close())
		if got := must(contents(t, twin)); len(got) != 500 || got[nth(0)] != got[nth(499)] {
			t.Errorf("%d records, from %.30q to %.30q", len(got), got[nth(0)], got[nth(499)])
		}
		if bases[twin.state.base] = true; !errors.Is(second(twin.Watch(t.Context(), things(), issued)), store.ErrExpired) {
			t.Error("a watch from before goes on")
		}
	}
	if len(bases) != len(spools) {
		t.Errorf("the copies share versions: %v", bases)
	}
}

func TestCheckDump_PassesOnlyWhatWasWritten(t *testing.T) {
	s := open(t, newPath(t), Options{})
	fill(t, s, 5, 50)
	spool := must(s.Dump(t.Context()))
	defer spool.Close()
	whole, want := must(io.ReadAll(spool)), must(contents(t, s))
	for at := range whole {
		if second(CheckDump(t.Context(), bytes.NewReader(whole[:at]), nil)) == nil {
			t.Errorf("it passes when cut at %d", at)
		}
		flipped := bytes.Clone(whole)
		flipped[at] ^= 1 << (at % 8)
		// Some of gzip's bits mean nothing.
		if second(CheckDump(t.Context(), bytes.NewReader(flipped), nil)) == nil && !maps.Equal(must(contents(t, loaded(t, bytes.NewReader(flipped)))), want) {
			t.Errorf("it passes with byte %d changed", at)
		}
	}
}

func TestCompact_ShrinksTheFileAndMendsAllButRecords(t *testing.T) {
	path := newPath(t)
	s := open(t, path, Options{})
	fill(t, s, 64, 20_000)
	var drops []store.Op
	for i := range 60 {
		drops = append(drops, drop(nth(i)))
	}
	before := commit(t, s, drops...)
	want, latest, size := must(contents(t, s)), s.hub.Version(), s.Status().Size
	wantError(t, second(Compact(t.Context(), path, CompactOptions{})), "another server has it open")
	check(t, s.Close())
	garble(t, path, "owner\x00u\x00things", "owner\x00v\x00things")
	wantError(t, second(Open(path, Options{})), "outrigger compact mends it")

	must(Compact(t.Context(), path, CompactOptions{}))
	s = open(t, path, Options{})
	if !maps.Equal(must(contents(t, s)), want) || s.Status().Size > size/2 {
		t.Errorf("the contents differ, or the file went from %d to %d bytes", size, s.Status().Size)
	}
	must(s.Watch(t.Context(), things(), latest)).Close()
	if err := second(s.Watch(t.Context(), things(), before)); !errors.Is(err, store.ErrExpired) {
		t.Errorf("a watch that has missed changes got %v", err)
	}
}

func TestCompact_DropsDamagedRecordsOnlyOnRequest(t *testing.T) {
	path := newPath(t)
	s := open(t, path, Options{})
	commit(t, s, put("a", store.Absent, "victim"), put("b", store.Absent, "b"))
	check(t, s.Close())
	garble(t, path, "victim", "vIctim")
	for _, drop := range []bool{false, true} {
		latest, report := s.hub.Version(), must(Compact(t.Context(), path, CompactOptions{DropDamaged: drop}))
		s = open(t, path, Options{})
		got := must(contents(t, s))
		expired := errors.Is(second(s.Watch(t.Context(), things(), latest)), store.ErrExpired)
		if len(report.Damaged) != 1 || got["b"] != "b" || (got["a"] == "") != drop || expired != drop {
			t.Errorf("drop: %t; the report is %v, the store holds %v, and a watch expires: %t", drop, report, got, expired)
		}
		check(t, s.Close())
	}
}
