package store_test

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/store"
)

func TestPairs_AnswerAsTheirMapDoes(t *testing.T) {
	// Names double as values, and the long ones need a length of two bytes.
	texts := []string{"", "a", "ab", "b", "\x00", "\x01a", "é", strings.Repeat("x", 127), strings.Repeat("x", 128)}
	for seed := range uint64(1000) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := map[string]string{}
		for range random.IntN(8) {
			m[texts[random.IntN(len(texts))]] = texts[random.IntN(len(texts))]
		}
		pairs := store.Pack(m)
		for _, name := range texts {
			want, has := m[name]
			if got, ok := pairs.Lookup(name); got != want || ok != has || pairs.Get(name) != want || pairs.Has(name) != has {
				t.Fatalf("Lookup(%q) in %q = %q, %t", name, m, got, ok)
			}
		}
		if again := store.Pack(maps.Clone(m)); !bytes.Equal(again, pairs) {
			t.Fatalf("%q was packed as %q, and then as %q", m, pairs, again)
		}
	}
}

func TestPairs_KeepTheirStoredFormat(t *testing.T) {
	if got, want := store.Pack(map[string]string{"tier": "", "app": "dns"}), "\x03app\x03dns\x04tier\x00"; string(got) != want {
		t.Errorf("Pack = %q, want %q", got, want)
	}
}

func TestPairs_EndWhereTheyAreMalformed(t *testing.T) {
	for _, tail := range []string{"\x01", "\x01b", "\x01b\x02x", "\x80", "\x01b\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", strings.Repeat("\xff", 11)} {
		if pairs := store.Pairs("\x01a\x011" + tail); pairs.Get("a") != "1" || pairs.Has("b") || pairs.Has("") {
			t.Errorf("%q does not read as a=1 alone", pairs)
		}
	}
}
