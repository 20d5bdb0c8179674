package rest

import (
	"context"
	"net/http"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/audit"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/filters"
)

// keeper holds the one object that a request is about. It is a stored object,
// its scale, or a virtual one.
type keeper interface {
	read(context.Context) (registry.Item, error)
	replace(context.Context, *unstructured.Unstructured, registry.Options) (*registry.Result, error)
	update(context.Context, registry.Edit, registry.Options) (*registry.Result, error)
	apply(context.Context, *unstructured.Unstructured, registry.Options) (*registry.Result, error)
}

// writer stores a request's body.
type writer func(context.Context, *unstructured.Unstructured, registry.Options) (*registry.Result, error)

// objectVerb returns the work for the verbs that every keeper has, or nil.
func (x *exchange) objectVerb(k keeper) verb {
	switch x.info.Verb {
	case "get":
		return func(ctx context.Context) error { return x.get(ctx, k) }
	case "update":
		return func(ctx context.Context) error { return x.put(ctx, k.replace) }
	case "patch":
		return func(ctx context.Context) error { return x.patch(ctx, k) }
	}
	return nil
}

func (x *exchange) get(ctx context.Context, k keeper) error {
	item, err := k.read(ctx)
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, item)
}

// put serves a request whose body is a whole object.
func (x *exchange) put(ctx context.Context, write writer) error {
	opts, err := x.writeOptions()
	if err != nil {
		return err
	}
	body, err := x.readBody()
	if err != nil {
		return err
	}
	obj, complaints, err := x.decode(ctx, body, x.shape.Native)
	if err != nil {
		return err
	}
	opts.Complaints = complaints
	x.inward(obj.Object)
	audit.SetName(ctx, obj.GetName())
	return x.replyResult(write(ctx, obj, opts))
}

// authorizeCreate keeps the right to change objects from being one to add them.
func (x *exchange) authorizeCreate(ctx context.Context) error {
	return x.require(ctx, "create", x.info.Name)
}

// require asks for a further right on the request's resource: for one name, or for all.
func (x *exchange) require(ctx context.Context, verb, name string) error {
	info := x.info
	return x.Authorize.Require(ctx, filters.Access{
		User: info.User, Verb: verb, Path: info.Path,
		Group: info.Group, Version: info.Version, Resource: info.Resource, Namespace: info.Namespace, Name: name,
	})
}

func (x *exchange) replyResult(result *registry.Result, err error) error {
	switch {
	case err != nil:
		return err
	case result.Created:
		audit.SetName(x.r.Context(), result.Object.GetName()) // it may have been generated
		return x.reply(http.StatusCreated, result.Item())
	}
	return x.reply(http.StatusOK, result.Item())
}
