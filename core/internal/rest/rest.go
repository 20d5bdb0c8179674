// Package rest speaks Kubernetes' HTTP protocol for every resource in the
// catalog. It reads options and bodies, hands the work to the registry or to a
// virtual resource's storage, and writes the reply in the form that was asked for.
//
// A request is an exchange, and exchange.resolve finds its work: a verb of stored,
// scale or virtual. A reply passes a presenter, which writes JSON, a syntax, which may
// respell that, and an output, which holds or streams it.
package rest

import (
	"context"
	"log/slog"
	"net/http"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/history"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

// Handler serves the requests whose request.Info names a resource.
type Handler struct {
	Catalog  *catalog.Catalog
	Registry *registry.Registry
	History  *history.Keeper
	// Authorize is asked when an update or a patch turns out to be a create, and
	// whether a reader of history may see deleted objects.
	Authorize filters.Authorizer
	// Log is told of the failures that are the server's own.
	Log *slog.Logger

	bodies allowance
	crowds crowds
}

// exchange is one request, with what has been resolved of it.
type exchange struct {
	*Handler
	w    http.ResponseWriter
	r    *http.Request
	info *request.Info
	ref  registry.Ref
	// shape and columns are those of the objects at this path, which for a
	// subresource need not be the resource's.
	shape   registry.Shape
	columns []installers.Column
	form    form
	// reserved is its part of the allowance for large bodies.
	reserved int64
}

// verb is the work of a request. It returns an error only if it has sent nothing.
type verb func(context.Context) error

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{Handler: h, w: w, r: r, info: request.From(r.Context())}
	defer x.unreserve()
	if err := x.serve(r.Context()); err != nil {
		x.fail(r.Context(), err)
	}
}

// Serves reports whether info names a resource that is in the catalog.
func (h *Handler) Serves(info *request.Info) bool { return h.version(info) != nil }

// Streams reports whether info asks for a subresource's raw stream.
func (h *Handler) Streams(info *request.Info) bool {
	if info.Subresource == "" {
		return false
	}
	v := h.version(info)
	if v == nil {
		return false
	}
	sub := v.Subresource(info.Subresource)
	return sub != nil && connects(&sub.Storage, info)
}

func (h *Handler) version(info *request.Info) *catalog.Version {
	return h.Catalog.Table().Served(kschema.GroupVersionResource{Group: info.Group, Version: info.Version, Resource: info.Resource})
}

func (x *exchange) serve(ctx context.Context) error {
	v, info := x.version(x.info), x.info
	if v == nil || !v.Resource.Namespaced && info.Namespace != "" {
		return NotFound()
	}
	x.ref = registry.Ref{Version: v, Namespace: info.Namespace, Name: info.Name, Subresource: info.Subresource}
	x.shape, x.columns = registry.ShapeOf(v), v.Columns
	if v.Deprecation != "" {
		request.Warn(ctx, v.Deprecation)
	}
	if err := x.checkScope(); err != nil {
		return err
	}
	work, err := x.resolve()
	if err != nil {
		return err
	}
	if work == nil {
		return x.notAllowed()
	}
	if !x.Streams(info) {
		if x.form, err = negotiate(x.r, info); err != nil {
			return err
		}
		if info.PathAlias != "" {
			x.form.alias = alias{own: v.APIVersion, spelt: path.Base(info.PathAlias)}
		}
	}
	return work(ctx)
}

// checkScope refuses a verb at a path that is too wide for it.
func (x *exchange) checkScope() error {
	switch verb := x.info.Verb; {
	case verb == "list" || verb == "watch":
	case x.ref.Version.Resource.Namespaced && x.ref.Namespace == "":
		if x.ref.Name != "" {
			return NotFound()
		}
		return x.notAllowed()
	case x.ref.Name == "" && (verb == "update" || verb == "patch"):
		return x.notAllowed()
	}
	return nil
}

// resolve returns the work for the request's verb, or nil if the path lacks it.
func (x *exchange) resolve() (verb, error) {
	v, name := x.ref.Version, x.ref.Subresource
	if sub := v.Subresource(name); sub != nil {
		if connects(&sub.Storage, x.info) {
			connect := func(context.Context) error { return x.connect(sub.Storage.Connect) }
			if sub.SecretPath {
				return connect, nil
			}
			return x.underParent(connect), nil
		}
		if sub.Kind != v.GVK {
			x.columns = nil
		}
		x.shape = registry.Shape{Kind: sub.Kind, Native: sub.Native, Parsed: sub.Parsed}
		if x.info.Rest == "" {
			return x.underParent(virtual{x, &sub.Storage}.verb()), nil
		}
	}
	switch {
	case x.info.Rest != "":
		return nil, NotFound()
	case x.wantsHistory():
		return x.history, nil
	case name == "" && v.Resource.Virtual != nil:
		return virtual{x, v.Resource.Virtual}.verb(), nil
	case name == "":
		return stored{x}.verb(), nil
	case name == "status" && v.Status:
		return x.objectVerb(stored{x}), nil
	case name == "scale" && v.Scale != nil:
		x.shape, x.columns = registry.ScaleShape(), scaleColumns()
		return x.objectVerb(scale{stored{x}}), nil
	}
	return nil, NotFound()
}

// underParent has a virtual subresource's work wait until its stored parent is
// found. Those of the core group, finalize and token, look for themselves, after
// judging the body, as in Kubernetes.
func (x *exchange) underParent(work verb) verb {
	resource := x.ref.Version.Resource
	if work == nil || resource.Virtual != nil || resource.Group == "" {
		return work
	}
	return func(ctx context.Context) error {
		if _, err := x.Registry.Metadata(ctx, x.ref.Key()); apierrors.IsNotFound(err) {
			return apierrors.NewNotFound(resource.GroupResource(), x.ref.Name) // the collection may have another name
		} else if err != nil {
			return err
		}
		return work(ctx)
	}
}

// NotFound is the answer to a path that names nothing.
func NotFound() error {
	return apierrors.NewGenericServerResponse(http.StatusNotFound, "", kschema.GroupResource{}, "", "", 0, false)
}

func (x *exchange) notAllowed() error {
	resource, verb := x.ref.Version.Resource, x.info.Verb
	err := apierrors.NewMethodNotSupported(resource.GroupResource(), verb)
	if s := resource.Virtual; s != nil && s.Create != nil && s.Update == nil && x.ref.Subresource == "" && (verb == "patch" || verb == "update") {
		err.ErrStatus.Message += ", which cannot be changed; send a new one with kubectl create, not kubectl apply"
	}
	return err
}
