// Package installers is how APIs are added to a server. An APIInstaller fills a
// Container with descriptions and functions. The same installer runs inside the
// server, through core.Config, or in a process of its own, through plugins.Serve.
//
// # Where to start
//
//   - [Kind] serves a resource that the server stores, from two Go structs.
//   - [VirtualKind] serves one whose objects the installer supplies itself.
//   - [Resource] is the plain description beneath both, which can say more.
//     [VersionFor], [DecodeAs] and [EditAs] give it Go types.
//   - [APIInstallFunc] adds anything else that a [Container] holds: routes,
//     admission, authenticators and background work.
//   - [ClientFor] reads and writes any resource's objects.
//
// # Functions that the server calls
//
// They may run concurrently. One that runs on a client's behalf finds that client
// with [request.UserFrom], and can warn it with [request.Warn]. An error from the
// package k8s.io/apimachinery/pkg/api/errors, here called apierrors, reaches the
// client as it is.
//
// Structs gain fields over time, so name the fields in their literals.
package installers

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/apierr"
)

// APIInstaller adds APIs to a server.
type APIInstaller interface {
	// InstallAPI returns one line per thing installed, for the start-up log.
	// The server adds the URL of a line that ends in a path. It must not call
	// the API: that is work for a Task.
	InstallAPI(context.Context, *Container) ([]string, error)
}

// APIInstallFunc lets a function be an APIInstaller.
type APIInstallFunc func(context.Context, *Container) ([]string, error)

// InstallAPI calls f.
func (f APIInstallFunc) InstallAPI(ctx context.Context, c *Container) ([]string, error) {
	return f(ctx, c)
}

// Container collects what an installer adds. The server sets Client, ClientUser,
// Log and Settings. The installer appends to the other fields, which the server
// reads once, when InstallAPI has returned.
type Container struct {
	// Client calls the API. A plugin calls as system:plugin:NAME.
	Client *Client
	// ClientUser is the name under which Client calls, by which a hook can tell
	// the installer's own writes.
	ClientUser string
	// Log writes to the server's log.
	Log *slog.Logger
	// Settings holds the settings of a plugin's NAME.yaml, as JSON, or is nil.
	// ReadSettings decodes them.
	Settings json.RawMessage

	Resources       []Resource
	Routes          []Route
	PathAliases     []PathAlias
	Admission       []Admission
	Authenticators  []Authenticator
	ReadinessChecks []Check
	Tasks           []Task
	Observers       []Observer
	// Cleanups run in reverse order when the installer is taken down, after its
	// tasks have ended. They also run when InstallAPI fails.
	Cleanups []func(context.Context) error
}

// Route serves a path outside /api and /apis. Callers need the path among their
// nonResourceURLs, unless the operator has made it unprotected.
type Route struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Path is matched exactly. If it ends in a slash, it takes all below it too.
	Path    string
	Handler http.Handler
	// LongRunning lifts the request deadline, for a route that streams.
	LongRunning bool
}

// PathAlias serves the resources of some API groups under one more path, with no
// group in it. A request there is authorized, limited and audited as one for the
// resource's own path. A cluster-scoped PLURAL that is asked for in a namespace
// means localPLURAL, if its group has one.
type PathAlias struct {
	// Path is like /legacy/v1. Its last segment is the apiVersion that objects
	// have there, in requests and in replies.
	Path string
	// Groups are searched in order for the resource that a request names.
	Groups []schema.GroupVersion
}

// Authenticator recognizes bearer tokens.
type Authenticator struct {
	// TokenPrefix picks the tokens that Authenticate is shown. It is required.
	TokenPrefix string
	// Authenticate returns the token's owner, or nil for a token that is not valid.
	Authenticate func(ctx context.Context, token string) (*request.User, error)
}

// Check is a condition of the server's readiness.
type Check struct {
	// Name is what /readyz calls it.
	Name string
	// Ready returns nil, or what is missing.
	Ready func(context.Context) error
}

// Task is background work. It starts once the server can answer its calls.
type Task struct {
	// Name identifies it in the log.
	Name string
	// Run works until it is done or ctx ends. If it fails, the error is logged
	// and it is run again, with backoff.
	Run func(context.Context) error
}

// Observer follows the objects of any resource that the installer may list and
// watch. The server does the watching, so a plugin can sleep between changes.
type Observer struct {
	// Name identifies it in the log.
	Name     string
	Resource schema.GroupVersionResource
	// Namespace and LabelSelector, if set, pick the objects.
	Namespace, LabelSelector string
	// Changed is called for every object at start-up, and for each that is then
	// created, changed or deleted. It reads the present state for itself: changes
	// may be merged into one call. It never runs twice at once for one object,
	// and gets a minute. If it fails, it is run again, with backoff. To be
	// called at a deadline, it returns ObserveAgain.
	Changed func(ctx context.Context, namespace, name string) error
}

// ObserveAgain returns the error by which Observer.Changed asks to be called for
// the same object after a while, as when a deadline is still to come. It counts
// as a success there, and as a failure from any other function.
func ObserveAgain(after time.Duration) error { return apierr.LaterError(max(after, time.Millisecond)) }
