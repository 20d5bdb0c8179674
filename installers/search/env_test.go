package search_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/search"
)

const (
	api        = "/apis/search.karmada.io/v1alpha1"
	registries = api + "/resourceregistries"
	clusters   = api + "/clusters"
	cache      = api + "/search/cache"
	proxy      = api + "/proxying/site/proxy"

	// The tests keep their objects in this namespace.
	configMaps = "/api/v1/namespaces/default/configmaps"
	secrets    = "/api/v1/namespaces/default/secrets"

	configMapKind = `{apiVersion: v1, kind: ConfigMap}`
	source        = "resource.karmada.io/cached-from-cluster"
)

func only(member string) string { return api + "/proxying/member:" + member + "/proxy" }

// server is a real server, and its administrator's client.
type server struct {
	*coretest.Server
	client
}

// start runs a server that knows the tokens "admin" and "alice".
func start(t *testing.T, cfg core.Config) *server {
	t.Helper()
	cfg.TokenAuthFile = filepath.Join(t.TempDir(), "tokens.csv")
	if err := os.WriteFile(cfg.TokenAuthFile, []byte("admin,admin,1,system:masters\nalice,alice,2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := coretest.StartConfig(t, cfg)
	return &server{s, client{t: t, http: s.HTTPClient(), url: s.URL(), token: "admin"}}
}

// startHub runs a server named hub with search. Its members have all the time
// that a busy machine needs, unless cfg says otherwise.
func startHub(t *testing.T, cfg search.Config) *server {
	t.Helper()
	if cfg.MemberTimeout == 0 {
		cfg.MemberTimeout = 20 * time.Second
	}
	return start(t, core.Config{Installers: []installers.APIInstaller{search.New(cfg)}, Peers: core.PeersConfig{Name: "hub"}})
}

// startSite runs a hub with the Clusters east and west, which offer ConfigMaps.
func startSite(t *testing.T) (hub, east, west *server) {
	t.Helper()
	hub, east, west = startHub(t, search.Config{}), start(t, core.Config{}), start(t, core.Config{})
	hub.addCluster("east", east, "admin")
	hub.addCluster("west", west, "admin")
	hub.offer("site", "", configMapKind)
	return hub, east, west
}

func (s *server) addCluster(name string, member *server, token string) {
	s.t.Helper()
	ca, err := os.ReadFile(filepath.Join(member.DataDir, "pki", "ca.crt"))
	if err != nil {
		s.t.Fatal(err)
	}
	s.addEndpoint(name, member.URL(), ca, token)
}

func (s *server) addEndpoint(name, url string, ca []byte, token string) {
	s.t.Helper()
	s.apply("/api/v1/namespaces/outrigger-search", `apiVersion: v1, kind: Namespace, metadata: {name: outrigger-search}`)
	s.setToken(name, token)
	s.apply(clusters+"/"+name, clusterOf(name, fmt.Sprintf(`apiEndpoint: %q, caBundle: %q, secretRef: {name: %s}`, url, base64.StdEncoding.EncodeToString(ca), name)))
}

func (s *server) setToken(name, token string) {
	s.t.Helper()
	s.apply("/api/v1/namespaces/outrigger-search/secrets/"+name,
		fmt.Sprintf(`apiVersion: v1, kind: Secret, metadata: {name: %s}, data: {token: %q}`, name, base64.StdEncoding.EncodeToString([]byte(token))))
}

// addFake makes a Cluster of a handler, for what no real server would do.
func (s *server) addFake(name string, handler http.HandlerFunc) *httptest.Server {
	s.t.Helper()
	fake := httptest.NewUnstartedServer(handler)
	fake.Config.ErrorLog = log.New(io.Discard, "", 0)
	fake.EnableHTTP2 = true
	fake.StartTLS()
	s.t.Cleanup(func() {
		fake.CloseClientConnections()
		fake.Close()
	})
	s.addEndpoint(name, fake.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: fake.Certificate().Raw}), "token-of-"+name)
	return fake
}

