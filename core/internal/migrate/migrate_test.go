package migrate

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/outrigger-project/outrigger/internal/etcdtest"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt"
	"github.com/outrigger-project/outrigger/store/etcd"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFile(t *testing.T, records ...store.Op) store.Store {
	t.Helper()
	s, err := bolt.Open(filepath.Join(t.TempDir(), "store.db"), bolt.Options{})
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	for one := range slices.Chunk(records, 1) {
		_, err := s.Commit(t.Context(), one)
		check(t, err)
	}
	return s
}

func record(collection, id string, size, owners int) store.Op {
	op := store.Op{Action: store.Put, Key: store.Key{Collection: collection, ID: id}}
	op.Value.Body, op.Value.Schema, op.Value.Fingerprint, op.Value.Splice = []byte(strings.Repeat("x", size)), "v1", 7, size/2
	op.Value.Labels, op.Value.Fields = store.Pack(map[string]string{"a": id}), store.Pack(map[string]string{"b": id})
	for i := range owners {
		op.Value.Indexes = append(op.Value.Indexes, store.IndexEntry{Index: "owner", Value: fmt.Sprint(i % 100)})
	}
	return op
}

func copyLatest(t *testing.T, target, source store.Store, progress io.Writer) error {
	t.Helper()
	latest, err := source.Version(t.Context())
	check(t, err)
	return Copy(t.Context(), target, source, latest, progress)
}

func TestCopy_KeepsEveryRecordThereAndBack(t *testing.T) {
	all := []store.Op{
		record("a", "largest", store.MaxBytes-100, 0), record("a", "large", store.MaxBytes/3, 0), record("a", "owned", 1, store.MaxOps-1),
		record("a.b", "\xff/é", 1, 1),
	}
	for i := range 100 {
		all = append(all, record("server:things", fmt.Sprint(i), 10, i%3))
	}
	shared, err := etcd.Open(t.Context(), etcd.Config{Servers: etcdtest.Start(t, 1).URLs()})
	check(t, err)
	defer shared.Close()
	var progress strings.Builder
	back := newFile(t)
	check(t, copyLatest(t, shared, newFile(t, all...), &progress))
	check(t, copyLatest(t, back, shared, io.Discard))

	for _, want := range all {
		got, err := back.Get(t.Context(), want.Key)
		check(t, err)
		if !cmp.Equal(got.Header, want.Value.Header) || !slices.Equal(got.Body, want.Value.Body) {
			t.Errorf("%s has changed", want.Key)
		}
	}
	const want = "a: 3 of 3\na.b: 1 of 1\nserver:things: 100 of 100\nCopied and verified 104 records in 3 collections.\n"
	if progress.String() != want {
		t.Errorf("progress is %q, want %q", progress.String(), want)
	}
}

// faulty is a store with something wrong.
type faulty struct {
	store.Store
	committing func(*store.Op)
	listed     func(*store.Page)
	noIndex    bool
}

func (f faulty) Commit(ctx context.Context, ops []store.Op) (store.Version, error) {
	if f.committing != nil {
		f.committing(&ops[0])
	}
	return f.Store.Commit(ctx, ops)
}

func (f faulty) List(ctx context.Context, q store.Query) (store.Page, error) {
	page, err := f.Store.List(ctx, q)
	if f.listed != nil {
		f.listed(&page)
	}
	return page, err
}

func (f faulty) Scan(ctx context.Context, q store.IndexQuery) ([]store.IndexHit, error) {
	if f.noIndex {
		return nil, nil
	}
	return f.Store.Scan(ctx, q)
}

func TestCopy_FailsUnlessTheCopyIsWhole(t *testing.T) {
	var source store.Store
	for name, tc := range map[string]struct {
		source, target faulty
		want           string
	}{
		"a record is lost":  {target: faulty{committing: func(op *store.Op) { op.Action = store.Check }}, want: "1 records differ from the 2"},
		"a body changes":    {target: faulty{committing: func(op *store.Op) { op.Value.Body = []byte("yy") }}, want: "differ"},
		"labels are lost":   {target: faulty{committing: func(op *store.Op) { op.Value.Labels = nil }}, want: "differ"},
		"an index is empty": {target: faulty{noIndex: true}, want: "index owner has 0 entries, not 2"},
		"a record is damaged": {want: "record c/z is damaged; start the server", source: faulty{listed: func(p *store.Page) {
			p.Damaged = []store.Key{{Collection: "c", ID: "z"}}
		}}},
		"a server writes meanwhile": {want: "a server wrote", target: faulty{committing: func(*store.Op) {
			_, err := source.Commit(t.Context(), []store.Op{record("d", "late", 1, 0)})
			check(t, err)
		}}},
	} {
		source = newFile(t, record("c", "a", 2, 1), record("c", "b", 2, 1))
		tc.source.Store, tc.target.Store = source, newFile(t)
		if err := copyLatest(t, tc.target, tc.source, io.Discard); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got error %v, want one that says %q", name, err, tc.want)
		}
	}
}
