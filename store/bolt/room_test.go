package bolt

import (
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/outrigger-project/outrigger/store"
)

func drop(id string) store.Op {
	return store.Op{Action: store.Delete, Key: thing(id), If: store.Present}
}

// brim creates things in random order until one is refused, and returns their IDs.
func brim(t *testing.T, s *Store, random *rand.Rand, maxSize int) (ids []string) {
	t.Helper()
	for {
		id := nth(random.IntN(1 << 30))
		_, err := s.Commit(t.Context(), []store.Op{put(id, store.Absent, strings.Repeat("x", maxSize/2+random.IntN(maxSize/2)))})
		if errors.Is(err, store.ErrFull) {
			wantError(t, err, "its size limit")
			return ids
		}
		check(t, err)
		ids = append(ids, id)
	}
}

func TestStore_AtItsLimitRefusesOnlyWhatCanWait(t *testing.T) {
	ctx, path, random := t.Context(), newPath(t), rand.New(rand.NewPCG(1, 2))
	s := open(t, path, Options{MaxSize: MinSize})
	ids := brim(t, s, random, 20_000)
	if st := s.Status(); st.Full == "" || st.Size != MinSize || st.Used < MinSize/3 || st.Records != len(ids) {
		t.Errorf("the status is %+v with %d records", st, len(ids))
	}
	check(t, s.Close())

	s = open(t, path, Options{MaxSize: MinSize})
	ids = append(ids, brim(t, s, random, 20_000)...)
	w := must(s.Watch(ctx, things(), s.hub.Version()))
	defer w.Close()
	wantError(t, second(s.Commit(ctx, []store.Op{put(ids[0], store.Absent, "")})), "exists already")
	must(s.Commit(store.WithReserve(ctx), []store.Op{put(ids[0], store.Present, strings.Repeat("y", 20_000))}))
	for _, id := range ids[:len(ids)/2] {
		commit(t, s, drop(id))
	}
	for seen := 0; seen < 1+len(ids)/2; {
		seen += len(must(w.Next(ctx)))
	}
	if full := s.Status().Full; full != "" {
		t.Errorf("after the deletions: %s", full)
	}
	if more := brim(t, s, random, 20_000); len(more) == 0 || must(os.Stat(path)).Size() != MinSize {
		t.Errorf("%d deletions made room for %d records, in a file of %d bytes", len(ids)/2, len(more), must(os.Stat(path)).Size())
	}
}

func TestStore_GivesUpHistoryBeforeItRefusesAWrite(t *testing.T) {
	s := open(t, newPath(t), Options{MaxSize: MinSize})
	commit(t, s, put("a", store.Absent, ""))
	for range 100 {
		commit(t, s, put("a", store.Present, strings.Repeat("x", 50_000)))
	}
	if size := s.Status().Size; size > MinSize {
		t.Errorf("the file has %d bytes", size)
	}
}

func TestStore_UnderALoweredLimitOnlyShrinks(t *testing.T) {
	path := newPath(t)
	s := open(t, path, Options{})
	fill(t, s, 150, 20_000)
	check(t, s.Close())
	s = open(t, path, Options{MaxSize: MinSize})
	for i := range 100 {
		if err := second(s.Commit(t.Context(), []store.Op{put("a", store.Absent, "")})); i < 20 && !errors.Is(err, store.ErrFull) {
			t.Fatalf("after %d deletions, Commit = %v", i, err)
		}
		commit(t, s, drop(nth(i)))
	}
	commit(t, s, put("b", store.Absent, ""))
}

// On a full disk the file could not pass its size, so here it must not need to. Records
// of 100 kB sometimes do in a later round, when the reserve is scattered pages.
func TestStore_KeepsRoomForDeletions(t *testing.T) {
	for _, size := range []int{4000, 20_000} {
		random := rand.New(rand.NewPCG(3, uint64(size)))
		s := open(t, newPath(t), Options{MaxSize: MinSize})
		s.db.NoSync = true
		var ids []string
		for round := range 2 {
			ids = append(ids, brim(t, s, random, size)...)
			random.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
			kept := len(ids) * (1 - round) / 2
			for chunk := range slices.Chunk(ids[kept:], 16) {
				var deleters sync.WaitGroup
				for _, id := range chunk {
					deleters.Go(func() {
						if err := second(s.Commit(t.Context(), []store.Op{drop(id)})); err != nil {
							t.Error(err)
						}
					})
				}
				deleters.Wait()
			}
			ids = ids[:kept]
		}
		if st := s.Status(); st.Size != MinSize || st.Records != 0 {
			t.Errorf("with records of %d bytes, the status is %+v", size, st)
		}
	}
}

func TestStore_GivesUpNothingForARecordThatCannotFit(t *testing.T) {
	s := open(t, newPath(t), Options{MaxSize: 2 * MinSize})
	first := commit(t, s, put("a", store.Absent, strings.Repeat("x", 50_000)))
	commit(t, s, put("a", store.Present, ""))
	before := s.Status().Size
	wantError(t, second(s.Commit(t.Context(), []store.Op{put("b", store.Absent, strings.Repeat("x", 900_000))})), "full for an object this large")
	if st := s.Status(); st.Size != before || st.Full != "" {
		t.Errorf("the status is %+v", st)
	}
	must(s.Watch(t.Context(), things(), first)).Close()
}
