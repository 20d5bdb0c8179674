// Package loopback carries the API calls that installers, plugins and embedders
// make from inside the server. They pass the same filters as any other request,
// with their identity in the context, where no network client can put one.
package loopback

import (
	"context"
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/filters/request"
)

// asCallerHeader is set by installers.Client.AsCaller.
const asCallerHeader = "Outrigger-As-Caller"

// Call describes a request from inside.
type Call struct {
	// Sender made the call, and User is whom it acts as.
	Sender, User *request.User
}

type (
	callKey     struct{}
	lifetimeKey struct{}
)

// From returns the call that ctx belongs to, or nil if it came over the network.
func From(ctx context.Context) *Call {
	call, _ := ctx.Value(callKey{}).(*Call)
	return call
}

// Track is the filter that lets As tell whether a request has ended, even from a
// context that was made to outlive it.
func Track(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), lifetimeKey{}, r.Context())))
	})
}

// As returns api as sender reaches it. A request that asks to may act as the
// user of the request that its context belongs to, while that lasts.
func As(sender *request.User, api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := &Call{Sender: sender, User: sender}
		if r.Header.Get(asCallerHeader) != "" {
			call.User = request.UserFrom(r.Context())
			if lifetime, ok := r.Context().Value(lifetimeKey{}).(context.Context); call.User == nil || ok && lifetime.Err() != nil {
				request.Fail(w, apierrors.NewForbidden(schema.GroupResource{}, "", errNoCaller))
				return
			}
		}
		// The call ends with its sender's context, but must see none of its values.
		ctx, cancel := context.WithCancel(context.WithValue(context.Background(), callKey{}, call))
		defer cancel()
		defer context.AfterFunc(r.Context(), cancel)()
		r = r.WithContext(ctx)
		r.RemoteAddr, r.TLS = "in-process", nil
		api.ServeHTTP(w, r)
	})
}

var errNoCaller = errors.New("there is no caller to act as; pass the context of an authenticated request that is still in progress")
