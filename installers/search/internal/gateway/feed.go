package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/installers/search/internal/site"
)

// A watch tries again for a source that it does without, more and more slowly.
const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 15 * time.Second
)

// feed is a source's watch.
type feed struct {
	site.Source
	reader *reader
	close  func()
	// columns come with a table's first event only.
	columns columns
}

// connect opens a source's watch where the client has left it.
func (m *merger) connect(ctx context.Context, source site.Source) (*feed, error) {
	ctx, silence, cancel := m.untilSilent(ctx)
	version, known := m.options.version[source.Key]
	// The objects that a source starts with come in no order of versions, so a
	// watch that was cut among them could not resume. One object has no order.
	if m.resumes() && !known && m.inner.Name == "" {
		defer cancel()
		return nil, m.checkAbsent(ctx, source)
	}
	resp, err := source.Do(ctx, m.watchCall(source, version)) //nolint:bodyclose // the feed does
	if err != nil {
		cancel()
		if m.resumes() && known && apierrors.IsNotFound(err) {
			return nil, apierrors.NewResourceExpired(fmt.Sprintf("member %q no longer serves %s; list again", source.Name, m.kind.Plural))
		}
		return nil, err
	}
	silence.Stop()
	return &feed{Source: source, reader: newReader(resp.Body), close: func() {
		cancel()
		_ = resp.Body.Close()
	}}, nil
}

// checkAbsent returns why a source that the client has not listed still cannot
// be, or else a 410.
func (m *merger) checkAbsent(ctx context.Context, source site.Source) error {
	resp, err := source.Do(ctx, m.selection(source, m.options, map[string]string{"limit": "1"}))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if _, err := readList(resp.Body, m.form, func(entry) bool { return true }); err != nil {
		return source.Failed(ctx, err)
	}
	return apierrors.NewResourceExpired(fmt.Sprintf("the resourceVersion is from before member %q could be reached; list again", source.Name))
}

func (m *merger) watchCall(source site.Source, version string) site.Call {
	o := m.options
	parameters := map[string]string{
		"watch": "true", "resourceVersion": version, "resourceVersionMatch": string(o.ResourceVersionMatch),
		"allowWatchBookmarks": strconv.FormatBool(o.AllowWatchBookmarks), "timeoutSeconds": m.inner.Query.Get("timeoutSeconds"),
	}
	if o.SendInitialEvents != nil {
		parameters["sendInitialEvents"] = strconv.FormatBool(*o.SendInitialEvents)
	}
	call := m.selection(source, o, parameters)
	call.Accept = m.form.acceptObject()
	return call
}

// await ends the watch once a source that it does without can be had.
func (m *merger) await(ctx context.Context, source site.Source) {
	for pause := firstRetry; ; pause = min(2*pause, lastRetry) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		f, err := m.connect(ctx, source)
		if f != nil {
			f.close()
		}
		if site.AsMemberError(err) == nil && !apierrors.IsNotFound(err) {
			m.deliver(ctx, event{})
			return
		}
	}
}

// pump hands a feed's events to the merger, until either ends.
func (m *merger) pump(ctx context.Context, f *feed) {
	defer f.close()
	for loading := m.marksInitial(); ; {
		e, err := f.next(ctx, m.form)
		if err != nil {
			if errors.Is(err, io.EOF) {
				err = nil
			}
			m.deliver(ctx, event{err: err})
			return
		}
		e.endsInitial = loading && e.marksEnd()
		if !m.deliver(ctx, e) {
			return
		}
		if e.endsInitial { // changes come after everyone's initial events
			loading = false
			select {
			case <-m.loaded:
			case <-ctx.Done():
				return
			}
		}
	}
}

func (m *merger) deliver(ctx context.Context, e event) bool {
	select {
	case m.events <- e:
		return true
	case <-ctx.Done():
		return false
	}
}

// marksEnd reports whether e ends the initial events. A table has no annotations
// to say so, but no other bookmark comes before that one.
func (e event) marksEnd() bool {
	return e.kind == watch.Bookmark && (e.content.table != nil || e.content.object.metadata.child("annotations").text(metav1.InitialEventsAnnotationKey) == "true")
}

// next returns io.EOF if the member has ended the stream in good order.
func (f *feed) next(ctx context.Context, shape form) (event, error) {
	var wire struct {
		Type   watch.EventType `json:"type"`
		Object json.RawMessage `json:"object"`
	}
	if err := next(f.reader, &wire); errors.Is(err, io.EOF) {
		return event{}, io.EOF
	} else if err != nil {
		return event{}, f.Failed(ctx, err)
	}
	switch wire.Type {
	case watch.Added, watch.Modified, watch.Deleted, watch.Bookmark:
	case watch.Error:
		var status metav1.Status
		if err := json.Unmarshal(wire.Object, &status); err != nil {
			return event{}, f.Failed(ctx, err)
		}
		return event{}, f.Verdict(status)
	default:
		return event{}, f.Failed(ctx, errors.New("its reply is not a watch"))
	}
	content, err := parseSingle(wire.Object, shape)
	if err != nil {
		return event{}, f.Failed(ctx, err)
	}
	if content.table != nil && len(content.table.Columns) > 0 {
		f.columns = content.table.Columns
	}
	return event{kind: wire.Type, source: f.Source, content: content, columns: f.columns}, nil
}
