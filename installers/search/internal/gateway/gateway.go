// Package gateway answers Kubernetes requests for a whole site, by asking its
// members and joining what they say.
package gateway

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/search/internal/site"
	"github.com/outrigger-project/outrigger/internal/apierr"
)

// onlyPrefix, in the proxy's name, narrows the site to the member after it.
const onlyPrefix = "member:"

// Config is what a Gateway works with. Every field is required.
type Config struct {
	Directory *site.Directory
	// Local reaches this server as the caller.
	Local                         *installers.Client
	Log                           *slog.Logger
	RequestTimeout, MemberTimeout time.Duration
}

// Gateway serves search and the proxy.
type Gateway struct {
	Config
	requests, streams *slots
}

// New returns a Gateway.
func New(cfg Config) *Gateway {
	return &Gateway{Config: cfg, requests: newSlots("requests", maxRequests), streams: newSlots("watches", maxStreams)}
}

// Search serves search/cache/PATH.
func (g *Gateway) Search(w http.ResponseWriter, r *http.Request) {
	outer := request.From(r.Context())
	g.serve(w, r, "/"+outer.Subresource+"/"+outer.Rest, (*exchange).search)
}

// Proxy serves proxying/NAME/proxy/PATH.
func (g *Gateway) Proxy(w http.ResponseWriter, r *http.Request) {
	g.serve(w, r, "/"+request.From(r.Context()).Rest, (*exchange).proxy)
}

func (x *exchange) search(ctx context.Context) error {
	in := x.inner
	switch {
	case x.outer.Name != "cache":
		return refusal(http.StatusNotFound, metav1.StatusReasonNotFound, "search has no category %q; use search/cache", x.outer.Name)
	case in.Resource == "" || in.Subresource != "":
		return apierrors.NewBadRequest(fmt.Sprintf("%q is not the path of a collection or an object, such as /api/v1/configmaps", in.Path))
	case in.Verb != "get" && in.Verb != "list":
		return notAllowed("search only reads; to %s, use the proxy", in.Verb)
	case in.Verb == "get" && (in.Query.Get("labelSelector") != "" || in.Query.Get("fieldSelector") != ""):
		return apierrors.NewBadRequest("a name cannot go with a selector; give one or the other")
	}
	var err error
	if x.route, err = x.plan(ctx); err != nil {
		return err
	}
	if x.kind == nil { // so that the reply can be an empty list of it
		if x.kind, err = x.view.LocalKind(ctx, x.resource()); err != nil {
			return err
		}
	}
	if x.kind == nil {
		x.leaveOut(ctx, x.unasked)
		return refusal(http.StatusNotFound, metav1.StatusReasonNotFound, "no ResourceRegistry offers %s in %s", in.Resource, x.resource().GroupVersion())
	}
	if err := x.admit(ctx); err != nil {
		return err
	}
	if in.Verb == "get" {
		return x.listNamed(ctx)
	}
	return x.list(ctx)
}

func (x *exchange) proxy(ctx context.Context) (err error) {
	if x.inner.Group == site.Group && x.inner.Resource == "proxying" {
		return apierrors.NewBadRequest("the path holds the proxy's prefix twice; give it once")
	}
	if x.route, err = x.plan(ctx); err != nil {
		return err
	}
	if x.kind == nil {
		x.leaveOut(ctx, x.unasked)
		return x.serveLocally(ctx)
	}
	if err := x.admit(ctx); err != nil {
		return err
	}
	switch x.inner.Verb {
	case "list":
		return x.list(ctx)
	case "watch":
		return x.watch(ctx)
	case "options":
		return notAllowed("the proxy does not pass OPTIONS on to members")
	}
	return x.forward(ctx)
}

// onlyURL tells how to address one member.
func onlyURL(member string) string {
	return "/apis/" + site.APIVersion + "/proxying/" + onlyPrefix + member + "/proxy"
}

// only returns the name of the member that the request is narrowed to, if it is.
func (x *exchange) only() (name string, narrowed bool) {
	return strings.CutPrefix(x.outer.Name, onlyPrefix)
}

func notAllowed(format string, args ...any) error {
	return refusal(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed, format, args...)
}

func refusal(code int32, reason metav1.StatusReason, format string, args ...any) error {
	return apierr.New(code, reason, fmt.Sprintf(format, args...))
}
