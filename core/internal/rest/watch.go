package rest

import (
	"cmp"
	"context"
	"errors"
	"net/http"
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
	// frameBytes is the most that one HTTP/2 frame is sure to hold.
	frameBytes = 16 << 10
	// A watch that finds this much waiting may be behind, and so does not rest.
	behindBytes, behindEvents = 64 << 10, 32
)

// follower is a watch of a stored resource. It outlives changes to the
// resource's description, such as a plugin's upgrade.
type follower struct {
	*stream
	pacer     pacer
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
		pacer, leave := s.crowds.join(s.ref.Version.Resource.Collection)
		defer leave()
		f := &follower{stream: s, pacer: pacer}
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
	for caughtUp := false; wait.Err() == nil; {
		if err := f.control.Flush(); err != nil {
			return err
		}
		if caughtUp {
			f.pacer.rest(wait)
		}
		events, err := f.watcher.Next(wait)
		if err != nil && wait.Err() == nil {
			return err
		}
		size, err := f.relay(ctx, events)
		if err != nil {
			return err
		}
		caughtUp = size < behindBytes && len(events) < behindEvents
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
		if _, err := f.relay(ctx, events); err != nil {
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

// relay sends the events that concern the watch, in few writes, and returns their size.
func (f *follower) relay(ctx context.Context, events []*store.Event) (size int, err error) {
	if err := f.refresh(ctx); err != nil {
		return 0, err
	}
	out := f.newOutput(http.StatusOK)
	defer out.release()
	write := func(data []byte) error {
		n, err := f.w.Write(data)
		size += n
		return err
	}
	for _, e := range events {
		encoded, err := f.encode(ctx, e)
		if err != nil || len(out.buf)+len(encoded) > frameBytes {
			if err = cmp.Or(write(out.buf), err); err != nil {
				return 0, err
			}
			out.buf = out.buf[:0]
		}
		if len(encoded) <= frameBytes {
			out.buf = append(out.buf, encoded...)
		} else if err := write(encoded); err != nil {
			return 0, err
		}
	}
	err = write(out.buf)
	return size, err
}

// encode returns a change as the watch sends it, or nil if it is none of its concern.
func (f *follower) encode(ctx context.Context, e *store.Event) ([]byte, error) {
	kind, err := f.selection.Observe(ctx, e)
	if err != nil || kind == "" {
		return nil, err
	}
	encode := func() ([]byte, error) {
		return appendEvent(nil, kind, func(dst []byte) ([]byte, error) {
			item, err := f.selection.EventItem(ctx, e, kind)
			if err != nil {
				return nil, err
			}
			return f.presenter.appendAlone(dst, item)
		})
	}
	if f.form.as == asTable { // its ages and headings differ between watchers
		return encode()
	}
	return e.Encoded(f.formats[kind], encode)
}
