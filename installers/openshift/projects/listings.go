package projects

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/filters/request"
)

const (
	// maxRemembered bounds the projects in all listings, to a few megabytes.
	maxRemembered = 16384
	// listingWeight is what a listing counts for beside its projects.
	listingWeight = 8
)

// shown is the projects that a client has been told of, by name.
type shown map[string]revision

type revision struct {
	uid             types.UID
	resourceVersion string
	// doubtful says that the client may not have it.
	doubtful bool
}

func shownOf(projects []project) shown {
	all := shown{}
	for _, p := range projects {
		all[p.Name] = revision{uid: p.UID, resourceVersion: p.ResourceVersion}
	}
	return all
}

// listing names one list, as made for one caller with one set of rights.
type listing [sha256.Size]byte

func listingOf(info *request.Info, resourceVersion string) listing {
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q", *info.User, info.Name, resourceVersion))
}

// listings remembers the latest lists, for the watches that go on from them. So a
// watch misses no access that was lost in between, and names no project that its
// caller has never seen.
type listings struct {
	mu     sync.Mutex
	all    map[listing]shown
	order  []listing
	weight int
}

func (l *listings) remember(key listing, projects []project) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := shownOf(projects)
	if before, ok := l.all[key]; ok {
		// Rights may have changed while one of the two was made, and a watch can follow either.
		for name, r := range before {
			if now[name] != r {
				r.doubtful = true
				now[name] = r
			}
		}
		for name, r := range now {
			if _, ok := before[name]; !ok {
				r.doubtful = true
				now[name] = r
			}
		}
		l.weight -= len(before)
	} else {
		l.order, l.weight = append(l.order, key), l.weight+listingWeight
	}
	if l.all == nil {
		l.all = map[listing]shown{}
	}
	l.all[key], l.weight = now, l.weight+len(now)
	for ; l.weight > maxRemembered && len(l.order) > 1; l.order = l.order[1:] {
		l.weight -= listingWeight + len(l.all[l.order[0]])
		delete(l.all, l.order[0])
	}
}

// recall returns a copy, or nil for a list that is not remembered.
func (l *listings) recall(key listing) shown {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.all[key])
}
