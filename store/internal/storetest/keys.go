package storetest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/outrigger-project/outrigger/internal/crypt"
	"github.com/outrigger-project/outrigger/store"
)

func keyTests() map[string]func(*fixture) {
	return map[string]func(*fixture){
		"IsLockedWithoutTheRightKeyFile":   isLocked,
		"GoesOnAfterKeysAreAbandoned":      abandonsKeys,
		"RotatesAndRetiresKeys":            rotatesKeys,
		"MovesProcessesToANewKeyFile":      movesToNewKeyFile,
		"RotationSurvivesAnyInterruption":  rotationSurvives,
		"RotationFailsNoOtherProcess":      rotationFailsNobody,
		"RotationRetiresNoKeyAWriterHolds": rotationFencesWriters,
	}
}

func (f *fixture) rotate(st *crypt.Store, how crypt.Rotation) int {
	f.Helper()
	rewritten, err := st.Rotate(f.ctx, how)
	f.ok(err)
	return rewritten
}

func (f *fixture) wantKeys(st *crypt.Store, want ...crypt.Key) {
	f.Helper()
	keys, err := st.Keys(f.ctx)
	f.ok(err)
	f.equal(keys, want)
}

func isLocked(bare *fixture) {
	owner, _ := bare.through("a")
	bare.through("wrong") // which makes that file, since the store has no keys yet
	bare.ok(os.WriteFile(bare.keyFile("torn"), []byte("abc"), 0o600))
	start := owner.version()
	for file, why := range map[string]string{"wrong": "is not this store's", "missing": "is missing", "torn": "line 1"} {
		owner.commit(secret(thing(file), store.Absent, "text"), secret(thing(file+"2"), store.Absent, "text"))
		f, st := bare.through(file)
		f.says(st.Check(f.ctx), f.keyFile(file))
		f.is(f.unreadable(thing(file), why), store.ErrLocked)
		_, listing := st.List(f.ctx, store.Query{Range: things()})
		_, writing := st.Commit(f.ctx, []store.Op{secret(thing("new"), store.Absent, "text")})
		_, rotating := st.Rotate(f.ctx, crypt.Rotation{RenewKeyFile: true})
		for _, err := range []error{listing, writing, rotating} {
			f.is(err, store.ErrLocked)
		}
		_, err := f.watch(things(), start).Next(f.ctx)
		f.is(err, store.ErrExpired)
		f.commit(remove(thing(file+"2")), put(store.Key{Collection: "others", ID: file}, store.Absent, "plain"))
		if _, err := os.Stat(f.keyFile("missing")); file == "missing" {
			f.is(err, fs.ErrNotExist)
		}

		right, err := os.ReadFile(f.keyFile("a"))
		f.ok(errors.Join(err, os.WriteFile(f.keyFile(file), right, 0o600)))
		f.equal(string(f.get(thing(file)).Body), "text")
		f.ok(st.Check(f.ctx))
	}
}

func abandonsKeys(bare *fixture) {
	owner, _ := bare.through("a")
	owner.commit(secret(thing("a"), store.Absent, "lost"), secret(thing("b"), store.Absent, "found"))
	f, st := bare.through("new")
	f.equal(f.rotate(st, crypt.Rotation{AbandonLostKeys: true}), 0)
	f.commit(secret(thing("c"), store.Absent, "fresh"))
	f.wantKeys(st, crypt.Key{ID: 1, Lost: true, Records: 2}, crypt.Key{ID: 2, Current: true, Records: 1})
	_ = f.unreadable(thing("a"), "its key 1 is lost")
	page, err := st.List(f.ctx, store.Query{Range: things()})
	f.ok(err)
	f.equal(page.Damaged, []store.Key{thing("a"), thing("b")})
	w := f.watch(things(), page.Version)
	f.commit(remove(thing("a")))
	f.equal(f.read(w, 1)[0].Old, &store.Record{Key: thing("a")})

	old, err1 := os.ReadFile(f.keyFile("a"))
	fresh, err2 := os.ReadFile(f.keyFile("new"))
	f.ok(errors.Join(err1, err2, os.WriteFile(f.keyFile("new"), append(fresh, old...), 0o600)))
	f.equal(string(f.get(thing("b")).Body), "found")
	f.equal(f.rotate(st, crypt.Rotation{}), 2)
	f.wantKeys(st, crypt.Key{ID: 3, Current: true, Records: 2})
}

func rotatesKeys(bare *fixture) {
	f, st := bare.through("a")
	private := store.Key{Collection: "server:ca", ID: "key"}
	plain := f.commit(put(thing("plain"), store.Absent, "0"), secret(thing("a"), store.Absent, "1"), secret(private, store.Absent, "2"))
	before := f.version()
	old, err := os.ReadFile(f.keyFile("a"))
	f.ok(errors.Join(err, os.WriteFile(f.keyFile("old"), old, 0o600)))

	f.equal(f.rotate(st, crypt.Rotation{}), 2)
	f.wantKeys(st, crypt.Key{ID: 2, Current: true, Records: 2})
	f.expired(before)
	f.equal(f.get(thing("plain")).Version, plain)
	f, _ = bare.through("old")
	f.equal(string(f.get(thing("a")).Body)+string(f.get(private).Body), "12")

	f.rotate(st, crypt.Rotation{RenewKeyFile: true})
	f, _ = bare.through("a")
	f.equal(string(f.get(thing("a")).Body), "1")
	f, _ = bare.through("old")
	f.is(f.unreadable(thing("a"), "is not this store's"), store.ErrLocked)
}

