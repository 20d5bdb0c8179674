package bolt

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt/internal/pages"
	"github.com/outrigger-project/outrigger/store/internal/feed"
)

// garble replaces text wherever it lies in the file.
func garble(t *testing.T, path, text, with string) {
	t.Helper()
	overwrite(t, path, 0, bytes.ReplaceAll(must(os.ReadFile(path)), []byte(text), []byte(with)))
}

func TestStore_NamesADamagedRecordAndLetsItGo(t *testing.T) {
	for name, action := range map[string]store.Action{"delete": store.Delete, "replace": store.Put} {
		t.Run(name, func(t *testing.T) {
			ctx, path := t.Context(), newPath(t)
			s := open(t, path, Options{})
			v := commit(t, s, put("b", store.Absent, "victim"), put("a", store.Absent, "a"), put("c", store.Absent, "c"))
			check(t, s.Close())
			garble(t, path, "victim", "vIctim")
			s = open(t, path, Options{})

			wantError(t, second(s.Get(ctx, thing("b"))), "record things/b is damaged")
			wantError(t, second(s.Commit(ctx, []store.Op{put("b", v, "")})), "record things/b is damaged")
			wantError(t, second(s.Commit(ctx, []store.Op{put("b", store.Absent, "")})), "exists already")
			page := must(s.List(ctx, store.Query{Range: things()}))
			if len(page.Records) != 2 || !slices.Equal(page.Damaged, []store.Key{thing("b")}) {
				t.Errorf("List = %+v", page)
			}
			if err := second(must(s.Watch(ctx, things(), v-1)).Next(ctx)); !errors.Is(err, store.ErrExpired) {
				t.Errorf("a watch over its creation got %v, want ErrExpired", err)
			}

			if got := s.Status().DamagedRecords; !slices.Equal(got, []string{"things/b"}) {
				t.Errorf("the status names %q", got)
			}

			live := must(s.Watch(ctx, things(), page.Version))
			commit(t, s, store.Op{Action: action, Key: thing("b"), If: store.Present})
			fromMemory := must(live.Next(ctx))[0]
			fromDisk := must(must(s.Watch(ctx, things(), page.Version)).Next(ctx))[0]
			for _, e := range []*store.Event{fromMemory, fromDisk} {
				if e.Old.Key != thing("b") || e.Old.Body != nil {
					t.Errorf("the event's old record is %+v, want only a key", e.Old)
				}
			}
			if hits := must(s.Scan(ctx, store.IndexQuery{Index: "owner", Limit: 9})); len(hits) != 2 {
				t.Errorf("the index holds %v", hits)
			}
			check(t, s.Close())
			if got := slices.Concat(s.Status().DamagedRecords, open(t, path, Options{}).Status().DamagedRecords); len(got) > 0 {
				t.Errorf("afterwards the status names %q", got)
			}
		})
	}
}

func TestStore_NeverTakesAGarbledKeyForARecordThatIsGone(t *testing.T) {
	for _, garbled := range []string{"thingz\x00c", "things\x00a", "things\x00d"} {
		path := newPath(t)
		s := open(t, path, Options{})
		commit(t, s, put("b", store.Absent, "b"), put("c", store.Absent, "c"), put("e", store.Absent, "e"))
		garble(t, path, "things\x00c", garbled)
		if page, err := s.List(t.Context(), store.Query{Range: things()}); err == nil && len(page.Records) != 2 {
			t.Errorf("with key %q, List = %+v", garbled, page)
		}
		s.doubt() // a key that has left the range is met by no list of it
		<-s.Damaged()
		check(t, s.Close())
		wantError(t, second(Open(path, Options{})), "the store file is damaged")
	}
}

func TestStore_OutgrowsDamagedHistory(t *testing.T) {
	path := newPath(t)
	s := open(t, path, Options{})
	v := commit(t, s, put("a", store.Absent, "a"))
	check(t, s.Close())
	edit(t, path, nil, func(tx *bbolt.Tx) error { return historyBucket.in(tx).Put(encodeVersion(v), []byte("not a change")) })

	s = open(t, path, Options{HistoryChanges: 2})
	for i := range 4 {
		if err := second(s.List(t.Context(), store.Query{Range: things(), At: v - 1})); !errors.Is(err, store.ErrExpired) {
			t.Errorf("List from before the damage = %v, want ErrExpired", err)
		}
		w := must(s.Watch(t.Context(), store.Range{}, s.hub.Version()))
		commit(t, s, store.Op{Action: store.Put, Key: store.Key{Collection: "others", ID: nth(i)}})
		must(w.Next(t.Context()))
		w.Close()
	}
}

