package changes_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/changeset"
	"github.com/outrigger-project/outrigger/internal/etcdtest"
)

const (
	configMaps = "/api/v1/namespaces/default/configmaps"
	secrets    = "/api/v1/namespaces/default/secrets"
	services   = "/api/v1/namespaces/default/services"
	quotas     = "/api/v1/namespaces/default/resourcequotas"
	lamps      = "/apis/boat.test/v1/namespaces/default/lamps"
)

// etcd is shared by all tests, each under a prefix of its own.
var (
	etcd     etcdtest.Cluster
	prefixes atomic.Int64
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "etcd")
	if err == nil {
		etcd, err = etcdtest.Launch(dir, 1)
	}
	code := 1
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		code = m.Run()
		etcd.Stop()
	}
	os.RemoveAll(dir)
	os.Exit(code)
}

// site is a server with the users root, who may do all, and alice and bob, who start with no right.
type site struct {
	*testing.T
	cfg    core.Config
	server *coretest.Server
	user   string
	deck   *deck
}

func onBolt(t *testing.T) *site {
	t.Parallel()
	dir := t.TempDir()
	s := &site{T: t, user: "root", deck: &deck{}}
	s.cfg = core.Config{DataDir: filepath.Join(dir, "data"), TokenAuthFile: filepath.Join(dir, "tokens"), Installers: []installers.APIInstaller{s.deck.kind()}}
	s.must(os.WriteFile(s.cfg.TokenAuthFile, []byte("root-token,root,0,system:masters\nalice-token,alice,1\nbob-token,bob,2\n"), 0o600))
	return s
}

func onEtcd(t *testing.T) *site {
	s := onBolt(t)
	s.cfg.Etcd = core.EtcdConfig{Servers: etcd.URLs(), Prefix: fmt.Sprintf("/test-%d", prefixes.Add(1))}
	return s
}

// onBoth runs a scenario on each store. The adjustments come before the start.
func onBoth(t *testing.T, scenario func(*site), adjustments ...func(*site)) {
	t.Parallel()
	for name, on := range map[string]func(*testing.T) *site{"bbolt": onBolt, "etcd": onEtcd} {
		t.Run(name, func(t *testing.T) {
			s := on(t)
			for _, adjust := range adjustments {
				adjust(s)
			}
			scenario(s.start())
		})
	}
}

func (s *site) start() *site {
	s.server = coretest.StartConfig(s.T, s.cfg)
	return s
}

// replica starts another server on the same etcd.
func (s *site) replica() *site {
	other := *s
	other.cfg.DataDir = s.TempDir()
	s.must(os.CopyFS(filepath.Join(other.cfg.DataDir, "pki"), os.DirFS(filepath.Join(s.cfg.DataDir, "pki"))))
	return other.start()
}

func (s *site) as(user string) *site {
	other := *s
	other.user = user
	return &other
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

type reply struct {
	t      *testing.T
	code   int
	body   []byte
	header http.Header
}

func (s *site) open(method, path, body string) (*http.Response, error) {
	data, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(body, "\n\t", " ")))
	if err != nil || body == "" {
		data = []byte(body)
	}
	req, err := http.NewRequestWithContext(s.Context(), method, s.server.URL()+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+s.user+"-token")
	if method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	return s.server.HTTPClient().Do(req)
}

// do sends a body that is written as YAML. It is safe in any goroutine.
func (s *site) do(method, path, body string) reply {
	r := reply{t: s.T}
	resp, err := s.open(method, path, body)
	if err == nil {
		defer resp.Body.Close()
		r.code, r.header = resp.StatusCode, resp.Header
		r.body, err = io.ReadAll(resp.Body)
	}
	if err != nil {
		r.body = []byte(err.Error())
	}
	return r
}

func (s *site) get(path string) reply         { return s.do(http.MethodGet, path, "") }
func (s *site) post(path, body string) reply  { return s.do(http.MethodPost, path, body) }
func (s *site) patch(path, body string) reply { return s.do(http.MethodPatch, path, body) }
func (s *site) delete(path string) reply      { return s.do(http.MethodDelete, path, "") }

