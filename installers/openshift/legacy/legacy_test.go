package legacy_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
	"github.com/outrigger-project/outrigger/installers/openshift/legacy"
	"github.com/outrigger-project/outrigger/internal/testlog"
)

const modern = "/apis/build.openshift.io/v1"

type BuildConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
}

// kinds stands in for the areas, with what tells paths apart: a scope, a secret and a local form.
func kinds(_ context.Context, c *installers.Container) ([]string, error) {
	configs := kit.Kind[BuildConfig]{Group: "build", Namespaced: true}.Stored(kit.Hooks[BuildConfig]{})
	configs.Subresources = []installers.Subresource{{
		Name: "webhooks", SecretPath: true, Storage: installers.Storage{Connect: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})},
	}}
	echo := installers.Storage{Create: kit.Write(func(_ context.Context, _ installers.Request, in *BuildConfig) (*BuildConfig, error) { return in, nil })}
	return kit.Add(c, configs,
		kit.Kind[BuildConfig]{Group: "authorization", Name: "SubjectAccessReview"}.Virtual(echo),
		kit.Kind[BuildConfig]{Group: "authorization", Name: "LocalSubjectAccessReview", Namespaced: true}.Virtual(echo))
}

type server struct {
	kittest.Server
	t *testing.T
}

// start serves users whose tokens are their names. root may do everything.
func start(t *testing.T, prefixes legacy.Config, cfg core.Config) server {
	t.Helper()
	cfg.TokenAuthFile = filepath.Join(t.TempDir(), "tokens")
	if err := os.WriteFile(cfg.TokenAuthFile, []byte("root,root,1,system:masters\nowner,owner,2\nviewer,viewer,3\nstranger,stranger,4\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg.Installers = []installers.APIInstaller{installers.APIInstallFunc(kinds), legacy.New(prefixes)}
	return server{kittest.StartConfig(t, cfg), t}
}

func (s server) send(user, method, path, body string) (code int, reply, auditID string) {
	s.t.Helper()
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.URL()+path, strings.NewReader(body))
	if err != nil {
		s.t.Error(err)
		return 0, "", ""
	}
	if user != "" {
		req.Header.Set("Authorization", "Bearer "+user)
	}
	if method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	resp, err := s.HTTPClient().Do(req)
	if err != nil {
		s.t.Error(err)
		return 0, "", ""
	}
	defer resp.Body.Close()
	var text []byte
	if !strings.Contains(path, "watch") || resp.StatusCode != http.StatusOK {
		text, _ = io.ReadAll(resp.Body)
	}
	return resp.StatusCode, string(text), resp.Header.Get("Audit-Id")
}

// audited returns each request's last event, by its id, without what tells two requests apart.
func audited(t *testing.T, log []byte) map[string]string {
	events := map[string]string{}
	for line := range bytes.Lines(log) {
		var event map[string]any
		if err := json.Unmarshal(line, &event); err != nil {
			t.Fatal(err)
		}
		events[fmt.Sprint(event["auditID"])] = fmt.Sprint(event["verb"], event["user"], event["objectRef"], event["responseStatus"], event["annotations"])
	}
	return events
}

func TestLegacy_IsAuthorizedAndAuditedAsTheModernPaths(t *testing.T) {
	t.Parallel()
	auditPath := filepath.Join(t.TempDir(), "audit.log")
	var log testlog.Buffer
	s := start(t, legacy.Config{}, core.Config{
		Audit: core.AuditConfig{Path: auditPath}, Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	})
	s.Project(t, "shop", "owner")
	s.Grant(t, "shop", "view", "viewer")
	const configs = "/namespaces/shop/buildconfigs"
	s.send("root", "POST", modern+configs, `{"apiVersion":"build.openshift.io/v1","kind":"BuildConfig","metadata":{"name":"web"}}`)

	codes, twins := map[int]bool{}, map[string]string{}
	for _, user := range []string{"", "root", "owner", "viewer", "stranger"} {
		for _, r := range [][2]string{
			{"GET", "/buildconfigs"}, {"GET", configs}, {"GET", configs + "/web"}, {"GET", configs + "/none"}, {"GET", "/namespaces/default/buildconfigs"},
			{"GET", "/watch" + configs}, {"GET", configs + "?watch=1&fieldSelector=metadata.name=web"},
			{"POST", configs}, {"POST", configs + "/web"}, {"PUT", configs + "/web"}, {"PATCH", configs + "/web"},
			{"DELETE", configs + "/none"}, {"DELETE", configs + "?labelSelector=none"},
			{"POST", configs + "/web/webhooks/swordfish/generic"}, {"POST", configs + "/web/webhooks/swordfish/generic?a=%zz"},
			{"POST", configs + "//web/webhooks/swordfish/generic"},
		} {
			want, _, first := s.send(user, r[0], modern+r[1], "{}")
			codes[want] = true
			for _, prefix := range []string{"/oapi/v1", "/osapi/v1beta3"} {
				code, reply, id := s.send(user, r[0], prefix+r[1], "{}")
				if twins[id] = first; code != want {
					t.Errorf("%q: %s %s = %d %s, but the modern path gives %d", user, r[0], prefix+r[1], code, reply, want)
				}
			}
		}
	}
	if !codes[200] || !codes[403] || !codes[404] {
		t.Errorf("the codes were only %v", codes)
	}

	s.Close()
	text, err := os.ReadFile(auditPath)
	if err != nil {
		t.Fatal(err)
	}
	events := audited(t, text)
	for id, first := range twins {
		if events[id] != events[first] {
			t.Errorf("audited as %q, and by the modern path as %q", events[id], events[first])
		}
	}
	for name, text := range map[string]string{"audit log": string(text), "log": log.String()} {
		if strings.Contains(text, "swordfish") || !strings.Contains(text, "/oapi/v1"+configs+"/web/webhooks/REDACTED") {
			t.Errorf("the %s shows a webhook's secret, or lacks its masked path", name)
		}
	}
}

func TestLegacy_SharesTheLimitOfTheModernPaths(t *testing.T) {
	t.Parallel()
	entered, release, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	hold := func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if request.From(r.Context()).Name == "held" {
				close(entered)
				<-release
			}
			next.ServeHTTP(w, r)
		})
	}
	s := start(t, legacy.Config{}, core.Config{MaxRequestsInFlight: 1, Filters: []filters.Filter{hold}})
	s.Project(t, "shop", "owner")
	const configs = "/namespaces/shop/buildconfigs"
	go func() {
		defer close(done)
		s.send("owner", "GET", "/oapi/v1"+configs+"/held", "")
	}()
	<-entered
	for _, prefix := range []string{modern, "/oapi/v1", "/osapi/v1beta3"} {
		if code, _, _ := s.send("owner", "GET", prefix+configs, ""); code != http.StatusTooManyRequests {
			t.Errorf("a second read at %s = %d, want 429", prefix, code)
		}
	}
	close(release)
	<-done
}

