// Package installers is how APIs are added to a server. An APIInstaller fills a
// Container with descriptions and functions. The same installer runs inside the
// server, through core.Config, or in a process of its own, through plugins.Serve.
//
// Kind is the short way to add a resource; Resource is the plain description
// beneath it.
//
// A function that the server calls on a client's behalf finds that client with
// request.UserFrom, and can warn it with request.Warn. An apierrors error
// reaches the client as it is.
package installers

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"

	"github.com/outrigger-project/outrigger/filters/request"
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

// Container collects what an installer adds. The server sets the first three
// fields, the installer appends to the others, and the server reads them once
// InstallAPI has returned.
type Container struct {
	// Client calls the API. A plugin calls as system:plugin:NAME.
	Client *Client
	// Log writes to the server's log.
	Log *slog.Logger
	// Settings holds the settings of a plugin's NAME.yaml, as JSON, or is nil.
	Settings json.RawMessage

	Resources       []Resource
	Routes          []Route
	Admission       []Admission
	Authenticators  []Authenticator
	ReadinessChecks []Check
	Tasks           []Task
	// Cleanups run in reverse order when the installer is taken down, after its
	// tasks have ended. They also run when InstallAPI fails.
	Cleanups []func(context.Context) error
}

// Route serves a path outside /api and /apis. Callers need the path among their
// nonResourceURLs, unless the operator has made it unprotected.
type Route struct {
	// Path is matched exactly. If it ends in a slash, it takes all below it too.
	Path    string
	Handler http.Handler
	// LongRunning lifts the request deadline, for a route that streams.
	LongRunning bool
}

// Authenticator recognizes bearer tokens.
type Authenticator struct {
	// TokenPrefix picks the tokens that Authenticate is shown. It is required.
	TokenPrefix string
	// Authenticate returns the token's owner, or nil for a token that is not valid.
	Authenticate func(ctx context.Context, token string) (*request.User, error)
}

// Check is a condition of readiness.
type Check struct {
	Name string
	// Ready returns nil, or what is missing.
	Ready func(context.Context) error
}

// Task is background work. It starts once the server can answer its calls.
type Task struct {
	Name string
	// Run works until it is done or ctx ends. If it fails, the error is logged
	// and it is run again, with backoff.
	Run func(context.Context) error
}
