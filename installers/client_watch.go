package installers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// The pause before a watch is opened again grows while no event arrives.
const (
	shortestPause = 10 * time.Millisecond
	longestPause  = 5 * time.Second
)

// Watch calls handle with each object that exists, as watch.Added, and then
// with each change, until ctx ends, handle fails or the server refuses.
//
// It resumes a stream that was cut, and waits while the server is unavailable.
// If it has missed changes, it lists again and reports the difference. An object
// that was deleted in such a gap comes with only its name, namespace and UID.
func (r ResourceClient[T]) Watch(ctx context.Context, handle func(watch.EventType, *T) error) error {
	w := &watcher[T]{client: r, handle: handle, known: map[types.NamespacedName]revision{}}
	for {
		err := w.follow(ctx)
		var failed handlerError
		switch {
		case errors.As(err, &failed):
			return failed.error
		case ctx.Err() != nil:
			return ctx.Err()
		case apierrors.IsResourceExpired(err), apierrors.IsGone(err):
			w.position = ""
		case err != nil && !isTransient(err):
			return err
		}
		w.pause = min(max(2*w.pause, shortestPause), longestPause)
		select {
		case <-time.After(w.pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func isTransient(err error) bool {
	var network *net.OpError
	return apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsTimeout(err) ||
		errors.As(err, &network) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// handlerError keeps an API error of the handler's from being taken for the stream's.
type handlerError struct{ error }

type watcher[T any] struct {
	client ResourceClient[T]
	handle func(watch.EventType, *T) error

	known    map[types.NamespacedName]revision
	kind     string
	position string
	pause    time.Duration
}

// revision tells one state of one object from all others.
type revision struct {
	Name            string    `json:"name"`
	Namespace       string    `json:"namespace"`
	UID             types.UID `json:"uid"`
	ResourceVersion string    `json:"resourceVersion"`
}

func (r revision) key() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Name}
}

func revisionOf(item []byte) (revision, error) {
	var obj struct {
		Metadata revision `json:"metadata"`
	}
	if err := json.Unmarshal(item, &obj); err != nil {
		return revision{}, fmt.Errorf("decode metadata: %w", err)
	}
	return obj.Metadata, nil
}

// follow reads one stream to its end.
func (w *watcher[T]) follow(ctx context.Context) error {
	if w.position == "" {
		if err := w.list(ctx); err != nil {
			return err
		}
	}
	path, err := w.client.query(url.Values{"watch": {"true"}, "allowWatchBookmarks": {"true"}, "resourceVersion": {w.position}})
	if err != nil {
		return err
	}
	stream, err := w.client.client.open(ctx, http.MethodGet, path, "", nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	var event metav1.WatchEvent
	for events := json.NewDecoder(stream); events.Decode(&event) == nil; {
		if err := w.receive(watch.EventType(event.Type), event.Object.Raw); err != nil {
			return err
		}
		w.pause = 0
	}
	return nil
}

func (w *watcher[T]) receive(change watch.EventType, item []byte) error {
	if change == watch.Error {
		refused := &apierrors.StatusError{}
		if err := json.Unmarshal(item, &refused.ErrStatus); err != nil {
			return fmt.Errorf("decode watch error: %w", err)
		}
		return refused
	}
	rev, err := revisionOf(item)
	if err != nil {
		return err
	}
	w.position = rev.ResourceVersion
	switch change {
	case watch.Bookmark:
		return nil
	case watch.Deleted:
		delete(w.known, rev.key())
		return w.report(watch.Deleted, item)
	}
	return w.exists(rev, item)
}

// list reports how the objects differ from what has been reported so far.
func (w *watcher[T]) list(ctx context.Context) error {
	var position string
	present := map[types.NamespacedName]bool{}
	for page, err := range w.client.pages(ctx) {
		if err != nil {
			return err
		}
		position, w.kind = page.Metadata.ResourceVersion, page.itemKind()
		for _, item := range page.Items {
			rev, err := revisionOf(item)
			if err != nil {
				return err
			}
			present[rev.key()] = true
			if err := w.exists(rev, item); err != nil {
				return err
			}
		}
	}
	for key, rev := range w.known {
		if !present[key] {
			if err := w.vanished(rev); err != nil {
				return err
			}
		}
	}
	w.position = position
	return nil
}

func (w *watcher[T]) exists(rev revision, item []byte) error {
	change := watch.Modified
	switch old, known := w.known[rev.key()]; {
	case !known:
		change = watch.Added
	case old.UID != rev.UID:
		if err := w.vanished(old); err != nil {
			return err
		}
		change = watch.Added
	case old == rev && rev.ResourceVersion != "":
		return nil
	}
	w.known[rev.key()] = rev
	return w.report(change, item)
}

func (w *watcher[T]) vanished(rev revision) error {
	delete(w.known, rev.key())
	item, err := json.Marshal(map[string]revision{"metadata": rev})
	if err != nil {
		return err
	}
	return w.report(watch.Deleted, item)
}

func (w *watcher[T]) report(change watch.EventType, item []byte) error {
	obj, err := w.client.decode(item, w.kind)
	if err != nil {
		return err
	}
	if err := w.handle(change, obj); err != nil {
		return handlerError{err}
	}
	return nil
}