func movesToNewKeyFile(bare *fixture) {
	bare.through("new") // which makes that file, since the store has no keys yet
	f, st := bare.through("a")
	f.commit(secret(thing("a"), store.Absent, "1"))
	old, err1 := os.ReadFile(f.keyFile("a"))
	fresh, err2 := os.ReadFile(f.keyFile("new"))
	f.ok(errors.Join(err1, err2, os.WriteFile(f.keyFile("b"), old, 0o600)))
	other, _ := bare.through("b")
	for _, file := range []string{"a", "b"} {
		f.ok(os.WriteFile(f.keyFile(file), slices.Concat(fresh, old), 0o600))
	}
	f.rotate(st, crypt.Rotation{})
	f.equal(string(other.get(thing("a")).Body), "1")
	other.commit(secret(thing("a"), store.Present, "2"))
	f, _ = bare.through("new")
	f.equal(string(f.get(thing("a")).Body), "2")
}

var errCut = errors.New("the power is cut")

// mortal dies just before or just after one of its writes.
type mortal struct {
	store.Store
	steps atomic.Int64
}

func (m *mortal) step(write func() error) error {
	if m.steps.Add(-1) < 0 {
		return errCut
	}
	if err := write(); err != nil || m.steps.Add(-1) >= 0 {
		return err
	}
	return errCut
}

func (m *mortal) Commit(ctx context.Context, ops []store.Op) (first store.Version, err error) {
	err = m.step(func() error { first, err = m.Store.Commit(ctx, ops); return err })
	return first, err
}

func (m *mortal) Forget(ctx context.Context, upTo store.Version) error {
	return m.step(func() error { return m.Store.Forget(ctx, upTo) })
}

func rotationSurvives(bare *fixture) {
	f, _ := bare.through("a")
	f.commit(secret(thing("a"), store.Absent, "1"), secret(thing("b"), store.Absent, "2"))
	for steps := int64(0); ; steps++ {
		f.commit(secret(thing("gone"), store.Absent, "only in history"))
		snapshot := f.version()
		f.commit(remove(thing("gone")))
		dying := &mortal{Store: bare.store}
		dying.steps.Store(steps)
		_, st := bare.with(dying).through("a")
		_, cut := st.Rotate(f.ctx, crypt.Rotation{RenewKeyFile: true})

		f, st = bare.through("a")
		f.equal(string(f.get(thing("a")).Body)+string(f.get(thing("b")).Body), "12")
		if _, err := bare.store.List(f.ctx, store.Query{Range: things(), At: snapshot}); !errors.Is(err, store.ErrExpired) {
			f.equal(f.ids(store.Query{Range: things(), At: snapshot}), []string{"a", "b", "gone"})
		}
		f.rotate(st, crypt.Rotation{RenewKeyFile: true})
		f.wantKeys(st, crypt.Key{ID: bare.get(thing("a")).KeyID, Current: true, Records: 2})
		if cut == nil {
			f.equal(steps, int64(10)) // a new key, two records, history, and the retirement
			return
		}
		f.is(cut, errCut)
	}
}

func rotationFailsNobody(bare *fixture) {
	f, _ := bare.through("a")
	const records = 8
	for i := range records {
		f.commit(secret(thing(fmt.Sprint(i)), store.Absent, "text"))
	}
	var rotations errgroup.Group
	var running atomic.Int64
	for range 2 {
		_, st := bare.through("a")
		running.Add(1)
		rotations.Go(func() (err error) {
			defer running.Add(-1)
			for i := 0; i < 3 && err == nil; i++ {
				_, err = st.Rotate(f.ctx, crypt.Rotation{})
			}
			return err
		})
	}
	defer func() { f.ok(rotations.Wait()) }()
	writer, _ := bare.through("a")
	for i, last := 0, false; !last; i++ {
		last = running.Load() == 0
		writer.commit(secret(thing(fmt.Sprint(i%records)), store.Present, "text"))
		f.equal(string(f.get(thing(fmt.Sprint((i+1)%records))).Body), "text")
		page, err := f.store.List(f.ctx, store.Query{Range: things()})
		f.ok(err)
		f.equal(len(page.Records), records)
	}
}

func rotationFencesWriters(bare *fixture) {
	stale, _ := bare.through("a")
	stale.commit(secret(thing("a"), store.Absent, "1"))
	f, st := bare.through("a")
	f.rotate(st, crypt.Rotation{})
	stale.commit(secret(thing("b"), store.Absent, "2"))
	f.wantKeys(st, crypt.Key{ID: 2, Current: true, Records: 2})
}
