package crypt

import (
	"bytes"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt"
)

// What must hold on every engine is in the store's contract suite.

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func says(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Fatalf("got error %v, want one that says %q", err, text)
		}
	}
}

func open(tb testing.TB, dir string) *Store {
	tb.Helper()
	s := must(Open(tb.Context(), must(bolt.Open(filepath.Join(dir, "store.db"), bolt.Options{})), Options{KeyFile: filepath.Join(dir, "key")}))
	tb.Cleanup(func() { check(tb, s.Close()) })
	return s
}

func thing(id string) store.Key { return store.Key{Collection: "things", ID: id} }

func create(id string, secret bool) []store.Op {
	return []store.Op{{Action: store.Put, Key: thing(id), Value: store.Value{Header: store.Header{Secret: secret}, Body: bytes.Repeat([]byte("x"), 1000)}}}
}

func TestRing_FormatIsFrozen(t *testing.T) {
	rec := &store.Record{Key: thing("a"), Value: store.Value{
		Header: store.Header{KeyID: 3, Schema: "v1", Fingerprint: 7, Splice: 1, Labels: store.Pack(map[string]string{"l": "1"})},
		Body:   must(hex.DecodeString("bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb7f6d665547f77d231f8545575d43974014b1")),
	}}
	key := must(filled(1).open(must(hex.DecodeString("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"+
		"2c1b5c773774f83c6c5d79b3fbef29db326e3c9133f962236603202251e97068ef3a20c7a8cac7748eccd996a4a8c987")), slot(3)))
	if plain := must((&ring{open: map[uint64]*secret{3: (*secret)(key)}}).decrypt(rec)); string(plain.Body) != "{}" {
		t.Errorf("decrypted as %q", plain.Body)
	}
}

func TestStore_SurvivesDamageToOneCopyOfItsKeys(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	s := open(t, dir)
	must(s.Commit(ctx, create("a", true)))
	garble := func(copies ...int) {
		check(t, s.Close())
		path := filepath.Join(dir, "store.db")
		for _, n := range copies {
			name := ownCollection + "\x00" + ringKey(n).ID
			check(t, os.WriteFile(path, bytes.ReplaceAll(must(os.ReadFile(path)), []byte(name+"\x01\x00\x00"), []byte(name+"\x01\x00\x01")), 0o600))
		}
		s = open(t, dir)
	}
	for n := range ringCopies { // the second round shows that the first copy was mended
		garble(n)
		must(s.Get(ctx, thing("a")))
		must(s.Commit(ctx, create(ringKey(n).ID, true)))
	}
	garble(0, 1)
	says(t, s.Check(ctx), "data keys are damaged", "--abandon-lost-keys")
	if _, err := s.Commit(ctx, create("b", true)); !errors.Is(err, store.ErrLocked) {
		t.Errorf("Commit = %v, want ErrLocked", err)
	}
	must(s.Rotate(ctx, Rotation{AbandonLostKeys: true}))
	must(s.Commit(ctx, create("b", true)))
}

func TestStore_WritesNoKeyBeforeTheFirstSecret(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	s := open(t, dir)
	must(s.Commit(ctx, create("plain", false)))
	if keys := must(s.Keys(ctx)); len(keys) != 0 {
		t.Errorf("keys = %v", keys)
	}
	check(t, os.Remove(filepath.Join(dir, "key"))) // it protects nothing yet
	must(s.Commit(ctx, create("a", true)))
	check(t, s.Close())
	must(open(t, dir).Get(ctx, thing("a")))
}

func TestStore_WrapsNothingWithAKeyThatIsOnlyInMemory(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	s := open(t, dir)
	must(s.Commit(ctx, create("a", true)))
	check(t, os.Remove(filepath.Join(dir, "key")))
	_, err := s.Rotate(ctx, Rotation{})
	says(t, err, "is missing; put it back")
	must(s.Rotate(ctx, Rotation{RenewKeyFile: true}))
	check(t, s.Close())
	must(open(t, dir).Get(ctx, thing("a")))
}

func TestStore_DecryptsAnEventOnceForAllWatchers(t *testing.T) {
	ctx, s := t.Context(), open(t, t.TempDir())
	things, start := store.Range{Collection: "things"}, must(s.Version(ctx))
	one, other := must(s.Watch(ctx, things, start)), must(s.Watch(ctx, things, start))
	must(s.Commit(ctx, create("a", true)))
	if must(one.Next(ctx))[0] != must(other.Next(ctx))[0] {
		t.Error("the watchers have an event each")
	}
}

func TestStore_AllocatesNothingMoreForPlainReads(t *testing.T) {
	ctx, s := t.Context(), open(t, t.TempDir())
	must(s.Commit(ctx, create("a", false)))
	allocations := func(from store.Store) float64 {
		return testing.AllocsPerRun(100, func() {
			must(from.Get(ctx, thing("a")))
			must(from.List(ctx, store.Query{Range: store.Range{Collection: "things"}}))
		})
	}
	if got, bare := allocations(s), allocations(s.engine); got > bare {
		t.Errorf("%v allocations, and %v on the bare engine", got, bare)
	}
}

func BenchmarkGet(b *testing.B) {
	s := open(b, b.TempDir())
	must(s.Commit(b.Context(), append(create("plain", false), create("secret", true)...)))
	get := func(from store.Store, id string) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				must(from.Get(b.Context(), thing(id)))
			}
		}
	}
	b.Run("bare", get(s.engine, "plain"))
	b.Run("plain", get(s, "plain"))
	b.Run("secret", get(s, "secret"))
}
