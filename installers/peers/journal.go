package peers

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
)

// history is how many changes a watch can fall behind.
const history = 256

// journal turns what readers see of the members into numbered changes. It does no
// work while nobody reads.
type journal struct {
	members func(context.Context) []Member

	mu     sync.Mutex
	latest *snapshot
}

// snapshot is read-only.
type snapshot struct {
	// version is that of the last of changes.
	version int64
	members map[string]revision
	changes []revision
}

// revision is a member as one change left it.
type revision struct {
	Member
	change  watch.EventType
	version int64
}

// newJournal starts to count at the time, so that a version from another process is
// not mistaken for one of its own.
func newJournal(members func(context.Context) []Member) *journal {
	return &journal{members: members, latest: &snapshot{version: max(time.Now().UnixMicro(), 1)}}
}

func (j *journal) read(ctx context.Context) *snapshot {
	j.mu.Lock()
	defer j.mu.Unlock()
	before := j.latest
	now := &snapshot{version: before.version, members: map[string]revision{}, changes: slices.Clip(before.changes)}
	for _, m := range j.members(ctx) {
		switch old, known := before.members[m.Name]; {
		case !known:
			now.members[m.Name] = now.record(watch.Added, m)
		case old.Member != m:
			now.members[m.Name] = now.record(watch.Modified, m)
		default:
			now.members[m.Name] = old
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before.members)) {
		if _, stays := now.members[name]; !stays {
			now.record(watch.Deleted, before.members[name].Member)
		}
	}
	j.latest = now
	return now
}

func (s *snapshot) record(change watch.EventType, m Member) revision {
	s.version++
	r := revision{m, change, s.version}
	s.changes = append(s.changes[max(0, len(s.changes)+1-history):], r)
	return r
}

// since returns the changes after a resourceVersion.
func (s *snapshot) since(resourceVersion string) ([]revision, error) {
	seen, err := strconv.ParseInt(resourceVersion, 10, 64)
	switch {
	case err != nil:
		return nil, apierrors.NewBadRequest(fmt.Sprintf("resourceVersion %q is not one that this server gave out", resourceVersion))
	case seen > s.version || seen < s.version-int64(len(s.changes)):
		return nil, apierrors.NewResourceExpired("the changes since resourceVersion " + resourceVersion + " are no longer known; list again")
	}
	return s.changes[len(s.changes)-int(s.version-seen):], nil
}