// specimen is a closed store with branch pages, overflow, free pages, indexes, history
// and a snapshot that lacks the last change.
type specimen struct {
	files        map[string][]byte
	used         int
	now, earlier map[string]string
	issued       store.Version
}

func newSpecimen(t *testing.T) specimen {
	path := newPath(t)
	s := open(t, path, Options{HistoryChanges: 20, SnapshotInterval: time.Hour})
	fill(t, s, 60, 300)
	commit(t, s, put(nth(7), store.Present, strings.Repeat("long", 3000)))
	s.trySnapshot(t.Context())
	sp := specimen{files: map[string][]byte{}, earlier: must(contents(t, s))}
	commit(t, s, put(nth(8), store.Present, "last"))
	sp.now, sp.issued, sp.used = must(contents(t, s)), s.hub.Version(), int(s.last.Load().meta.Pages)*pageSize
	check(t, s.Close())
	for _, suffix := range []string{"", ledgerSuffix, snapshotSuffix} {
		sp.files[suffix] = must(os.ReadFile(path + suffix))
	}
	sp.files[""] = sp.files[""][:sp.used]
	return sp
}

func (sp specimen) plant(t *testing.T, harm func(file []byte) []byte) (path string) {
	path = newPath(t)
	for suffix, data := range sp.files {
		if suffix == "" {
			data = harm(bytes.Clone(data))
		}
		check(t, os.WriteFile(path+suffix, data, 0o600))
	}
	return path
}

const unreadable = "(damaged)"

// contents returns the bodies by ID, once lists, gets and the index agree on them.
func contents(t *testing.T, s *Store) (map[string]string, error) {
	all := map[string]string{}
	for q, more := (store.Query{Range: things()}), true; more; more = q.After != "" {
		page, err := s.List(t.Context(), q)
		if err != nil {
			return nil, err
		}
		for _, rec := range page.Records {
			if got, err := s.Get(t.Context(), rec.Key); err != nil || !bytes.Equal(got.Body, rec.Body) {
				return nil, fmt.Errorf("a get of %s differs from the list: %w", rec.Key, err)
			}
			all[rec.Key.ID] = string(rec.Body)
		}
		for _, key := range page.Damaged {
			all[key.ID] = unreadable
		}
		q.After = page.Next
	}
	hits, err := s.Scan(t.Context(), store.IndexQuery{Index: "owner", Limit: len(all) + 1})
	if err == nil && (len(hits) != len(all) || slices.ContainsFunc(hits, func(h store.IndexHit) bool { return all[h.Key.ID] == "" || h.Value != "u" })) {
		err = fmt.Errorf("the index has %v", hits)
	}
	return all, err
}

func agree(got, want map[string]string) bool {
	return maps.EqualFunc(got, want, func(g, w string) bool { return g == w || g == unreadable })
}

// harms returns seeded damage of each kind. Most of a page is values, so half of the
// flips go to its header and its table of entries.
func (sp specimen) harms(flips int) map[string]func([]byte) []byte {
	harms, random := map[string]func([]byte) []byte{}, rand.New(rand.NewPCG(8, 8))
	for at := 0; at < sp.used; at += pageSize {
		harms[fmt.Sprint("zeroed page ", at/pageSize)] = func(file []byte) []byte { clear(file[at:][:pageSize]); return file }
		cut := at + random.IntN(2)*random.IntN(pageSize)
		harms[fmt.Sprint("cut at ", cut)] = func(file []byte) []byte { return file[:cut] }
	}
	for i := range flips {
		at, bit := random.IntN(sp.used/pageSize)*pageSize+random.IntN([]int{pageSize, 512, 48, 48}[i%4]), random.IntN(8)
		harms[fmt.Sprintf("bit %d of byte %d", bit, at)] = func(file []byte) []byte { file[at] ^= 1 << bit; return file }
	}
	return harms
}

var flips = flag.Int("flips", 600, "how many bits TestCheck_PassesOnlyFilesThatReadRight flips, one at a time")

func TestCheck_PassesOnlyFilesThatReadRight(t *testing.T) {
	sp, outcomes := newSpecimen(t), map[string]int{}
	path := sp.plant(t, bytes.Clone)
	for name, harm := range sp.harms(*flips) {
		check(t, os.WriteFile(path, harm(bytes.Clone(sp.files[""])), 0o600))
		report, err := Check(t.Context(), path, nil)
		switch {
		case errors.Is(err, ErrDamaged):
			outcomes["bad file"]++
		case err != nil:
			wantError(t, err, "it has format")
		default:
			outcomes[fmt.Sprint("damaged records: ", len(report.Damaged) > 0)]++
			// Opening it would sync, which over so many files takes long.
			s := &Store{path: path, file: must(os.Open(path))}
			v := must(surveyFile(s.file))
			s.db = must(bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true}))
			s.metaPages, s.found = must(os.ReadFile(path)), findings{condemned: t.Context(), records: map[store.Key]bool{}}
			s.hub, s.opts.Log = feed.NewHub(feed.Source{}, v.state.head(), 0), slog.New(slog.DiscardHandler)
			check(t, s.mark(v.meta.TxID, v.state))
			if got, err := contents(t, s); report.Remark == "" && (err != nil || !agree(got, sp.now)) {
				t.Errorf("%s: the file passes, but reads otherwise (%v)", name, err)
			}
			check(t, errors.Join(s.db.Close(), s.file.Close()))
		}
	}
	if len(outcomes) != 3 {
		t.Errorf("outcomes: %v", outcomes)
	}
}

