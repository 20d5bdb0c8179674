package rest

import (
	"context"
	"math/rand/v2"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/core/internal/registry"
)

const (
	// A watch with no timeout of its own lasts between one and two of these, so
	// that clients which started together do not come back together.
	defaultWatchTime = 30 * time.Minute
	maxWatchTime     = 365 * 24 * time.Hour
	// lastWrite is how long an ended watch waits for a client that does not read.
	lastWrite = time.Second
)

// stream is the reply to a watch. It holds no queue: a client that does not read
// blocks its own goroutine, and nothing else.
type stream struct {
	*exchange
	opts      *metav1.ListOptions
	presenter *presenter
	control   *http.ResponseController
}

// serveWatch answers with what follow sends. From here on, an error is an event.
func (x *exchange) serveWatch(ctx context.Context, opts *metav1.ListOptions, follow func(context.Context, *stream) error) {
	lifetime := defaultWatchTime + rand.N(defaultWatchTime) //nolint:gosec // only jitter
	if seconds := opts.TimeoutSeconds; seconds != nil && *seconds > 0 {
		lifetime = time.Duration(min(*seconds, int64(maxWatchTime/time.Second))) * time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, lifetime)
	defer cancel()
	s := &stream{exchange: x, opts: opts, presenter: x.newPresenter(), control: http.NewResponseController(x.w)}
	defer s.unblockAtEnd(ctx)()

	x.w.Header().Set("Content-Type", jsonType)
	x.w.WriteHeader(http.StatusOK)
	if err := follow(ctx, s); err != nil && ctx.Err() == nil && !s.broken() {
		_ = s.send(watch.Error, func(dst []byte) ([]byte, error) { return appendMarshaled(dst, x.statusOf(ctx, err)) })
	}
}

// unblockAtEnd interrupts a write that still waits when ctx ends. The returned
// function must run before the handler returns and its writer becomes invalid.
func (s *stream) unblockAtEnd(ctx context.Context) (stop func()) {
	done := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(done)
		_ = s.control.SetWriteDeadline(time.Now().Add(lastWrite)) // fails only where there is no connection
	})
	return func() {
		if !cancel() {
			<-done
		}
	}
}

// broken reports whether the client has gone.
func (s *stream) broken() bool { return s.control.Flush() != nil }

// sendsInitial reports whether the watch starts with the objects that exist.
func (s *stream) sendsInitial() bool {
	if s.opts.SendInitialEvents != nil {
		return *s.opts.SendInitialEvents
	}
	return s.opts.ResourceVersion == "" || s.opts.ResourceVersion == "0"
}

func (s *stream) send(kind watch.EventType, appendObject func([]byte) ([]byte, error)) (err error) {
	out := s.newOutput(http.StatusOK)
	defer out.release()
	if out.buf, err = appendEvent(out.buf, kind, appendObject); err == nil {
		_, err = s.w.Write(out.buf)
	}
	return err
}

func (s *stream) sendItem(kind watch.EventType, item registry.Item) error {
	return s.send(kind, func(dst []byte) ([]byte, error) { return s.presenter.appendAlone(dst, item) })
}

// endInitial marks the end of the initial events, if the client asked for that.
func (s *stream) endInitial(resourceVersion string) error {
	if s.opts.SendInitialEvents == nil {
		return nil
	}
	return s.bookmark(resourceVersion, map[string]string{metav1.InitialEventsAnnotationKey: "true"})
}

// bookmark tells a client that allows it how far the watch has come.
func (s *stream) bookmark(resourceVersion string, annotations map[string]string) error {
	if !s.opts.AllowWatchBookmarks {
		return nil
	}
	if s.form.as == asTable {
		return s.send(watch.Bookmark, func(dst []byte) ([]byte, error) { return s.presenter.appendTable(dst, resourceVersion) })
	}
	mark := &unstructured.Unstructured{}
	mark.SetGroupVersionKind(s.shape.Kind)
	mark.SetResourceVersion(resourceVersion)
	mark.SetAnnotations(annotations)
	return s.sendItem(watch.Bookmark, registry.ItemOf(mark))
}

func appendEvent(dst []byte, kind watch.EventType, appendObject func([]byte) ([]byte, error)) ([]byte, error) {
	dst = append(append(append(dst, `{"type":"`...), kind...), `","object":`...)
	dst, err := appendObject(dst)
	return append(dst, "}\n"...), err
}
