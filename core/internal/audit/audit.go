// Package audit records who asked for what, as audit.k8s.io/v1 Events. An event
// holds no body, header, query or error text, since any of those can hold a secret.
package audit

import (
	"context"
	"net/http"
	"slices"
	"time"

	"golang.org/x/time/rate"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/outrigger-project/outrigger/core/internal/loopback"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/outcome"
	"github.com/outrigger-project/outrigger/internal/routine"
)

// A request that needs no right can be sent without end. Recording all of them would
// let anyone wear the flash out, and push what matters off the end of the log.
const (
	unauthorizedBurst    = 200
	unauthorizedInterval = 10 * time.Second
)

// Config describes an Auditor.
type Config struct {
	Log *Log
	// Policy is nil for the default: changes, streams, refusals, impersonation and
	// reads of what is Confidential.
	Policy       *Policy
	Confidential func(*request.Info) bool
	// Self is the user that the server calls itself as. Those calls are not recorded.
	Self string
}

// Auditor is a pair of filters: Observe goes around all others, and Admit follows
// authorization.
type Auditor struct {
	cfg Config
	// strangers and users ration the events of requests that were not authorized.
	strangers, users *rate.Limiter
}

// New returns an Auditor that writes to cfg.Log.
func New(cfg Config) *Auditor {
	ration := func() *rate.Limiter { return rate.NewLimiter(rate.Every(unauthorizedInterval), unauthorizedBurst) }
	return &Auditor{cfg: cfg, strangers: ration(), users: ration()}
}

// entry is what is known of one request.
type entry struct {
	auditor  *Auditor
	r        *http.Request
	info     *request.Info
	received time.Time
	admitted bool
	// name and dryRun come from the handler.
	name   string
	dryRun bool
	// changeSet names the set that the entry is an operation of.
	changeSet string
	// stages are those to record, once decided is set.
	stages  []auditv1.Stage
	decided bool
}

type entryKey struct{}

func entryOf(ctx context.Context) *entry {
	e, _ := ctx.Value(entryKey{}).(*entry)
	return e
}

// SetName gives the event of a create the name that its path lacks.
func SetName(ctx context.Context, name string) {
	if e := entryOf(ctx); e != nil {
		e.name = name
	}
}

// SetDryRun marks a request as one that changes nothing. Its query is no proof of
// that, since a route may ignore it.
func SetDryRun(ctx context.Context) {
	if e := entryOf(ctx); e != nil {
		e.dryRun = true
	}
}

// Observe records the outcome of requests. It must be one of the chain's OuterFilters.
func (a *Auditor) Observe(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := r.Context()
		info, call := request.From(ctx), loopback.From(ctx)
		if routine.Probe(info) || call != nil && call.User == call.Sender && call.Sender.Name == a.cfg.Self {
			next.ServeHTTP(w, r)
			return
		}
		e, reply := &entry{auditor: a, r: r, info: info, received: time.Now()}, w.(outcome.Reply) //nolint:forcetypeassert // an observer's always is
		if info.LongRunning {
			reply.OnStart(func() { a.record(e, auditv1.StageResponseStarted, reply.Status()) })
		}
		stage := auditv1.StagePanic
		defer func() {
			reply.OnStart(nil)
			a.record(e, stage, outcome.Code(ctx, reply, stage != auditv1.StagePanic))
		}()
		next.ServeHTTP(w, r.WithContext(context.WithValue(ctx, entryKey{}, e)))
		stage = auditv1.StageResponseComplete
	})
}

// Admit notes that a request was authorized, before its handler has done anything. One that
// everybody may send is decided on only at its end.
func (a *Auditor) Admit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if e := entryOf(r.Context()); e != nil {
			if e.admitted = true; !needsNoRight(e.info) {
				a.decide(e, 0)
			}
		}
		next.ServeHTTP(w, r)
	})
}

// decide settles what is recorded of a request, as soon as its user is known for good.
func (a *Auditor) decide(e *entry, code int) {
	if e.decided {
		return
	}
	e.decided = true
	switch {
	case e.admitted && routine.Renewal(e.info):
	case a.cfg.Policy != nil:
		e.stages = a.cfg.Policy.stages(e.info)
	default:
		e.stages = a.defaultStages(e, code)
	}
	if len(e.stages) > 0 && !a.affords(e, code) {
		e.stages = nil
		a.cfg.Log.lose(Rationed, 1)
	}
	a.record(e, auditv1.StageRequestReceived, 0)
}

func (a *Auditor) affords(e *entry, code int) bool {
	if user := signedIn(e.info); user == nil || user.Name == request.Anonymous {
		return a.strangers.Allow()
	}
	return e.admitted && (code < http.StatusBadRequest || !needsNoRight(e.info)) || a.users.Allow()
}

func (a *Auditor) record(e *entry, stage auditv1.Stage, code int) {
	a.decide(e, code)
	if slices.Contains(e.stages, stage) {
		a.cfg.Log.add(e.event(stage, code))
	}
}

func (a *Auditor) defaultStages(e *entry, code int) []auditv1.Stage {
	info := e.info
	refused := code == http.StatusUnauthorized || code == http.StatusForbidden
	stream := info.LongRunning && info.Verb != "watch"
	switch {
	case !refused && !stream && !changes(info) && info.Impersonator == nil && !a.cfg.Confidential(info):
		return nil
	case e.admitted:
		return []auditv1.Stage{auditv1.StageResponseStarted, auditv1.StageResponseComplete, auditv1.StagePanic}
	}
	return []auditv1.Stage{auditv1.StageResponseComplete, auditv1.StagePanic}
}

// changes leaves out reviews, which are questions, and new Events, which are a log already.
func changes(info *request.Info) bool {
	switch {
	case info.Verb == "get", info.Verb == "list", info.Verb == "watch", info.Verb == "options":
		return false
	case info.Group == "authentication.k8s.io", info.Group == "authorization.k8s.io":
		return false
	case info.Resource == "events" && (info.Group == "" || info.Group == "events.k8s.io"):
		return info.Verb == "delete" || info.Verb == "deletecollection"
	}
	return true
}

// signedIn returns who sent a request, whomever they act as. It is nil if that is unknown.
func signedIn(info *request.Info) *request.User {
	if info.Impersonator != nil {
		return info.Impersonator
	}
	return info.User
}
