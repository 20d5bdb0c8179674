package builds

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// abandoned is when the memory of a build is let go although its end was not seen,
// as happens on a replica that does not run the observers.
const abandoned = time.Hour

// runs is what this process remembers of the builds that are active.
type runs struct {
	mu  sync.Mutex
	all map[types.NamespacedName]*run
	// grown is closed, and replaced, whenever a log grows.
	grown chan struct{}
}

type run struct {
	name types.NamespacedName
	uid  types.UID
	// started and renewed are on the monotonic clock, which no one can set.
	started, renewed time.Time
	// renewal is the stored time that renewed stands for.
	renewal time.Time
	// log is nil unless the executor reports to this process.
	log *buildLog

	// saving keeps the log's copies in order, and guards saved.
	saving sync.Mutex
	saved  int64
}

func newRuns() *runs {
	return &runs{all: map[types.NamespacedName]*run{}, grown: make(chan struct{})}
}

// track returns the run of an active build. It needs the lock.
func (rs *runs) track(b *build) *run {
	name, renewal := types.NamespacedName{Namespace: b.Namespace, Name: b.Name}, b.Status.Executor.RenewTime.Time
	r := rs.all[name]
	if r == nil || r.uid != b.UID {
		maps.DeleteFunc(rs.all, func(_ types.NamespacedName, r *run) bool { return time.Since(r.renewed) > abandoned })
		// Only the wall clock can say what passed before this process saw the build.
		// A stored start lacks its fraction of a second, which must not shorten a deadline.
		r = &run{name: name, uid: b.UID, started: monotonic(b.Status.Started.Add(time.Second)), renewed: monotonic(renewal), renewal: renewal}
		rs.all[name] = r
	}
	if !r.renewal.Equal(renewal) {
		r.renewed, r.renewal = time.Now(), renewal
	}
	return r
}

func monotonic(past time.Time) time.Time {
	return time.Now().Add(-max(time.Since(past), 0))
}

// ages returns the time since an active build's claim, and since its stored renewal.
func (rs *runs) ages(b *build) (age, silence time.Duration) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r := rs.track(b)
	return time.Since(r.started), time.Since(r.renewed)
}

// find returns the run of a build whose log this process keeps, or nil.
func (rs *runs) find(b *build) *run {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if r := rs.all[types.NamespacedName{Namespace: b.Namespace, Name: b.Name}]; r != nil && r.uid == b.UID && r.log != nil {
		return r
	}
	return nil
}

// keep has this process keep an active build's log, starting from stored.
func (rs *runs) keep(b *build, stored buildLog) *run {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r := rs.track(b)
	if r.log == nil {
		r.log, r.saved = &stored, stored.progress()
	}
	return r
}

// kept returns the runs that have a log.
func (rs *runs) kept() []*run {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(rs.all)), func(r *run) bool { return r.log == nil })
}

func (rs *runs) forget(namespace, name string) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	delete(rs.all, types.NamespacedName{Namespace: namespace, Name: name})
}

func (rs *runs) write(r *run, edit func(*buildLog)) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	before := r.log.end()
	if edit(r.log); r.log.end() != before {
		close(rs.grown)
		rs.grown = make(chan struct{})
	}
}

func (rs *runs) read(r *run) buildLog {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return *r.log
}

// growth returns a channel that is closed when any log next grows.
func (rs *runs) growth() <-chan struct{} {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return rs.grown
}
