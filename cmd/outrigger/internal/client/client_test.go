package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func connect(t *testing.T, warnings io.Writer, args ...string) (*Client, error) {
	t.Helper()
	var flags Flags
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Register(set)
	flags.RegisterNamespace(set)
	if err := set.Parse(args); err != nil {
		t.Fatal(err)
	}
	return flags.Connect(warnings)
}

// kubeconfigs makes the texts the only kubeconfigs that there are.
func kubeconfigs(t *testing.T, texts ...string) (paths []string) {
	t.Helper()
	for _, text := range texts {
		paths = append(paths, filepath.Join(t.TempDir(), "config"))
		if err := os.WriteFile(paths[len(paths)-1], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("KUBECONFIG", strings.Join(paths, string(filepath.ListSeparator)))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	return paths
}

func TestFlags_ChooseAsKubectlsDo(t *testing.T) {
	paths := kubeconfigs(t,
		"current-context: a\r\ncontexts: [{name: a, context: {cluster: a, namespace: team}}]\r\n",
		"clusters: [{name: a, cluster: {server: 'https://a/'}}, {name: b, cluster: {server: 'https://b/prefix'}}]\ncontexts: [{name: b, context: {cluster: b}}]")
	for args, want := range map[string]string{
		"":                         "https://a team false",
		"--context b":              "https://b/prefix default false",
		"-n other -s https://c:1":  "https://c:1 other true",
		"--context c":              `context "c" does not exist`,
		"--context=":               "--context is empty",
		"--namespace=":             "--namespace is empty",
		"--request-timeout=-1s":    "--request-timeout is negative",
		"--kubeconfig " + paths[1]: "no server is chosen in " + paths[1],
		"--kubeconfig /none":       "no such file",
	} {
		c, err := connect(t, io.Discard, strings.Fields(args)...)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %s %t", c.server, c.Namespace, c.NamespaceGiven)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", args, got, want)
		}
	}
}

func TestClient_RunsACredentialPlugin(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "%q", r.Header.Get("Authorization")) }))
	defer server.Close()
	kubeconfigs(t, `
current-context: a
contexts: [{name: a, context: {cluster: a, user: a}}]
clusters: [{name: a, cluster: {server: '`+server.URL+`', insecure-skip-tls-verify: true}}]
users:
- name: a
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1
      interactiveMode: Never
      command: echo
      args: ['{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "t"}}']`)
	c, err := connect(t, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	var got string
	if err := c.Get(t.Context(), "/", &got); err != nil || got != "Bearer t" {
		t.Errorf("Authorization = %q, %v", got, err)
	}
}

func TestClient_TellsARefusalFromSilence(t *testing.T) {
	var asked atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Warning", `299 - "mind this"`)
		switch r.URL.Path {
		case "/cut":
			panic(http.ErrAbortHandler)
		case "/proxy":
			http.Error(w, "<html>", http.StatusBadGateway)
		case "/plugin":
			http.Error(w, `{"kind": "Status", "code": 503, "message": "it is down", "details": {"causes": [{}]}}`, http.StatusServiceUnavailable)
		case "/busy":
			if !asked.Swap(true) {
				w.WriteHeader(http.StatusTooManyRequests)
			}
		}
	}))
	defer server.Close()
	kubeconfigs(t, "")
	var warnings strings.Builder
	c, err := connect(t, &warnings, "--server", server.URL)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"/cut": "true no answer from", "/proxy": "true " + server.URL + " answers 502", "/plugin": "false it is down", "/busy": "false <nil>"} {
		err := c.Do(t.Context(), http.MethodPost, path, 1, nil)
		if got := fmt.Sprint(Uncertain(err), " ", err); !strings.HasPrefix(got, want) {
			t.Errorf("%s: uncertain and error = %s, want %s", path, got, want)
		}
	}
	if warnings.String() != "Warning: mind this\n" {
		t.Errorf("warnings = %q, want that one once", &warnings)
	}
}

func TestClient_PersistsUntilAfterTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, start := &Client{timeout: time.Minute, warnings: io.Discard}, time.Now()
		answerAfter := func(d time.Duration) func(context.Context) error {
			return func(ctx context.Context) error {
				if err := Pause(ctx, d); err != nil {
					return &LinkError{cause: err}
				}
				return nil
			}
		}
		err := c.Persist(t.Context(), start.Add(2*time.Minute), answerAfter(time.Hour))
		if waited := time.Since(start); !Unanswered(err) || waited < 3*time.Minute || waited > 4*time.Minute {
			t.Errorf("on a dead link: %v after %s, want silence after 3 minutes", err, waited)
		}
		if err := c.Persist(t.Context(), start, answerAfter(17*time.Second)); err != nil {
			t.Errorf("on a slow link: %v", err)
		}
	})
}

func TestClient_SpeaksOnlyOfWhatIsSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var said strings.Builder
		c := &Client{warnings: &said}
		for _, took := range []time.Duration{time.Second, time.Minute} {
			stop := c.SayIfSlow(took.String())
			time.Sleep(took)
			stop()
		}
		if said.String() != "1m0s\n" {
			t.Errorf("said %q", &said)
		}
	})
}

func TestKinds_AreNamedAsInKubectl(t *testing.T) {
	kind := func(apiVersion, kind string, shortNames ...string) Kind {
		return Kind{GroupVersionKind: schema.FromAPIVersionAndKind(apiVersion, kind), Plural: strings.ToLower(kind) + "s", shortNames: shortNames}
	}
	all := Kinds{
		kind("v1", "ConfigMap", "cm"), kind("v1", "Event", "ev", "link"), kind("events.k8s.io/v1", "Event", "ev"),
		kind("net.example.com/v2", "Link"), kind("net.example.com/v1", "Link"),
	}
	for typed, want := range map[string]string{
		"configmaps/a": "/api/v1/configmaps/a", "ConfigMap/a?b": "/api/v1/configmaps/a%3Fb", "CM/a": "/api/v1/configmaps/a", "configmap.v1./a": "/api/v1/configmaps/a",
		"ev/a": "/api/v1/events/a", "ev.events.k8s.io/a": "/apis/events.k8s.io/v1/events/a", "ev.events/a": "/apis/events.k8s.io/v1/events/a",
		"link/a": "/apis/net.example.com/v2/links/a", "links.net/a": "/apis/net.example.com/v2/links/a", "Link.v1.net.example.com/a": "/apis/net.example.com/v1/links/a",
		"link.v3.net.example.com/a": "has no kind", "cm.net/a": "has no kind", "cm": "not a kind and a name", "cm/..": "not a kind", "cm/ns/a": "with -n",
	} {
		k, name, err := all.Object(typed)
		if got := fmt.Sprint(k.Path("", name), " ", err); !strings.Contains(got, want) {
			t.Errorf("%s = %s, want %s", typed, got, want)
		}
	}
}
