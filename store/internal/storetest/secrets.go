package storetest

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/outrigger-project/outrigger/internal/crypt"
	"github.com/outrigger-project/outrigger/store"
)

func secretTests() map[string]func(*fixture) {
	return map[string]func(*fixture){
		"ForgetsHistoryAndNothingElse":       forgetsHistory,
		"RefusesASecretThatIsNotEncrypted":   refusesPlainSecret,
		"ReadsSecretsAsTheyWereWritten":      readsSecrets,
		"HoldsNoSecretsTextEvenInHistory":    holdsNoText,
		"BindsASecretToItsPlaceAndHeader":    bindsSecret,
		"EncryptsACollectionThatWasPlain":    encryptsLate,
		"FinishesEncryptingAfterInterrupted": finishesEncrypting,
	}
}

func (f *fixture) keyFile(name string) string { return filepath.Join(f.dir, name+".key") }

// through returns the fixture as a process sees it that has the named key file.
func (f *fixture) through(keyFile string) (*fixture, *crypt.Store) {
	f.Helper()
	st, err := crypt.Open(f.ctx, f.store, crypt.Options{KeyFile: f.keyFile(keyFile)})
	f.ok(err)
	return f.with(st), st
}

func (f *fixture) with(st store.Store) *fixture {
	other := *f
	other.store = st
	return &other
}

func (f *fixture) says(err error, text string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		f.Fatalf("got error %v, want one that says %q", err, text)
	}
}

func (f *fixture) unreadable(k store.Key, why string) error {
	f.Helper()
	_, err := f.store.Get(f.ctx, k)
	if damage, ok := errors.AsType[*store.DamageError](err); !ok || damage.Key != k || errors.Is(err, store.ErrNotFound) {
		f.Fatalf("Get(%s) = %v, want a DamageError that names it", k, err)
	}
	f.says(err, why)
	return err
}

func (f *fixture) expired(at store.Version) {
	f.Helper()
	_, err := f.store.List(f.ctx, store.Query{Range: things(), At: at})
	f.is(err, store.ErrExpired)
}

func secret(k store.Key, condition store.Version, body string) store.Op {
	op := put(k, condition, body)
	op.Value.Secret = true
	return op
}

func forgetsHistory(f *fixture) {
	quiet := store.Key{Collection: "quiet", ID: "a"}
	f.commit(put(quiet, store.Absent, "0"), put(thing("a"), store.Absent, "1"))
	early := f.version()
	f.commit(put(thing("a"), store.Present, "2"))
	upTo := f.version()
	f.commit(put(thing("a"), store.Present, "3"))
	for range 2 {
		f.ok(f.store.Forget(f.ctx, upTo))
		f.reopen(0)
	}
	f.expired(early)
	f.equal(f.ids(store.Query{Range: store.Range{Collection: "quiet"}, At: early}), []string{"a"})
	change := f.read(f.watch(things(), upTo), 1)[0]
	f.equal(string(change.Old.Body)+string(change.New.Body), "23")

	latest := f.version()
	f.ok(f.store.Forget(f.ctx, store.Present))
	f.expired(upTo)
	f.equal(f.version(), latest)
	f.equal(string(f.get(thing("a")).Body), "3")
}

func refusesPlainSecret(f *fixture) {
	_, err := f.store.Commit(f.ctx, []store.Op{secret(thing("a"), store.Absent, "text")})
	f.is(err, store.ErrInvalid)
}

func readsSecrets(bare *fixture) {
	f, _ := bare.through("a")
	start := f.version()
	one, other := f.watch(things(), start), f.watch(things(), start)
	value := fullValue()
	value.Secret = true
	ops := []store.Op{put(thing("a"), store.Absent, "plain"), {Action: store.Put, Key: thing("b"), Value: value}, secret(thing("c"), store.Absent, "")}
	first := f.commit(ops...)
	f.equal(ops[1].Value.Body, fullValue().Body)
	var want []*store.Record
	for i, op := range ops {
		want = append(want, &store.Record{Key: op.Key, Version: first + store.Version(i), Value: op.Value})
	}
	for _, w := range []store.Watcher{one, other} {
		for i, e := range f.read(w, 3) {
			f.equal(e, &store.Event{Key: want[i].Key, Version: want[i].Version, New: want[i]})
		}
	}
	f.equal(f.get(thing("b")), want[1])
	f.equal(f.ids(store.Query{Range: things(), Match: func(_ string, h *store.Header) bool { return h.Labels.Has("app") }}), []string{"b"})
	snapshot := f.version()
	deleted := f.commit(remove(thing("b")))

	bare.reopen(0)
	f, _ = bare.through("a")
	records, err := listAll(f.ctx, f.store, store.Query{Range: things(), At: snapshot})
	f.ok(err)
	f.equal(records, want)
	f.equal(f.read(f.watch(things(), snapshot), 1)[0], &store.Event{Key: thing("b"), Version: deleted, Old: want[1]})
}

