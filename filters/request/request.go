// Package request holds what the filter chain has learned of a request: its id,
// who sent it, and what it asks for. Filters, handlers and installers' functions
// all read the same Info from their context.
package request

import (
	"context"
	"net/url"
	"sync"
)

// Info describes a request. The context filter parses it once, so the limiter,
// the authorizer and the handler cannot disagree on what a path means. Filters
// fill it in on the way down; handlers only read it.
type Info struct {
	// ID is made by the server, and returned in the Audit-Id header.
	ID string
	// User is nil until the request has been authenticated.
	User *User
	// Impersonator is who signed in, if they then asked to act as User.
	Impersonator *User
	// Path is the decoded URL path, and Query the strictly parsed query, which
	// is nil if there is none. A credential in the path is masked in Path.
	Path  string
	Query url.Values

	// Verb is get, list, watch, create, update, patch, delete or
	// deletecollection for a resource, and else the method in lower case. HEAD
	// counts as GET, and OPTIONS is always "options".
	Verb string

	// Resource is the plural name. It is empty when the path names no
	// resource, and then so are the fields below.
	Resource    string
	Subresource string
	Group       string
	Version     string
	// Namespace is the one in the path. For /api/v1/namespaces/NAME it is empty.
	Namespace string
	// Name is the one in the path, or the one that a list's or a watch's field
	// selector demands.
	Name string
	// Rest is what follows the subresource in the path, without its first slash.
	Rest string

	// PathAlias is the prefix, such as /legacy/v1, by which the path reached the
	// resource, or is empty if it is the resource's own.
	PathAlias string

	// AuthorizedIn is the namespace whose roles apply: Namespace, unless the
	// namespacing filter found that the object's own name is one.
	AuthorizedIn string
	// LongRunning marks a watch or a stream, which has no deadline.
	LongRunning bool

	mu       sync.Mutex
	warnings []string
}

// User is an authenticated caller. It is shared between requests, so it is
// read-only.
type User struct {
	Name   string
	UID    string
	Groups []string
	// Extra is what else the authenticator knows, such as ExtraScopes.
	Extra map[string][]string
}

// Names with a fixed meaning.
const (
	// Anonymous is the user of a request that has no credentials.
	Anonymous = "system:anonymous"
	// GroupAuthenticated is added to a user who has signed in, and
	// GroupUnauthenticated to Anonymous.
	GroupAuthenticated   = "system:authenticated"
	GroupUnauthenticated = "system:unauthenticated"
	// GroupMasters may do everything, whatever the stored roles say.
	GroupMasters = "system:masters"
)

// ExtraScopes is the key in User.Extra that confines a credential. Its values name
// ClusterRoles, as ROLE or as NAMESPACE/ROLE. A request is then allowed only if one
// of them allows it, in that namespace if it names one, and the user may make it too.
const ExtraScopes = "outrigger.io/scopes"

type infoKey struct{}

// NewContext returns a context that carries info.
func NewContext(ctx context.Context, info *Info) context.Context {
	return context.WithValue(ctx, infoKey{}, info)
}

// From returns the Info of the request that ctx belongs to, or nil.
func From(ctx context.Context) *Info {
	info, _ := ctx.Value(infoKey{}).(*Info)
	return info
}

// UserFrom returns the sender of the request that ctx belongs to, or nil.
func UserFrom(ctx context.Context) *User {
	if info := From(ctx); info != nil {
		return info.User
	}
	return nil
}
