package history

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// The bounds of a reply, and of the search for it.
const (
	maxVersions     = 50
	maxContent      = 8 << 20
	maxPredecessors = 20
	// maxSearch is how many entries are looked through for predecessors alone.
	maxSearch = 1000
)

// account picks, from the entries of a name, what a reader is shown.
type account struct {
	// uid is the object's. If it is empty, the first entry decides.
	uid types.UID
	// present is the UID of the object that has the name now, if there is one.
	present types.UID

	entries []entry
	earlier []Predecessor
	size    int
	seen    int
}

// add takes the entries of a name, the newest first, and reports whether it wants more.
func (a *account) add(e entry) bool {
	if a.seen++; a.uid == "" {
		a.uid = e.uid
	}
	switch n := len(a.entries); {
	case e.uid != a.uid:
		a.notePredecessor(e)
	case n > 0 && (a.full() || e.Revision >= a.entries[n-1].Revision):
	default:
		a.entries, a.size = append(a.entries, e), a.size+len(e.content)
	}
	return !a.full() || a.seen < maxSearch
}

func (a *account) full() bool { return len(a.entries) == maxVersions || a.size >= maxContent }

func (a *account) notePredecessor(e entry) {
	known := func(p Predecessor) bool { return p.UID == e.uid }
	if e.uid == a.present || len(a.earlier) == maxPredecessors || slices.ContainsFunc(a.earlier, known) {
		return
	}
	p := Predecessor{UID: e.uid}
	if e.last {
		p.Signature = Signature(e.Deleted)
	}
	a.earlier = append(a.earlier, p)
}

func (a *account) deleted() bool { return a.uid != a.present }

func (a *account) versions() (versions []Version) {
	if newest := a.entries[0]; a.deleted() && !newest.last {
		// The deletion was lost, and with it the revision that it ended.
		versions = append(versions, Version{Revision: newest.Revision + 2, Operation: Delete})
	}
	for _, e := range a.entries {
		if e.last {
			versions = append(versions, Version{Revision: e.Revision + 1, Operation: Delete, Signature: Signature(e.Deleted)})
		}
		v := Version{Revision: e.Revision, Operation: Update, Signature: Signature(e.Changed), Object: e.content}
		if e.Revision == 1 {
			v.Operation = Create
		}
		versions = append(versions, v)
	}
	return versions
}