func holdsNoText(bare *fixture) {
	f, _ := bare.through("a")
	start := f.version()
	f.commit(secret(thing("a"), store.Absent, "hunter2"))
	f.commit(secret(thing("a"), store.Present, "hunter2"))
	f.commit(remove(thing("a")))
	changes := bare.read(bare.watch(things(), start), 3)
	for _, rec := range []*store.Record{changes[0].New, changes[1].Old, changes[1].New, changes[2].Old} {
		if rec.KeyID != 1 || bytes.Contains(rec.Body, []byte("hunter2")) {
			f.Errorf("the engine holds %+v", rec)
		}
	}
	if bytes.Equal(changes[1].Old.Body, changes[1].New.Body) {
		f.Error("the same text was encrypted the same way twice")
	}
}

func bindsSecret(bare *fixture) {
	f, _ := bare.through("a")
	value := fullValue()
	value.Secret = true
	f.commit(store.Op{Action: store.Put, Key: thing("a"), Value: value})
	stored := bare.get(thing("a")).Value
	for _, tamper := range []func(*store.Op){
		func(op *store.Op) { op.Key.ID, op.If = "b", store.Absent },
		func(op *store.Op) { op.Key.Collection, op.If = "others", store.Absent },
		func(op *store.Op) { op.Value.Schema += "beta1" },
		func(op *store.Op) { op.Value.Fingerprint++ },
		func(op *store.Op) { op.Value.Splice++ },
		func(op *store.Op) { op.Value.Labels = nil },
		func(op *store.Op) { op.Value.Fields = nil },
		func(op *store.Op) { op.Value.Byline = nil },
		func(op *store.Op) { op.Value.Indexes = nil },
		func(op *store.Op) { op.Value.Body = op.Value.Body[:len(op.Value.Body)-1] },
		func(op *store.Op) { op.Value.Body = op.Value.Body[:5] },
	} {
		op := store.Op{Action: store.Put, Key: thing("a"), If: store.Present, Value: stored}
		tamper(&op)
		bare.commit(op)
		_ = f.unreadable(op.Key, "altered, or copied")
	}
	bare.commit(store.Op{Action: store.Put, Key: thing("a"), If: store.Present, Value: stored})
	page, err := f.store.List(f.ctx, store.Query{Range: things()})
	f.ok(err)
	f.equal(page.Damaged, []store.Key{thing("b")})
	f.equal(page.Records[0].Value, value)
}

// noting reports each removal of a note of Keep's. A watch for that could expire,
// since Keep drops history just before.
type noting struct {
	store.Store
	removed chan<- struct{}
}

func (n noting) Commit(ctx context.Context, ops []store.Op) (store.Version, error) {
	first, err := n.Store.Commit(ctx, ops)
	if err == nil && ops[0].Action == store.Delete && ops[0].Key == (store.Key{Collection: "server:encryption", ID: "plain/things"}) {
		select {
		case n.removed <- struct{}{}:
		case <-ctx.Done():
		}
	}
	return first, err
}

// keep runs Keep until the test ends. awaitRemoval returns once it has removed another note.
func (f *fixture) keep() (awaitRemoval func()) {
	removed, done := make(chan struct{}), make(chan struct{})
	_, st := f.with(noting{f.store, removed}).through("a")
	ctx, cancel := context.WithCancel(f.ctx)
	var err error
	go func() {
		defer close(done)
		err = st.Keep(ctx, "things", false) // it ends with the store, or with ctx
	}()
	f.Cleanup(func() { cancel(); <-done })
	return func() {
		f.Helper()
		select {
		case <-removed:
		case <-done:
			f.Fatalf("Keep has ended with %v, and removed no note", err)
		}
	}
}

func encryptsLate(bare *fixture) {
	f, _ := bare.through("a")
	elsewhere := store.Key{Collection: "others", ID: "a"}
	f.commit(put(thing("a"), store.Absent, "early", store.IndexEntry{Index: "owner", Value: "u"}), put(elsewhere, store.Absent, "plain"))
	plain := f.version()
	awaitRemoval := bare.keep()
	awaitRemoval()
	f.expired(plain)

	f.commit(put(thing("b"), store.Absent, "late")) // as by a replica that has not heard
	awaitRemoval()
	f.equal([]uint64{bare.get(thing("a")).KeyID, bare.get(thing("b")).KeyID, bare.get(elsewhere).KeyID}, []uint64{1, 1, 0})
	f.equal(string(f.get(thing("a")).Body)+string(f.get(thing("b")).Body), "earlylate")
	f.equal(f.get(thing("a")).Indexes, []store.IndexEntry{{Index: "owner", Value: "u"}})
}

type neverForgets struct{ store.Store }

func (neverForgets) Forget(context.Context, store.Version) error { return errCut }

func finishesEncrypting(f *fixture) {
	f.commit(put(thing("a"), store.Absent, "early"))
	plain := f.version()
	_, cut := f.with(neverForgets{f.store}).through("a")
	f.is(cut.Keep(f.ctx, "things", false), errCut)
	f.equal(f.get(thing("a")).KeyID, uint64(1))
	awaitRemoval := f.keep()
	awaitRemoval()
	f.expired(plain)
}
