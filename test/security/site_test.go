package security

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/testlog"
	"github.com/outrigger-project/outrigger/test/internal/harness"
)

const (
	configMaps = "/api/v1/namespaces/default/configmaps"
	secrets    = "/api/v1/namespaces/default/secrets"
	leases     = "/apis/coordination.k8s.io/v1/namespaces/default/leases"
	// canary is in every token and every secret, and must be in no log.
	canary = "c4n4ry"
)

// site is a server whose users are admin, who may do everything, and ann and bob, who
// start with no rights.
type site struct {
	*coretest.Server
	t   *testing.T
	log *testlog.Buffer
}

func start(t *testing.T, cfg core.Config) *site {
	t.Helper()
	log := &testlog.Buffer{}
	cfg.Logger = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	cfg.TokenAuthFile = harness.File(t, "tokens.csv", fmt.Sprintf("%[1]s-admin,admin,1,system:masters\n%[1]s-ann,ann,2\n%[1]s-bob,bob,3\n", canary))
	s := &site{Server: coretest.StartConfig(t, cfg), t: t, log: log}
	// The installers' checks pass a little later than the server's own.
	coretest.Eventually(t, func() error { return s.Client().Call(t.Context(), http.MethodGet, "/readyz", nil, nil) })
	return s
}

func routes(all ...installers.Route) []installers.APIInstaller {
	return []installers.APIInstaller{installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		c.Routes = append(c.Routes, all...)
		return nil, nil
	})}
}

func saying(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

// grant gives a user rules, which are JSON.
func (s *site) grant(user, rules string) {
	s.t.Helper()
	const rbac = "/apis/rbac.authorization.k8s.io/v1/"
	admin := s.as("admin")
	admin.want(201, "POST", rbac+"clusterroles", fmt.Sprintf(`{"metadata":{"name":%q},"rules":[%s]}`, user, rules))
	admin.want(201, "POST", rbac+"clusterrolebindings",
		fmt.Sprintf(`{"metadata":{"name":%[1]q},"roleRef":{"kind":"ClusterRole","name":%[1]q},"subjects":[{"kind":"User","name":%[1]q}]}`, user))
}

// client sends requests as a user, or with no credentials as "".
type client struct {
	*site
	http *http.Client
	user string
}

func (s *site) as(user string) client { return client{s, s.HTTPClient(), user} }

func (s *site) tlsConfig() *tls.Config {
	roots := s.HTTPClient().Transport.(*http.Transport).TLSClientConfig.RootCAs //nolint:forcetypeassert // coretest makes no other
	return &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"}
}

// anew returns the client without any open connection.
func (c client) anew() client {
	transport := &http.Transport{TLSClientConfig: c.tlsConfig(), ForceAttemptHTTP2: true}
	c.t.Cleanup(transport.CloseIdleConnections)
	c.http = &http.Client{Transport: transport}
	return c
}

func (s *site) dial() net.Conn {
	s.t.Helper()
	conn, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", strings.TrimPrefix(s.URL(), "https://"))
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { conn.Close() })
	return conn
}

// request takes headers like "Name: value".
func (c client) request(method, path string, body io.Reader, headers ...string) *http.Request {
	c.t.Helper()
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.URL()+path, body)
	if err != nil {
		c.t.Fatal(err)
	}
	if method == http.MethodPatch {
		r.Header.Set("Content-Type", "application/merge-patch+json")
	}
	if c.user != "" {
		r.Header.Set("Authorization", "Bearer "+canary+"-"+c.user)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	return r
}

// code leaves the reply unread, since it may be a stream.
func (c client) code(method, path string) int {
	c.t.Helper()
	reply, err := c.http.Do(c.request(method, path, nil))
	if err != nil {
		c.t.Fatal(err)
	}
	defer reply.Body.Close()
	return reply.StatusCode
}

func (c client) want(code int, method, path, body string, headers ...string) string {
	c.t.Helper()
	reply, err := c.http.Do(c.request(method, path, strings.NewReader(body), headers...))
	if err != nil {
		c.t.Fatal(err)
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != code {
		c.t.Fatalf("%s %.200s as %q = %d %.500s, %v; want %d", method, path, c.user, reply.StatusCode, text, err, code)
	}
	return string(text)
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return value
}

func named(name string) string { return fmt.Sprintf(`{"metadata":{"name":%q}}`, name) }