func TestLegacy_EachPrefixCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	for on, cfg := range map[[2]string]legacy.Config{{"/osapi", "v1beta3"}: {DisableOAPI: true}, {"/oapi", "v1"}: {DisableOSAPI: true}} {
		s := start(t, cfg, core.Config{})
		root, version, prefix := on[0], on[1], on[0]+"/"+on[1]
		for _, tc := range []struct{ user, method, path, body, want string }{
			{"stranger", "GET", root, "", `"versions":["` + version + `"]`},
			{"stranger", "GET", prefix, "", `"name":"buildconfigs/webhooks"`},
			{"root", "POST", prefix, "", `"code":405`},
			{"root", "POST", prefix + "/namespaces/default/buildconfigs", `{"apiVersion":"` + version + `","kind":"BuildConfig","metadata":{"name":"web"}}`, `{"apiVersion":"` + version + `","kind":"BuildConfig"`},
			{"root", "POST", prefix + "/namespaces/default/subjectaccessreviews", `{"apiVersion":"` + version + `","kind":"SubjectAccessReview"}`, `"namespace":"default"`},
		} {
			if _, reply, _ := s.send(tc.user, tc.method, tc.path, tc.body); !strings.Contains(reply, tc.want) {
				t.Errorf("%s %s = %s, want %s", tc.method, tc.path, reply, tc.want)
			}
		}
		for _, path := range []string{"/oapi", "/oapi/v1", "/oapi/v1/buildconfigs", "/osapi", "/osapi/v1beta3", "/osapi/v1beta3/buildconfigs"} {
			if code, _, _ := s.send("root", "GET", path, ""); (code == http.StatusNotFound) == strings.HasPrefix(path, root) {
				t.Errorf("with %+v, %s = %d", cfg, path, code)
			}
		}
	}
}
