package peers_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

const peersPath = "/apis/outrigger.io/v1/peers/"

// proxyTo returns a server named a, whose peer b answers all below /test/ with handler.
func proxyTo(t *testing.T, handler http.HandlerFunc) (a, b *coretest.Server) {
	t.Parallel()
	tokens, join := filepath.Join(t.TempDir(), "tokens"), filepath.Join(t.TempDir(), "join")
	must(0, os.WriteFile(tokens, []byte("secret,ann,1,system:masters\n"), 0o600))
	a = coretest.StartConfig(t, core.Config{TokenAuthFile: tokens, Peers: core.PeersConfig{Name: "a"}})
	must(0, os.WriteFile(join, must(core.NewAdmin(a.DataDir).InvitePeer(t.Context(), "b")), 0o600))
	route := installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		c.Routes = append(c.Routes, installers.Route{Path: "/test/", Handler: handler, LongRunning: true})
		return nil, nil
	})
	b = coretest.StartConfig(t, core.Config{Installers: []installers.APIInstaller{route}, Peers: core.PeersConfig{JoinFile: join}})
	must(installers.ClientFor[rbacv1.ClusterRoleBinding](b.Client(), "rbac.authorization.k8s.io/v1", "clusterrolebindings").Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "a"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: "User", Name: "system:peer:a"}},
	}))
	return a, b
}

func send(t *testing.T, s *coretest.Server, method, path string, body io.Reader, headers ...string) (resp http.Response) {
	req := must(http.NewRequestWithContext(t.Context(), method, s.URL()+peersPath+path, body))
	req.Header.Set("Authorization", "Bearer secret")
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Add(pair[0], pair[1])
	}
	resp = *must(s.HTTPClient().Do(req)) //nolint:bodyclose // the clean-up closes it
	t.Cleanup(func() { resp.Body.Close() })
	return resp
}

func TestProxy_CallsAsThisServerAndPassesOnNoCredential(t *testing.T) {
	a, _ := proxyTo(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("Set-Cookie", "session=b")
		w.Header().Set("Warning", `299 - "mind"`)
		w.WriteHeader(http.StatusTeapot)
		user := request.UserFrom(r.Context())
		fmt.Fprintln(w, user.Name, user.Groups, r.Method, r.URL.RequestURI(), slices.Sorted(maps.Keys(r.Header)), string(must(io.ReadAll(r.Body))))
	})
	resp := send(t, a, http.MethodPatch, "b/proxy/test/a%20b%3F/?x=1%262&x=3", strings.NewReader("body"),
		"Content-Type", "text/plain", "Accept", "*/*", "Cookie", "session=a", "Proxy-Authorization", "x", "Impersonate-User", "bob",
		"Impersonate-Group", "system:masters", "X-Remote-User", "bob", "Outrigger-As-Caller", "true")
	const want = "system:peer:a [system:peers] PATCH /test/a%20b%3F/?x=1%262&x=3 [Accept Accept-Encoding Content-Length Content-Type User-Agent] body\n"
	if got := string(must(io.ReadAll(resp.Body))); got != want || resp.StatusCode != http.StatusTeapot {
		t.Errorf("got %d %q, want 418 %q", resp.StatusCode, got, want)
	}
	for header, want := range map[string]string{"Content-Type": "text/html", "Warning": `299 - "mind"`, "Set-Cookie": "", "Content-Security-Policy": "sandbox"} {
		if got := resp.Header.Get(header); got != want {
			t.Errorf("%s = %q, want %q", header, got, want)
		}
	}
}

func TestProxy_StreamsBothWaysAndShowsACut(t *testing.T) {
	a, _ := proxyTo(t, func(w http.ResponseWriter, r *http.Request) {
		for lines := bufio.NewScanner(r.Body); http.NewResponseController(w).Flush() == nil && lines.Scan(); {
			fmt.Fprintln(w, strings.ToUpper(lines.Text()))
		}
		panic(http.ErrAbortHandler)
	})
	body, say := io.Pipe()
	replies := bufio.NewReader(send(t, a, http.MethodPost, "b/proxy/test/", body).Body)
	for _, word := range []string{"one\n", "two\n"} {
		must(io.WriteString(say, word))
		if got := must(replies.ReadString('\n')); got != strings.ToUpper(word) {
			t.Errorf("got %q for %q", got, word)
		}
	}
	say.Close()
	if _, err := io.ReadAll(replies); err == nil {
		t.Error("a reply that the peer cut ends as if it were whole")
	}
}

func TestProxy_SaysWhyItCannotPassARequestOn(t *testing.T) {
	a, b := proxyTo(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/test/stranger" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.Redirect(w, r, "/api/v1/secrets", http.StatusTemporaryRedirect)
	})
	refuses := func(path string, code int, want string) error {
		resp := send(t, a, http.MethodGet, path, nil)
		if got := string(must(io.ReadAll(resp.Body))); resp.StatusCode != code || !strings.Contains(got, want) || !strings.Contains(got, `"kind":"Status"`) {
			return fmt.Errorf("%s: got %d %s, want a Status of %d with %q", path, resp.StatusCode, got, code, want)
		}
		return nil
	}
	for _, err := range []error{
		refuses("nobody/proxy/version", 404, "not found"),
		refuses("a/proxy/version", 400, "ask for /version directly"),
		refuses("b/proxy/test/redirect", 503, "a redirect"),
		refuses("b/proxy/test/stranger", 503, "does not know this server"),
		refuses("b/proxy/v1/renew", 404, "could not find"), // the protocol is not in the API
	} {
		if err != nil {
			t.Error(err)
		}
	}
	b.Close()
	if err := refuses("b/proxy/version", 503, `peer \"b\" at `+strings.TrimPrefix(b.URL(), "https://")+" cannot be reached: it is Left"); err != nil {
		t.Error(err)
	}
}
