package filters

import (
	"context"
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/forbidden"
	"github.com/outrigger-project/outrigger/internal/standing"
)

// Access is something that a user wants to do: to a resource or, if Resource is
// empty, to a Path.
type Access struct {
	_ [0]func() // not comparable, so that it can gain any field

	User *request.User
	// Verb is as in request.Info, or any other that a role can name, such as impersonate.
	Verb string

	Group       string
	Version     string
	Resource    string
	Subresource string
	// Namespace is the one whose roles apply. It is empty at the cluster scope.
	Namespace string
	Name      string

	Path string
}

// Decision is an Authorizer's answer. The zero value refuses.
type Decision struct {
	Allowed bool
	// Denied marks a refusal that nothing overrules: neither Allowed, nor another
	// authorizer that would be asked next.
	Denied bool
	// Reason is optional, and is shown to the user.
	Reason string
}

// Authorizer decides on an Access. An error refuses it: an apierrors error, such as
// a 503 from a source that is down, reaches the client as it is, and any other as a 403.
type Authorizer func(context.Context, Access) (Decision, error)

// Authorization answers 403, saying who could not do what, unless authorize
// allows the request. It refuses a request that has not been authenticated.
func Authorization(authorize Authorizer) Filter {
	return func(next http.Handler) http.Handler {
		return withUser(func(w http.ResponseWriter, r *http.Request, info *request.Info) {
			err := authorize.throughout(r.Context(), info, Access{
				User: info.User, Verb: info.Verb, Path: info.Path,
				Group: info.Group, Version: info.Version, Resource: info.Resource, Subresource: info.Subresource,
				Namespace: info.AuthorizedIn, Name: info.Name,
			})
			if err != nil {
				request.Fail(w, err)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
}

// throughout is Require, for as long as the request lasts.
func (authorize Authorizer) throughout(ctx context.Context, info *request.Info, a Access) error {
	if !info.LongRunning {
		return authorize.Require(ctx, a)
	}
	kept := a // so that only a stream's goes to the heap
	return standing.Check(ctx, func(ctx context.Context) error { return authorize.Require(ctx, kept) })
}

// Require returns nil if a is allowed, and else the error that Authorization would
// answer with. It is for a handler that does more than its path says. a.User must be set.
func (authorize Authorizer) Require(ctx context.Context, a Access) error {
	decision, err := authorize(ctx, a)
	if err != nil {
		if isStatus(err) {
			return err
		}
		decision = Decision{Reason: err.Error()}
	}
	if decision.Allowed && !decision.Denied {
		return nil
	}
	return forbidden.Action{
		User: a.User.Name, Verb: a.Verb, Path: a.Path,
		Group: a.Group, Resource: a.Resource, Subresource: a.Subresource, Namespace: a.Namespace, Name: a.Name,
	}.Refuse(decision.Reason)
}

// withUser is a handler that needs an authenticated request, and refuses others.
type withUser func(http.ResponseWriter, *http.Request, *request.Info)

func (serve withUser) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	info := request.From(r.Context())
	if info == nil || info.User == nil {
		request.Fail(w, apierrors.NewForbidden(schema.GroupResource{}, "",
			errors.New("the request has no user; the server must run the Authentication filter first")))
		return
	}
	serve(w, r, info)
}
