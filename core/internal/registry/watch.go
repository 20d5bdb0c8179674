package registry

import (
	"context"
	"strconv"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/store"
)

// Watch follows the changes after a version that may concern s. Zero means from
// now on. The caller passes each through Selection.Observe.
func (r *Registry) Watch(ctx context.Context, s *Selection, after store.Version) (store.Watcher, error) {
	if after == 0 {
		var err error
		if after, err = r.Latest(ctx); err != nil {
			return nil, err
		}
	}
	watcher, err := r.store.Watch(ctx, s.span(), after)
	if err != nil {
		return nil, StatusOf(err)
	}
	return statusWatcher{watcher}, nil
}

// Latest returns the store's latest version.
func (r *Registry) Latest(ctx context.Context) (store.Version, error) {
	v, err := r.store.Version(ctx)
	return v, StatusOf(err)
}

type statusWatcher struct{ store.Watcher }

func (w statusWatcher) Next(ctx context.Context) ([]*store.Event, error) {
	events, err := w.Watcher.Next(ctx)
	return events, StatusOf(err)
}

// Observe returns what a change means to a watcher of s, or "" if nothing: an
// object that starts or stops matching is added or deleted.
func (s *Selection) Observe(ctx context.Context, e *store.Event) (watch.EventType, error) {
	was, err := s.holds(ctx, e.Old)
	if err != nil {
		return "", err
	}
	switch is, err := s.holds(ctx, e.New); {
	case err != nil:
		return "", err
	case was && is:
		return watch.Modified, nil
	case is:
		return watch.Added, nil
	case was:
		return watch.Deleted, nil
	}
	return "", nil
}

func (s *Selection) holds(ctx context.Context, record *store.Record) (bool, error) {
	if record == nil || record.Body == nil || !s.mayMatch(record.Key.ID, &record.Header) {
		return false, nil
	}
	if s.decides(&record.Header) {
		return true, nil
	}
	obj, err := Decode(ctx, s.Version, record)
	return err == nil && s.Matches(obj), err
}

// EventItem returns the object that an event of that type carries. A deletion
// carries the old content with the new resourceVersion.
func (s *Selection) EventItem(ctx context.Context, e *store.Event, kind watch.EventType) (Item, error) {
	record := e.New
	if kind == watch.Deleted {
		record = &store.Record{Key: e.Key, Version: e.Version, Value: e.Old.Value}
	}
	read, err := items(ctx, s.Version, record)
	if err != nil {
		return Item{}, err
	}
	return read[0], nil
}

// Form names how s reads records: two selections of one form make the same
// items of them.
func (s *Selection) Form() string {
	return s.Version.APIVersion + "#" + strconv.FormatUint(s.layout.fingerprint, 16)
}