func TestOpen_RecoversFromAnyDamageAndKeepsTheFile(t *testing.T) {
	sp, outcomes := newSpecimen(t), map[string]int{}
	for name, harm := range sp.harms(20) {
		path := sp.plant(t, harm)
		harmed := must(os.ReadFile(path))
		s := open(t, path, Options{Recover: true})
		got, recovery := must(contents(t, s)), s.Status().Recovery
		want, outcome := sp.now, "unharmed"
		switch {
		case strings.Contains(recovery, "restored the snapshot"):
			want, outcome = sp.earlier, "restored"
		case recovery != "":
			outcome = "rebuilt"
		case s.hub.Version() > sp.issued && agree(got, sp.earlier):
			want, outcome = sp.earlier, "fell back"
		}
		if outcomes[outcome]++; !agree(got, want) {
			t.Errorf("%s: %s, but with other contents", name, outcome)
		}
		if recovery != "" {
			if err := second(s.Watch(t.Context(), things(), sp.issued)); !errors.Is(err, store.ErrExpired) {
				t.Errorf("%s: Watch from before = %v, want ErrExpired", name, err)
			}
			if !bytes.Equal(harmed, must(os.ReadFile(path+damagedSuffix))) || !maps.Equal(got, want) {
				t.Errorf("%s: the damaged file is not kept as it was, or damage is left", name)
			}
		}
		commit(t, s, put(nth(0), store.Present, "on"))
		check(t, s.Close())
	}
	if len(outcomes) != 4 {
		t.Errorf("outcomes: %v", outcomes)
	}
}

func TestStore_StopsAtDamageThatItMeetsWhileOpen(t *testing.T) {
	sp := newSpecimen(t)
	for name, harm := range map[string]func(s *Store){
		"a leaf is zeroed": func(s *Store) {
			for at := range sp.used / pageSize {
				if bytes.Contains(sp.files[""][at*pageSize:][:pageSize], []byte("things\x00"+nth(30))) {
					overwrite(t, s.path, int64(at)*pageSize, make([]byte, pageSize))
				}
			}
		},
		"the newest meta page is zeroed": func(s *Store) {
			overwrite(t, s.path, int64(pages.Offset(s.last.Load().meta.TxID)), make([]byte, pageSize))
		},
		"it is cut short": func(s *Store) { check(t, os.Truncate(s.path, max(2*pageSize, int64(os.Getpagesize())))) },
		"it is emptied":   func(s *Store) { check(t, os.Truncate(s.path, 0)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, sp.plant(t, bytes.Clone), Options{})
			harm(s)
			wantError(t, second(contents(t, s)), "the store file is damaged")
			<-s.Damaged()
			for _, err := range []error{s.Err(), second(s.Get(t.Context(), thing(nth(0)))), second(s.Commit(t.Context(), []store.Op{put("a", store.Absent, "")}))} {
				wantError(t, err, s.Status().Damage)
			}
		})
	}
}

func TestOpen_FinishesARecoveryThatWasCutShort(t *testing.T) {
	sp := newSpecimen(t)
	path := sp.plant(t, bytes.Clone)
	check(t, os.Rename(path, path+readySuffix))
	if s := open(t, path, Options{}); !maps.Equal(must(contents(t, s)), sp.now) || s.Status().Recovery == "" {
		t.Errorf("the store has other contents, or says nothing: %+v", s.Status())
	}
}

func TestOpen_NeverLosesTheSnapshotOfAMissingFile(t *testing.T) {
	sp := newSpecimen(t)
	for recover, want := range map[bool]map[string]string{true: sp.earlier, false: {}} {
		path := sp.plant(t, bytes.Clone)
		check(t, os.Remove(path))
		s := open(t, path, Options{Recover: recover})
		if !maps.Equal(must(contents(t, s)), want) || (second(os.Stat(path+snapshotSuffix+orphanSuffix)) == nil) == recover {
			t.Errorf("with Recover %t, the status is %+v", recover, s.Status())
		}
	}
}
