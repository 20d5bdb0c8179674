package builds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// startTimeout is how long a request for a log waits for the build to run.
const startTimeout = 30 * time.Second

func (a *area) serveLog(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	if err := a.sendLog(ctx, w, request.From(ctx)); err != nil {
		request.Fail(w, err)
	}
}

// sendLog returns an error only if it has sent nothing.
func (a *area) sendLog(ctx context.Context, w http.ResponseWriter, info *request.Info) error {
	resource := schema.GroupResource{Group: buildKind().GVR().Group, Resource: "builds/log"}
	if info.Verb != "get" {
		return apierrors.NewMethodNotSupported(resource, info.Verb)
	}
	if info.Rest != "" {
		return apierrors.NewNotFound(resource, info.Name+"/"+info.Rest)
	}
	opts, err := parseLogOptions(info.Query)
	if err != nil {
		return err
	}
	b, err := a.builds(info.Namespace).Get(ctx, info.Name)
	if err == nil && opts.previous {
		b, err = a.previous(ctx, b)
	}
	if err != nil {
		return err
	}
	var changes <-chan *build
	if b.waits() && !opts.noWait || opts.follow && b.Status.Phase == phaseRunning {
		changes = a.follow(ctx, b)
		if b, err = awaitStart(ctx, b, changes); err != nil {
			return err
		}
	}
	if p := b.Status.Phase; p == phaseCancelled || p == phaseError {
		return apierrors.NewBadRequest(fmt.Sprintf("the build %s has no log, since its phase is %s. %s", b.Name, p, b.Status.Message))
	}
	var l buildLog
	grown := a.runs.growth()
	if !b.waits() {
		if l, err = a.logOf(ctx, b); err != nil {
			return err
		}
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	out := &logReply{w: w, stamps: opts.timestamps, room: opts.limitBytes, at: l.start(opts.tailLines, opts.since)}
	for out.send(l) && opts.follow && b.Status.Phase == phaseRunning {
		select {
		case <-grown:
		case b = <-changes:
		}
		if b == nil {
			break
		}
		grown = a.runs.growth()
		if l, err = a.logOf(ctx, b); err != nil {
			panic(http.ErrAbortHandler) // so that the client does not take this for the end
		}
	}
	return nil
}

func (b *build) waits() bool { return b.Status.Phase == phaseNew || b.Status.Phase == phasePending }

// previous returns the build before b, if the caller may read that one's log too.
func (a *area) previous(ctx context.Context, b *build) (*build, error) {
	if b.configName() == "" {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the build %s has no config, so none came before it", b.Name))
	}
	all, err := a.buildsOf(ctx, b.Namespace, b.configName())
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(all, func(other *build) bool { return other.number() == b.number()-1 })
	if i < 0 {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("there is no build before %s", b.Name))
	}
	allowed, err := kit.CallerMay(ctx, a.client, authorizationv1.ResourceAttributes{
		Verb: "get", Group: buildKind().GVR().Group, Resource: "builds", Subresource: "log", Namespace: b.Namespace, Name: all[i].Name,
	})
	if err == nil && !allowed {
		err = apierrors.NewForbidden(buildKind().GVR().GroupResource(), all[i].Name, errors.New("you may not read its log"))
	}
	return all[i], err
}

// follow sends each state of b. It closes the channel when b has gone or ctx ends.
func (a *area) follow(ctx context.Context, b *build) <-chan *build {
	changes := make(chan *build)
	go func() {
		defer close(changes)
		_ = a.builds(b.Namespace).MatchingFields("metadata.name="+b.Name).Watch(ctx, func(change watch.EventType, now *build) error {
			if now.UID != b.UID || change == watch.Deleted {
				return errors.New("the build has gone")
			}
			select {
			case changes <- now:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}()
	return changes
}

// awaitStart returns the first state of b, from changes, that waits no longer.
func awaitStart(ctx context.Context, b *build, changes <-chan *build) (*build, error) {
	for timeout := time.After(startTimeout); ; {
		select {
		case now := <-changes:
			if now == nil {
				return nil, cmp.Or(ctx.Err(), error(apierrors.NewNotFound(buildKind().GVR().GroupResource(), b.Name)))
			}
			if b = now; !b.waits() {
				return b, nil
			}
		case <-timeout:
			return nil, apierrors.NewTimeoutError(fmt.Sprintf("the build %s is still %s after %v; it runs once an executor claims it", b.Name, b.Status.Phase, startTimeout), 0)
		}
	}
}

// logReply sends what a client has not had of a log.
type logReply struct {
	w        http.ResponseWriter
	stamps   bool
	at, room int64
}

// send reports whether the client can take more.
func (r *logReply) send(l buildLog) bool {
	text := l.text(r.at, r.stamps)
	text = text[:min(int64(len(text)), r.room)]
	r.at, r.room = max(r.at, l.end()), r.room-int64(len(text))
	_, err := r.w.Write(text)
	return err == nil && http.NewResponseController(r.w).Flush() == nil && r.room > 0
}
