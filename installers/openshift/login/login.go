// Package login serves the routes at which oc login trades a name and a password for
// a token: OAuth's authorization code flow, with PKCE. Failed attempts are limited.
//
// It needs the identity and oauth areas. Its callers have no token yet, so it belongs
// among a server's unprotected installers.
package login

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/credential"
	"github.com/outrigger-project/outrigger/installers/openshift/login/internal/password"
)

const (
	metadataPath  = "/.well-known/oauth-authorization-server"
	authorizePath = "/oauth/authorize"
	tokenPath     = "/oauth/token"
	landingPath   = "/oauth/token/implicit"
)

// Config says who can log in. With the zero value, nobody can.
type Config struct {
	_ [0]func() // not comparable, so that it can gain any field

	// HTPasswdFile holds names and bcrypt hashes, and is read for each login. A
	// bad line is logged, and keeps out its own user.
	HTPasswdFile string
}

// Validate reports an HTPasswdFile that cannot be read, and names its bad lines. The
// installer starts even so, since the file can be mended while it runs.
func (cfg Config) Validate() error {
	if cfg.HTPasswdFile == "" {
		return nil
	}
	return password.Validate(cfg.HTPasswdFile)
}

// Paths returns the area's routes. A plugin that holds it must be granted them unprotected.
func Paths() []string { return []string{metadataPath, authorizePath, tokenPath, landingPath} }

// New returns the installer of the login routes.
func New(cfg Config) installers.APIInstaller {
	return installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		l := &login{Records: credential.NewRecords(c.Client), api: c.Client, log: c.Log, secretGuesses: password.NewLimiter(10, 6*time.Second)}
		if cfg.HTPasswdFile != "" {
			l.passwords = password.NewChecker(cfg.HTPasswdFile, c.Log)
		}
		c.Routes = append(c.Routes,
			l.route(http.MethodGet, metadataPath, serveMetadata),
			l.route(http.MethodGet, authorizePath, l.authorize),
			l.route(http.MethodPost, tokenPath, l.exchange),
			l.route(http.MethodGet, landingPath, serveLanding))
		c.Tasks = append(c.Tasks, installers.Task{Name: "OAuth client", Run: func(ctx context.Context) error {
			_, err := l.client(ctx, challengingClient)
			return err
		}})
		return []string{"login at " + authorizePath}, nil
	})
}

type login struct {
	credential.Records
	api *installers.Client
	log *slog.Logger
	// passwords is nil if there is no file.
	passwords     *password.Checker
	secretGuesses *password.Limiter
}

func (l *login) route(method, path string, serve func(http.ResponseWriter, *http.Request) error) installers.Route {
	return installers.Route{Path: path, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if r.Method != method {
			w.Header().Set("Allow", method)
			l.fail(w, r, refuse("invalid_request", "use %s", method).withStatus(http.StatusMethodNotAllowed))
		} else if err := serve(w, r); err != nil {
			l.fail(w, r, err)
		}
	})}
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only when the client has gone
}

// origin is the server as this client has reached and verified it.
func origin(r *http.Request) string { return "https://" + r.Host }

func serveMetadata(w http.ResponseWriter, r *http.Request) error {
	writeJSON(w, http.StatusOK, struct {
		Issuer        string   `json:"issuer"`
		Authorization string   `json:"authorization_endpoint"`
		Token         string   `json:"token_endpoint"`
		ResponseTypes []string `json:"response_types_supported"`
		GrantTypes    []string `json:"grant_types_supported"`
		Challenges    []string `json:"code_challenge_methods_supported"`
	}{origin(r), origin(r) + authorizePath, origin(r) + tokenPath, []string{"code"}, []string{"authorization_code"}, []string{"plain", "S256"}})
	return nil
}

// serveLanding is for a page's fetch, which must follow the redirect to learn its URL.
func serveLanding(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, "The outcome of the login is in this page's address.\n") // as in writeJSON
	return nil
}
