package peering

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// maxEntries bounds a roster, so that it fits in one record and in one message.
const maxEntries = 1000

// roster lists all who have ever joined a site, each after its sponsor. It is
// read-only: a change makes another.
//
// Merging only ever adds an entry, takes a newer card, or removes more. So members
// agree once they have heard the same things, in whatever order.
type roster []entry

func (r roster) find(k key) *entry {
	return r.first(func(e *entry) bool { return e.Key == k })
}

// named returns an entry of that name, removed or not.
func (r roster) named(name string) *entry {
	return r.first(func(e *entry) bool { return e.Name == name })
}

func (r roster) first(match func(*entry) bool) *entry {
	for i := range r {
		if match(&r[i]) {
			return &r[i]
		}
	}
	return nil
}

// invitees returns, in order, those whom sponsor has invited.
func (r roster) invitees(sponsor key) []key {
	var keys []key
	for i := range r {
		if r[i].Sponsor == sponsor {
			keys = append(keys, r[i].Key)
		}
	}
	slices.SortFunc(keys, key.compare)
	return keys
}

// edited returns r with a change to the entry of k.
func (r roster) edited(k key, edit func(*entry)) roster {
	r = slices.Clone(r)
	edit(r.find(k))
	return r
}

// without returns r with a member removed. Those whom it has invited so far stay.
func (r roster) without(k key) roster {
	return r.edited(k, func(e *entry) { e.Removed, e.Kept = true, r.invitees(k) })
}

// merge returns r with what another's whole roster adds to it. It fails if any of
// the news lacks the signature that it needs.
func (r roster) merge(other roster) (roster, error) {
	if len(other) > maxEntries {
		return nil, fmt.Errorf("a site has at most %d members", maxEntries)
	}
	r = slices.Clone(r)
	for _, e := range other {
		e.Removed, e.Kept = false, nil
		switch known := r.find(e.Key); {
		case known == nil && len(r) < maxEntries:
			if err := r.checkNew(&e); err != nil {
				return nil, err
			}
			r = append(r, e)
		case known != nil && e.Card.newerThan(&known.Card):
			known.Card = e.Card
			if err := known.checkCard(); err != nil {
				return nil, err
			}
		}
	}
	for _, e := range other {
		if known := r.find(e.Key); known != nil && e.Removed {
			r.remove(known, func(k key) bool { return slices.Contains(e.Kept, k) })
		}
	}
	r.conclude()
	return r, nil
}

func (r roster) checkNew(e *entry) error {
	founds := len(r) == 0 && e.founder() && e.Admission == nil
	if !founds && (r.find(e.Sponsor) == nil || !e.Sponsor.signed(e.admission(), e.Admission)) {
		return fmt.Errorf("no member of this site has invited %.70q", e.Name)
	}
	return e.checkCard()
}

// remove removes e in place. Of its invitees, those stay that every removal keeps.
func (r roster) remove(e *entry, keep func(key) bool) {
	if !e.Removed {
		e.Removed, e.Kept = true, r.invitees(e.Key)
	}
	e.Kept = slices.DeleteFunc(slices.Clone(e.Kept), func(k key) bool { return !keep(k) })
}

// conclude removes, in place, those whom a server invited after its own removal.
// It also removes all who share a name: roles are bound to names, and nothing
// tells which of them the name was meant for.
func (r roster) conclude() {
	holders := map[string]int{}
	for i := range r {
		holders[r[i].Name]++
	}
	for i := range r {
		e := &r[i]
		if sponsor := r.find(e.Sponsor); sponsor != nil && sponsor.Removed && !slices.Contains(sponsor.Kept, e.Key) {
			r.remove(e, func(key) bool { return false })
		} else if holders[e.Name] > 1 {
			r.remove(e, func(key) bool { return true })
		}
	}
}

// digest is the same for rosters that have nothing to tell each other.
func (r roster) digest() string {
	hash := sha256.New()
	for _, e := range slices.SortedFunc(slices.Values(r), func(a, b entry) int { return a.Key.compare(b.Key) }) {
		fmt.Fprintf(hash, "%x %x %t %x\n", e.Key[:], e.Card.Signature, e.Removed, e.Kept)
	}
	return lettering().EncodeToString(hash.Sum(nil)[:15])
}
