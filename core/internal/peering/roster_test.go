package peering

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
)

func newCredential(seed byte) *credential {
	private := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
	return &credential{key: key(private[ed25519.SeedSize:]), private: private}
}

// actor is a member that goes on whatever it has heard, as one that is cut off does.
type actor struct {
	*credential
	roster roster
}

func (a *actor) issueCard(e *entry, port int) {
	e.Card = card{Serial: e.Card.Serial + 1, Address: netip.MustParseAddrPort(fmt.Sprint("192.0.2.1:", port+1))}
	e.Card.Signature = a.sign(e.statement())
}

// hear merges, and checks that nothing is taken back.
func (a *actor) hear(t *testing.T, other *actor) {
	before := a.roster
	a.roster = must(before.merge(other.roster))
	for _, e := range before {
		if now := a.roster.find(e.Key); e.Removed && !now.Removed || e.Card.newerThan(&now.Card) {
			t.Fatalf("a merge took %+v back to %+v", e, now)
		}
	}
}

// randomHistory returns servers that have invited, moved, removed and met at random.
func randomHistory(t *testing.T, random *rand.Rand) []*actor {
	founder := &actor{credential: newCredential(0)}
	founder.roster = roster{{Key: founder.key, Name: "founder"}}
	founder.issueCard(&founder.roster[0], 0)
	actors := []*actor{founder}
	for range 30 {
		switch a, b := actors[random.IntN(len(actors))], actors[random.IntN(len(actors))]; random.IntN(8) {
		case 0, 1:
			joiner := &actor{credential: newCredential(byte(len(actors)))}
			e := entry{Key: joiner.key, Name: fmt.Sprint("n", random.IntN(20)), Sponsor: a.key}
			joiner.issueCard(&e, 0)
			e.Admission = a.sign(e.admission())
			a.roster = must(a.roster.merge(roster{e}))
			joiner.roster, actors = a.roster, append(actors, joiner)
		case 2:
			a.roster = a.roster.edited(a.key, func(e *entry) { a.issueCard(e, random.IntN(100)) })
		case 3:
			if e := a.roster.find(b.key); e != nil && !e.Removed {
				a.roster = a.roster.without(b.key)
			}
		default:
			a.hear(t, b)
		}
	}
	return actors
}

func TestRoster_AgreesInWhateverOrderNewsArrives(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			actors := randomHistory(t, random)
			hub := actors[0]
			for range 3 {
				for _, i := range random.Perm(len(actors)) {
					hub.hear(t, actors[i])
					actors[i].hear(t, hub)
				}
			}
			for _, a := range actors {
				if a.roster.digest() != hub.roster.digest() {
					t.Fatalf("no agreement between\n%+v\n%+v", a.roster, hub.roster)
				}
				own := hub.roster.find(a.key)
				if !own.Removed && hub.roster.first(func(e *entry) bool { return e != own && e.Name == own.Name }) != nil {
					t.Fatalf("the member %s shares its name", own.Name)
				}
			}
		})
	}
}

func TestRoster_AtItsLargestFitsInAMessage(t *testing.T) {
	signature, some := make([]byte, ed25519.SignatureSize), newCredential(1).key
	full := make(roster, maxEntries)
	for i := range full {
		full[i] = entry{
			Key: some, Name: strings.Repeat("n", 63), Sponsor: some, Admission: signature, Removed: true, Kept: []key{some},
			Card: card{
				Serial: 1<<32 - 1, Address: netip.MustParseAddrPort("[2001:1db8:1111:1111:1111:1111:1111:1111]:65535"),
				Version: strings.Repeat("v", 64), Signature: signature,
			},
		}
	}
	if _, err := decode[renewal](bytes.NewReader(must(json.Marshal(renewal{Roster: full})))); err != nil {
		t.Error(err)
	}
	if _, err := decode[renewal](bytes.NewReader(must(json.Marshal(renewal{Roster: append(full, full...)})))); err == nil {
		t.Error("a message of twice that size was read")
	}
}