func setOf(name, spec string, operations ...string) string {
	if spec != "" {
		spec += ", "
	}
	return fmt.Sprintf("{metadata: {name: %q}, spec: {%soperations: [%s]}}", name, spec, strings.Join(operations, ", "))
}

func (s *site) commit(operations ...string) reply {
	return s.post(changeset.Path, setOf("", "", operations...))
}

// try starts a trial that no test outlasts.
func (s *site) try(name string, operations ...string) reply {
	return s.post(changeset.Path, setOf(name, "confirmWithin: 1h", operations...))
}

func (s *site) dryRun(spec string, operations ...string) reply {
	return s.post(changeset.Path+"?dryRun=All", setOf("", spec, operations...))
}

func (s *site) confirm(name string) reply { return s.post(changeset.Path+"/"+name+"/confirm", "{}") }
func (s *site) revert(name string) reply  { return s.post(changeset.Path+"/"+name+"/revert", "{}") }

// await waits for a field of an object to have a value, and returns the object.
func (s *site) await(path, field, want string) (r reply) {
	s.Helper()
	coretest.Eventually(s, func() error {
		if r = s.get(path); r.field(field) != want {
			return fmt.Errorf("%s of %s is not %q: %s", field, path, want, r.body)
		}
		return nil
	})
	return r
}

func (s *site) awaitGone(path string) { s.Helper(); s.await(path, "code", "404") }

func (s *site) awaitPhase(name string, phase changeset.Phase) reply {
	s.Helper()
	return s.await(changeset.Path+"/"+name, "status.phase", string(phase))
}

// grant gives a user rights in all namespaces.
func (s *site) grant(user, rules string) {
	s.Helper()
	name := fmt.Sprintf("%s-%d", user, prefixes.Add(1))
	s.commit(
		apply("rbac.authorization.k8s.io/v1", "ClusterRole", name, "rules: ["+rules+"]"),
		apply("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", name,
			fmt.Sprintf("roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %s}, subjects: [{kind: User, name: %s}]", name, user)),
	).ok()
}

func rule(resource, verbs string) string {
	return fmt.Sprintf(`{apiGroups: ["*"], resources: [%s], verbs: [%s]}`, resource, verbs)
}

// apply returns an operation. The name may be followed by more metadata.
func apply(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("{apply: {apiVersion: %s, kind: %s, metadata: {name: %s}, %s}}", apiVersion, kind, name, rest)
}

func remove(apiVersion, kind, name string) string {
	return fmt.Sprintf("{delete: {apiVersion: %s, kind: %s, name: %s}}", apiVersion, kind, name)
}

// with adds fields to an operation.
func with(operation, fields string) string { return "{" + fields + ", " + operation[1:] }

func configMap(name, value string) string {
	return apply("v1", "ConfigMap", name, fmt.Sprintf("data: {v: %q}", value))
}

func lamp(name string, watts int) string {
	return apply("boat.test/v1", "Lamp", name, fmt.Sprintf("spec: {watts: %d}", watts))
}

func service(name, spec string) string { return apply("v1", "Service", name, "spec: {"+spec+"}") }

func quota(name, hard string) string {
	return apply("v1", "ResourceQuota", name, "spec: {hard: {"+hard+"}}")
}

// definition is of the kind Cart.
func definition(plural string) string {
	return apply("apiextensions.k8s.io/v1", "CustomResourceDefinition", plural+".shop.test", fmt.Sprintf(`spec: {
		group: shop.test, scope: Namespaced, names: {plural: %s, kind: Cart}, versions: [{name: v1, served: true, storage: true,
		subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}`, plural))
}

func (r reply) ok() reply {
	r.t.Helper()
	if r.code/100 != 2 {
		r.t.Fatalf("got %d, want success: %.2000s", r.code, r.body)
	}
	return r
}

// refused wants a code, and each text in the message.
func (r reply) refused(code int, texts ...string) reply {
	r.t.Helper()
	if r.code != code {
		r.t.Fatalf("got %d, want %d: %.2000s", r.code, code, r.body)
	}
	for _, text := range texts {
		if !strings.Contains(r.field("message"), text) {
			r.t.Errorf("the message lacks %q: %.2000s", text, r.field("message"))
		}
	}
	return r
}

