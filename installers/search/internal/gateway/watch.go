package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers/search/internal/site"
	"github.com/outrigger-project/outrigger/installers/search/internal/token"
)

// maxWatchSeconds keeps a client's timeoutSeconds within what a Duration holds.
const maxWatchSeconds = 365 * 24 * 60 * 60

// merger joins one stream per source. It ends when any of them does, or when
// there could be another: only a new reply can warn of a member that is missing.
// It holds no queue, so a client that does not read holds up its own streams.
type merger struct {
	*exchange
	presenter
	options listOptions
	// position is how far each source has come.
	position token.Version
	events   chan event
	// loading counts the sources that have yet to end their initial events, and
	// loaded is closed when there are none.
	loading int
	loaded  chan struct{}
}

// event is one of a source's. If it has no type, the watch is over, with err or not.
type event struct {
	kind    watch.EventType
	source  site.Source
	content single
	columns columns
	// endsInitial marks the bookmark after the source's initial events.
	endsInitial bool
	err         error
}

func (x *exchange) watch(ctx context.Context) error {
	o, err := x.listOptions()
	if err != nil {
		return err
	}
	if seconds := o.TimeoutSeconds; seconds != nil && *seconds > 0 {
		lifetime := time.Duration(min(*seconds, maxWatchSeconds)) * time.Second
		x.patience = min(x.patience, lifetime/2)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, lifetime)
		defer cancel()
		defer x.unblockAtEnd(ctx)()
	}
	release, err := x.streams.take(x.outer.User.Name, max(len(x.sources), 1))
	if err != nil {
		return err
	}
	defer release()
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	m := &merger{exchange: x, options: o, position: token.Version{}, events: make(chan event), loaded: make(chan struct{})}
	err = m.open(ctx, &running)
	if err != nil && !apierrors.IsResourceExpired(err) { // which Kubernetes sends as an event
		return err
	}
	x.begin(http.StatusOK, jsonType)
	if err == nil {
		rerouted := x.rerouted(ctx)
		running.Go(func() { <-rerouted })
		err = m.merge(ctx, rerouted)
	}
	if err != nil && ctx.Err() == nil {
		_ = m.send(watch.Error, encode(request.StatusOf(err))) // the client may have gone
	}
	return nil
}

// resumes reports whether the client has the objects, and wants only what follows.
func (m *merger) resumes() bool { return m.options.version != nil && !m.sendsInitial() }

func (m *merger) sendsInitial() bool {
	return m.options.SendInitialEvents != nil && *m.options.SendInitialEvents
}

// marksInitial reports whether a bookmark is to end the initial events.
func (m *merger) marksInitial() bool { return m.sendsInitial() && m.options.AllowWatchBookmarks }

// open starts a goroutine for each source, to read it or else to wait for it.
func (m *merger) open(ctx context.Context, running *sync.WaitGroup) error {
	if m.resumes() {
		if err := m.checkStillOffered(m.options.version); err != nil {
			return err
		}
		m.position = maps.Clone(m.options.version)
	}
	feeds := make([]*feed, len(m.sources))
	errs := site.Each(ctx, m.patience, len(feeds), func(_ context.Context, i int) (err error) {
		feeds[i], err = m.connect(ctx, m.sources[i]) // the stream outlives the call
		return err
	})
	for i, f := range feeds {
		if f == nil {
			running.Go(func() { m.await(ctx, m.sources[i]) })
			continue
		}
		if !m.resumes() {
			m.position[f.Key] = ""
		}
		if m.marksInitial() {
			m.loading++
		}
		running.Go(func() { m.pump(ctx, f) })
	}
	_, _, err := m.sortOut(ctx, errs)
	return err
}

func (m *merger) merge(ctx context.Context, rerouted <-chan struct{}) error {
	// One member that never ends its initial events would keep every informer waiting.
	overdue := time.NewTimer(m.RequestTimeout)
	defer overdue.Stop()
	if err := m.endInitial(); err != nil {
		return err
	}
	for {
		if err := m.flush(); err != nil {
			return err
		}
		select {
		case e := <-m.events:
			if e.kind == "" {
				return e.err
			}
			if err := m.relayEvent(e); err != nil {
				return err
			}
		case <-overdue.C:
			if m.loading > 0 {
				return apierrors.NewTimeoutError(fmt.Sprintf("%d members have not sent their objects within %v; list them in pages", m.loading, m.RequestTimeout), 0)
			}
		case <-rerouted:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

func (m *merger) relayEvent(e event) error {
	if version := e.content.version(); version != "" {
		m.position[e.source.Key] = version
	}
	switch {
	case e.endsInitial:
		m.loading--
		return m.endInitial()
	case e.kind == watch.Bookmark && m.loading > 0:
		return nil
	case e.kind == watch.Bookmark:
		return m.bookmark(nil)
	}
	return m.send(e.kind, m.present(e.content, e.columns, e.source.Name, m.position.String()))
}

// endInitial sends the one bookmark that stands for those of all the sources.
func (m *merger) endInitial() error {
	if !m.marksInitial() || m.loading > 0 {
		return nil
	}
	close(m.loaded)
	return m.bookmark(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
}

func (m *merger) bookmark(annotations map[string]string) error {
	typeMeta, version := m.form.objectType(m.kind), m.position.String()
	if m.form.as == asTable {
		return m.send(watch.Bookmark, encode(table{TypeMeta: typeMeta, Metadata: metav1.ListMeta{ResourceVersion: version}, Rows: []row{}}))
	}
	return m.send(watch.Bookmark, encode(metav1.PartialObjectMetadata{
		TypeMeta: typeMeta, ObjectMeta: metav1.ObjectMeta{ResourceVersion: version, Annotations: annotations},
	}))
}

func (m *merger) send(kind watch.EventType, content json.RawMessage) error {
	_, err := fmt.Fprintf(m.exchange, "{\"type\":%q,\"object\":%s}\n", kind, content)
	return err
}