func clusterOf(name, spec string) string {
	return fmt.Sprintf(`apiVersion: search.karmada.io/v1alpha1, kind: Cluster, metadata: {name: %s}, spec: {%s}`, name, spec)
}

func registryOf(name, spec string) string {
	return fmt.Sprintf(`apiVersion: search.karmada.io/v1alpha1, kind: ResourceRegistry, metadata: {name: %s}, spec: {%s}`, name, spec)
}

func (s *server) offer(name, target, selectors string) {
	s.t.Helper()
	s.apply(registries+"/"+name, registryOf(name, fmt.Sprintf(`targetCluster: {%s}, resourceSelectors: [%s]`, target, selectors)))
}

func configMap(name string) string {
	return fmt.Sprintf(`apiVersion: v1, kind: ConfigMap, metadata: {name: %s, labels: {name: %[1]s}}, data: {k: v}`, name)
}

func (s *server) add(names ...string) {
	s.t.Helper()
	for _, name := range names {
		s.post(configMaps, configMap(name)).is(http.StatusCreated)
	}
}

// versionFromNow returns a check that a version is one that s has had since this call.
// That is just one, unless s is still making the writes that follow its start.
func (s *server) versionFromNow() (check func(version string)) {
	number := func(version string) uint64 {
		n, _ := strconv.ParseUint(version, 10, 64) // zero fails the check
		return n
	}
	first := s.get(configMaps).rv()
	return func(version string) {
		s.t.Helper()
		if last := s.get(configMaps).rv(); number(version) == 0 || number(version) < number(first) || number(version) > number(last) {
			s.t.Errorf("the member's version is %q, want one from %s to %s", version, first, last)
		}
	}
}

// grant gives a user rules, in one namespace or, if that is empty, everywhere.
func (s *server) grant(user, namespace, name, rules string) {
	s.t.Helper()
	const rbac = "rbac.authorization.k8s.io"
	s.apply("/apis/"+rbac+"/v1/clusterroles/"+name, fmt.Sprintf(`apiVersion: %s/v1, kind: ClusterRole, metadata: {name: %s}, rules: [%s]`, rbac, name, rules))
	kind, path := "ClusterRoleBinding", "clusterrolebindings"
	if namespace != "" {
		kind, path = "RoleBinding", "namespaces/"+namespace+"/rolebindings"
	}
	s.apply("/apis/"+rbac+"/v1/"+path+"/"+name, fmt.Sprintf(`apiVersion: %[1]s/v1, kind: %s, metadata: {name: %s},
		roleRef: {apiGroup: %[1]s, kind: ClusterRole, name: %[3]s}, subjects: [{kind: User, name: %q}]`, rbac, kind, name, user))
}

// alice returns a user who may use search and the proxy, and has no other right.
func (s *server) alice() client {
	s.t.Helper()
	s.grant("alice", "", "enter", `{apiGroups: [search.karmada.io], resources: [search/api, search/apis, proxying/proxy], verbs: ["*"]}`)
	alice := s.client
	alice.token = "alice"
	return alice
}

// awaitStatus waits until a registry's status, as JSON, holds every one of texts.
func (s *server) awaitStatus(name string, texts ...string) {
	s.t.Helper()
	coretest.Eventually(s.t, func() error {
		status, _ := json.Marshal(s.get(registries + "/" + name).value("status"))
		for _, text := range texts {
			if !strings.Contains(string(status), text) {
				return fmt.Errorf("the status lacks %s: %s", text, status)
			}
		}
		return nil
	})
}

// Dial is a kind that only some members have.
type Dial struct {
	Setting int64 `json:"setting" column:"Setting"`
}

const (
	dials    = "/apis/example.com/v1/dials"
	dialKind = `{apiVersion: example.com/v1, kind: Dial}`
)

func withDials() core.Config {
	return core.Config{Installers: []installers.APIInstaller{installers.Kind[Dial, struct{}]{APIVersion: "example.com/v1"}}}
}

func dial(name string, setting int64) string {
	return fmt.Sprintf(`apiVersion: example.com/v1, kind: Dial, metadata: {name: %s}, spec: {setting: %d}`, name, setting)
}
