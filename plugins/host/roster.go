package host

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/internal/broadcast"
)

// history is how many changes a watch can fall behind.
const history = 256

// roster holds the objects of the kind Plugin, and their latest changes, in memory.
type roster struct {
	mu sync.Mutex
	// version is that of the last of changes. It starts at the time, so that one
	// from an earlier run of the server is not mistaken for one of this run.
	version int64
	entries map[string]entry
	changes []change
	changed broadcast.Signal
}

type entry struct {
	// object is read-only.
	object *pluginObject
	// edited is the version at which a client's part of the object last changed.
	edited int64
}

type change struct {
	kind   watch.EventType
	object *pluginObject
}

func newRoster() *roster {
	return &roster{version: time.Now().UnixMicro(), entries: map[string]entry{}}
}

// set takes over obj, or removes the object if it is nil.
func (r *roster) set(name string, obj *pluginObject) {
	r.mu.Lock()
	defer r.mu.Unlock()
	old, existed := r.entries[name]
	switch {
	case obj == nil && existed:
		delete(r.entries, name)
		r.append(watch.Deleted, new(*old.object))
	case obj == nil:
	case !existed:
		r.append(watch.Added, obj)
		r.entries[name] = entry{obj, r.version}
	default:
		if obj.ResourceVersion = old.object.ResourceVersion; reflect.DeepEqual(obj, old.object) {
			return
		}
		r.append(watch.Modified, obj)
		if obj.Spec != old.object.Spec || !maps.Equal(obj.Labels, old.object.Labels) || !maps.Equal(obj.Annotations, old.object.Annotations) {
			old.edited = r.version
		}
		r.entries[name] = entry{obj, old.edited}
	}
}

func (r *roster) append(kind watch.EventType, obj *pluginObject) {
	r.version++
	obj.ResourceVersion = strconv.FormatInt(r.version, 10)
	r.changes = append(r.changes[max(0, len(r.changes)+1-history):], change{kind, obj})
	r.changed.Send()
}

func (r *roster) get(name string) (entry, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, ok := r.entries[name]
	return e, ok
}

// list returns the objects by name, and the version at which they were so.
func (r *roster) list() (objs []*pluginObject, version string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(r.entries)) {
		objs = append(objs, r.entries[name].object)
	}
	return objs, strconv.FormatInt(r.version, 10)
}

// follow sends each change after a version, or from now on if that is empty.
func (r *roster) follow(ctx context.Context, version string, send func(change) error) error {
	if version == "" || version == "0" {
		_, version = r.list()
	}
	seen, err := strconv.ParseInt(version, 10, 64)
	if err != nil {
		return apierrors.NewBadRequest("resourceVersion " + strconv.Quote(version) + " is not one that this server gave out")
	}
	for {
		r.mu.Lock()
		latest, changes, changed := r.version, r.changes, r.changed.Next()
		r.mu.Unlock()
		if seen > latest || seen < latest-int64(len(changes)) {
			return apierrors.NewResourceExpired("the changes since resourceVersion " + version + " are no longer known; list again")
		}
		for _, c := range changes[len(changes)-int(latest-seen):] {
			if err := send(c); err != nil {
				return err
			}
		}
		seen = latest
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}
