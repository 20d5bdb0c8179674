package core_test

import (
	"bufio"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/internal/etcdtest"
)

const (
	namespacesPath = "/api/v1/namespaces"
	rbacPath       = "/apis/rbac.authorization.k8s.io/v1/"
)

// onEachStore runs test with one server as both a and b, and then with two replicas.
func onEachStore(t *testing.T, cfg core.Config, test func(t *testing.T, a, b *coretest.Server)) {
	t.Run("alone", func(t *testing.T) {
		s := coretest.StartConfig(t, cfg)
		test(t, s, s)
	})
	t.Run("replicas", func(t *testing.T) {
		cfg.Etcd.Servers = etcdtest.Start(t, 1).URLs()
		a := coretest.StartConfig(t, cfg)
		cfg.DataDir = t.TempDir()
		noError(t, os.Mkdir(filepath.Join(cfg.DataDir, "pki"), 0o700))
		files, err := filepath.Glob(filepath.Join(a.DataDir, "pki", "*"))
		noError(t, err)
		for _, file := range files {
			noError(t, os.WriteFile(filepath.Join(cfg.DataDir, "pki", filepath.Base(file)), readFile(t, file), 0o600))
		}
		test(t, a, coretest.StartConfig(t, cfg))
	})
}

func noError(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	noError(t, err)
	return data
}

func tempFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	noError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// post creates an object, as the server itself.
func post(t *testing.T, s *coretest.Server, path, object string, out any) {
	t.Helper()
	noError(t, s.Client().Call(t.Context(), http.MethodPost, path, json.RawMessage(object), out))
}

func bind(t *testing.T, s *coretest.Server, role, kind, name string) {
	t.Helper()
	post(t, s, rbacPath+"clusterrolebindings", fmt.Sprintf(
		`{"metadata":{"name":"%s-%s"},"roleRef":{"kind":"ClusterRole","name":%[1]q},"subjects":[{"kind":%[3]q,"name":%[2]q}]}`, role, name, kind), nil)
}

// caller sends all its requests on one connection.
type caller struct {
	t      *testing.T
	url    string
	client *http.Client
	header http.Header
}

func newCaller(t *testing.T, s *coretest.Server, certificates ...tls.Certificate) caller {
	trusting, _ := s.HTTPClient().Transport.(*http.Transport)
	transport := &http.Transport{ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{RootCAs: trusting.TLSClientConfig.RootCAs, Certificates: certificates}}
	t.Cleanup(transport.CloseIdleConnections)
	return caller{t, s.URL(), &http.Client{Transport: transport, Timeout: 3 * time.Minute}, http.Header{"Content-Type": {"application/json"}}}
}

func bearer(t *testing.T, s *coretest.Server, token string) caller {
	c := newCaller(t, s)
	c.header.Set("Authorization", "Bearer "+token)
	return c
}

func withKubeconfig(t *testing.T, s *coretest.Server, kubeconfig []byte) caller {
	t.Helper()
	var file struct {
		Users []struct{ User map[string][]byte }
	}
	noError(t, yaml.Unmarshal(kubeconfig, &file))
	pair, err := tls.X509KeyPair(file.Users[0].User["client-certificate-data"], file.Users[0].User["client-key-data"])
	noError(t, err)
	return newCaller(t, s, pair)
}

func (c caller) as(user string) caller {
	c.header = maps.Clone(c.header)
	c.header.Set("Impersonate-User", user)
	return c
}

func (c caller) send(want int, method, path, body string) io.ReadCloser {
	c.t.Helper()
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	noError(c.t, err)
	req.Header = c.header
	resp, err := c.client.Do(req)
	noError(c.t, err)
	if resp.StatusCode != want {
		resp.Body.Close()
		c.t.Fatalf("%s %s = %s, want %d", method, path, resp.Status, want)
	}
	return resp.Body
}

func (c caller) gets(want int, path string) {
	c.t.Helper()
	c.send(want, http.MethodGet, path, "").Close()
}

type openWatch struct {
	t    *testing.T
	body io.Reader
}

// watch follows the namespaces.
func (c caller) watch() openWatch {
	c.t.Helper()
	return openWatch{c.t, c.send(http.StatusOK, http.MethodGet, namespacesPath+"?watch=true", "")}
}

func (w openWatch) ends() string {
	w.t.Helper()
	events, err := io.ReadAll(w.body)
	noError(w.t, err)
	return string(events)
}

func (w openWatch) endsWithout(text string) {
	if w.t.Helper(); strings.Contains(w.ends(), text) {
		w.t.Errorf("the watch showed %q", text)
	}
}

func (w openWatch) shows(text string) {
	w.t.Helper()
	for lines := bufio.NewScanner(w.body); lines.Scan(); {
		if strings.Contains(lines.Text(), text) {
			return
		}
	}
	w.t.Errorf("the watch ended without %q", text)
}