// field returns what lies at a dotted path, as JSON unless it is a string, or "".
func (r reply) field(path string) string {
	var value any
	_ = json.Unmarshal(r.body, &value) // what is no JSON has no fields
	for name := range strings.SplitSeq(path, ".") {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[name]
		case []any:
			var i int
			if _, err := fmt.Sscan(name, &i); err != nil || i >= len(parent) {
				return ""
			}
			value = parent[i]
		default:
			return ""
		}
	}
	if text, ok := value.(string); ok || value == nil {
		return text
	}
	data, _ := json.Marshal(value)
	return string(data)
}

// has wants pairs of a path and its value.
func (r reply) has(pairs ...string) reply {
	r.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := r.field(pairs[i]); got != pairs[i+1] {
			r.t.Errorf("%s = %.300q, want %.300q, in %.2000s", pairs[i], got, pairs[i+1], r.body)
		}
	}
	return r
}

// fields returns the field of each cause.
func (r reply) fields() (fields []string) {
	var status metav1.Status
	if json.Unmarshal(r.body, &status) == nil && status.Details != nil {
		for _, cause := range status.Details.Causes {
			fields = append(fields, cause.Field)
		}
	}
	return fields
}

type (
	Lamp struct {
		Watts int `json:"watts" min:"0"`
	}
	LampStatus struct {
		Note string `json:"note,omitempty"`
	}
	lampObject = installers.Object[Lamp, LampStatus]
)

// blown is the wattage at which a lamp never becomes Ready.
const blown = 1000

// deck is the world that lamps act on.
type deck struct {
	// down makes every hook fail.
	down atomic.Bool

	mu    sync.Mutex
	calls []string
}

func (d *deck) kind() installers.Kind[Lamp, LampStatus] {
	act := func(call string) error {
		if d.down.Load() {
			return errors.New("the deck is down")
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		if call != "" {
			d.calls = append(d.calls, call)
		}
		return nil
	}
	return installers.Kind[Lamp, LampStatus]{
		APIVersion: "boat.test/v1", Namespaced: true,
		Validate: func(context.Context, *lampObject, *lampObject) error { return act("") },
		Finalize: func(_ context.Context, l *lampObject) error { return act(l.Name + " off") },
		Reconcile: func(_ context.Context, l *lampObject) error {
			if l.Spec.Watts == blown {
				return errors.New("the fuse has blown")
			}
			return act(fmt.Sprint(l.Name, " ", l.Spec.Watts))
		},
	}
}

// drain returns the calls since it was last called.
func (d *deck) drain() (calls []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	calls, d.calls = d.calls, nil
	return calls
}

// awaitLit waits until a lamp is Ready in that generation.
func (s *site) awaitLit(name, generation string) reply {
	s.Helper()
	s.await(lamps+"/"+name, "status.conditions.0.observedGeneration", generation)
	return s.await(lamps+"/"+name, "status.conditions.0.status", "True")
}

// admitting adds a hook that validates writes of ConfigMaps.
func admitting(validate func(context.Context, *installers.Change) error) func(*site) {
	return func(s *site) {
		s.cfg.Installers = append(s.cfg.Installers, installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
			c.Admission = append(c.Admission, installers.Admission{Name: "test", Resources: []schema.GroupResource{{Resource: "configmaps"}}, Validate: validate})
			return nil, nil
		}))
	}
}

// events returns the first n events of a watch, as their types and names.
func (s *site) events(path, after string, n int) (seen []string, versions []string) {
	s.Helper()
	resp, err := s.open(http.MethodGet, path+"?watch=true&timeoutSeconds=60&resourceVersion="+after, "")
	s.must(err)
	defer resp.Body.Close()
	for decoder := json.NewDecoder(resp.Body); len(seen) < n; {
		var e struct {
			Type   string
			Object metav1.PartialObjectMetadata
		}
		s.must(decoder.Decode(&e))
		seen, versions = append(seen, e.Type+" "+e.Object.Name), append(versions, e.Object.ResourceVersion)
	}
	return seen, versions
}

func (s *site) same(what string, got []string, want ...string) {
	s.Helper()
	if !slices.Equal(got, want) {
		s.Errorf("%s = %q, want %q", what, got, want)
	}
}
