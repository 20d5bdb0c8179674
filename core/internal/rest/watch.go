package rest

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

const (
	bookmarkInterval = time.Minute
	// lastBookmark is how long before its timeout a watch gets a bookmark to resume from.
	lastBookmark = 2 * time.Second
)

// follower is a watch of a stored resource. It outlives changes to the
// resource's description, such as a plugin's upgrade.
type follower struct {
	*stream
	watcher   store.Watcher
	table     *catalog.Table
	selection *registry.Selection
	// formats names the encoding of each type of event, which watchers share.
	formats map[watch.EventType]string
	// end, once the resource is no longer served, is the last version to send.
	end store.Version
}

func (s stored) watch(ctx context.Context) error {
	opts, selection, err := s.listOptions()
	if err != nil {
		return err
	}
	version, err := parseVersion(opts.ResourceVersion)
	if err != nil {
		return err
	}
	s.serveWatch(ctx, opts, func(ctx context.Context, s *stream) error {
		f := &follower{stream: s}
		f.use(selection)
		if err := f.start(ctx, version); err != nil {
			return err
		}
		defer f.watcher.Close()
		return f.follow(ctx)
	})
	return nil
}

func (f *follower) use(selection *registry.Selection) {
	f.selection, f.formats = selection, map[watch.EventType]string{}
	for _, kind := range [...]watch.EventType{watch.Added, watch.Modified, watch.Deleted} {
		f.formats[kind] = string(kind) + " " + f.form.asVersion + " " + f.form.alias.spelt + " " + selection.Form()
	}
}

// start sends the initial events, if any, and opens the watcher after them.
func (f *follower) start(ctx context.Context, version store.Version) (err error) {
	if f.sendsInitial() {
		if version, err = f.sendInitial(ctx, version); err != nil {
			return err
		}
	}
	for {
		if f.watcher, err = f.Registry.Watch(ctx, f.selection, version); !errors.Is(err, store.ErrFuture) {
			return err
		}
		// As in Kubernetes, a watch from the future is silent until that arrives.
		if err := f.control.Flush(); err != nil {
			return err
		}
		if err := f.Registry.Reach(ctx, version); err != nil && !apierrors.IsTimeout(err) || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
	}
}

func (f *follower) sendInitial(ctx context.Context, atLeast store.Version) (store.Version, error) {
	if err := f.Registry.Reach(ctx, atLeast); err != nil {
		return 0, err
	}
	end, err := f.Registry.List(ctx, f.selection, registry.Cursor{}, 0, func(item registry.Item) error {
		return f.sendItem(watch.Added, item)
	})
	if err != nil {
		return 0, err
	}
	return end.At, f.endInitial(end.At.String())
}

func (f *follower) follow(ctx context.Context) error {
	due := f.nextBookmark(ctx)
	for {
		if err := f.relayUntil(ctx, due); err != nil || ctx.Err() != nil {
			return err
		}
		if f.end != 0 {
			return f.drain(ctx)
		}
		if !time.Now().Before(due) {
			if err := f.bookmark(f.watcher.Position().String(), nil); err != nil {
				return err
			}
			due = f.nextBookmark(ctx)
		}
	}
}

func (f *follower) nextBookmark(ctx context.Context) time.Time {
	now := time.Now()
	timeout, _ := ctx.Deadline()
	last := timeout.Add(-lastBookmark)
	switch {
	case !f.opts.AllowWatchBookmarks || !last.After(now):
		return timeout.Add(time.Second) // never
	case last.Sub(now) > bookmarkInterval:
		return now.Add(bookmarkInterval)
	}
	return last
}

// relayUntil sends changes until the time is due or the catalog changes.
func (f *follower) relayUntil(ctx context.Context, due time.Time) error {
	if err := f.refresh(ctx); err != nil || f.end != 0 {
		return err
	}
	wait, cancel := context.WithDeadline(ctx, due)
	defer cancel()
	defer f.table.OnReplace(cancel)()
	for wait.Err() == nil {
		if err := f.control.Flush(); err != nil {
			return err
		}
		events, err := f.watcher.Next(wait)
		if err != nil && wait.Err() == nil {
			return err
		}
		if err := f.relay(ctx, events); err != nil {
			return err
		}
	}
	return nil
}

// drain sends what happened before the resource went, such as the deletion of
// its objects.
func (f *follower) drain(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lastWrite)
	defer cancel()
	for f.watcher.Position() < f.end && ctx.Err() == nil {
		events, err := f.watcher.Next(ctx)
		if err != nil && ctx.Err() == nil {
			return err
		}
		if err := f.relay(ctx, events); err != nil {
			return err
		}
	}
	return nil
}

// refresh takes up the resource's latest description.
func (f *follower) refresh(ctx context.Context) (err error) {
	table := f.Catalog.Table()
	if table == f.table || f.end != 0 {
		return nil
	}
	f.table = table
	switch v := table.Served(f.ref.Version.GVR()); {
	case v == f.selection.Version:
	case v == nil || v.GVK != f.shape.Kind || v.Resource.Collection != f.ref.Version.Resource.Collection:
		f.end, err = f.Registry.Latest(ctx)
	default:
		var selection *registry.Selection
		if selection, err = registry.Select(v, f.ref.Namespace, f.opts.LabelSelector, f.opts.FieldSelector); err == nil {
			f.use(selection)
		}
	}
	return err
}

func (f *follower) relay(ctx context.Context, events []*store.Event) error {
	if err := f.refresh(ctx); err != nil {
		return err
	}
	for _, e := range events {
		kind, err := f.selection.Observe(ctx, e)
		if err == nil && kind != "" {
			err = f.sendChange(ctx, e, kind)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) sendChange(ctx context.Context, e *store.Event, kind watch.EventType) error {
	appendObject := func(dst []byte) ([]byte, error) {
		item, err := f.selection.EventItem(ctx, e, kind)
		if err != nil {
			return nil, err
		}
		return f.presenter.appendAlone(dst, item)
	}
	if f.form.as == asTable { // its ages and headings differ between watchers
		return f.send(kind, appendObject)
	}
	encoded, err := e.Encoded(f.formats[kind], func() ([]byte, error) { return appendEvent(nil, kind, appendObject) })
	if err == nil {
		_, err = f.w.Write(encoded)
	}
	return err
}
