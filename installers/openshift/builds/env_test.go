package builds

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/images"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
)

const (
	root = "/apis/" + apiVersion
	// plain is the least that a spec needs.
	plain = "strategy: {type: Docker}"
)

// member is a user at work in a namespace.
type member struct {
	t         *testing.T
	server    kittest.Server
	client    *installers.Client
	namespace string
}

func serve(t *testing.T, cfg Config, dataDir string) kittest.Server {
	return kittest.StartConfig(t, core.Config{DataDir: dataDir, Installers: []installers.APIInstaller{New(cfg), images.New(images.Config{})}})
}

// start returns alice, who administers the project shop, and robot, who executes its builds.
func start(t *testing.T, cfg Config) (alice, robot member) {
	t.Parallel()
	s := serve(t, cfg, "")
	s.Project(t, "shop", "alice")
	s.Grant(t, "shop", "system:build-executor", "robot")
	m := member{t: t, server: s, namespace: "shop"}
	return m.as("alice"), m.as("robot")
}

func (m member) as(user string) member {
	m.client = m.server.As(user)
	return m
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, code int32, text string) {
	t.Helper()
	if err == nil || request.StatusOf(err).Code != code || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %d with %q", err, code, text)
	}
}

func (m member) builds() installers.ResourceClient[build] {
	return installers.ClientFor[build](m.client, apiVersion, "builds").In(m.namespace)
}

func (m member) configs() installers.ResourceClient[buildConfig] {
	return installers.ClientFor[buildConfig](m.client, apiVersion, "buildconfigs").In(m.namespace)
}

// post sends an object whose further fields are written in YAML's flow style.
func (m member) post(group, path, kind, fields string, out any) error {
	var in any
	must(m.t, yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s.openshift.io/v1, kind: %s, %s}", group, kind, fields), &in))
	return m.client.Call(m.t.Context(), http.MethodPost, "/apis/"+group+".openshift.io/v1/namespaces/"+m.namespace+"/"+path, in, out)
}

func (m member) tryConfig(name, spec string) error {
	return m.post("build", "buildconfigs", "BuildConfig", "metadata: {name: "+name+", labels: {app: shop}}, spec: {"+spec+"}", nil)
}

func (m member) config(name, spec string) {
	m.t.Helper()
	must(m.t, m.tryConfig(name, spec))
}

func (m member) patchConfig(name, patch string) *buildConfig {
	m.t.Helper()
	c, err := m.configs().Patch(m.t.Context(), name, types.StrategicMergePatchType, []byte(patch))
	must(m.t, err)
	return c
}

func (m member) request(path, fields string) (*build, error) {
	var b build
	return &b, m.post("build", path, "BuildRequest", fields, &b)
}

func (m member) instantiate(config string) *build {
	m.t.Helper()
	b, err := m.request("buildconfigs/"+config+"/instantiate", "")
	must(m.t, err)
	return b
}

func (m member) get(name string) *build {
	m.t.Helper()
	b, err := m.builds().Get(m.t.Context(), name)
	must(m.t, err)
	return b
}

func (m member) cancel(name string) {
	m.t.Helper()
	_, err := m.builds().Patch(m.t.Context(), name, types.MergePatchType, []byte(`{"status": {"cancelled": true}}`))
	must(m.t, err)
}

// push publishes an image whose reference is r/DIGEST as base:latest.
func (m member) push(digest string) {
	m.t.Helper()
	_ = m.post("image", "imagestreams", "ImageStream", "metadata: {name: base}", nil) // it may exist
	must(m.t, m.post("image", "imagestreammappings", "ImageStreamMapping",
		fmt.Sprintf(`metadata: {name: base}, image: {metadata: {name: "sha256:%s"}, dockerImageReference: r/%[1]s}`, digest), nil))
}

func (m member) claim(name string) error {
	return m.post("build", "builds/"+name+"/claim", "BuildClaim", "executor: one", nil)
}

func (m member) report(name string, r report) error {
	r.APIVersion, r.Kind, r.Executor = apiVersion, "BuildReport", "one"
	return m.client.Call(m.t.Context(), http.MethodPost, root+"/namespaces/"+m.namespace+"/builds/"+name+"/report", r, nil)
}

// run claims a build, and takes it through the phases.
func (m member) run(name string, phases ...phase) {
	m.t.Helper()
	must(m.t, m.claim(name))
	for _, p := range phases {
		must(m.t, m.report(name, report{Phase: p}))
	}
}

// await waits until the builds are as in "web-1=Complete web-2=New".
func (m member) await(want string) {
	m.t.Helper()
	coretest.Eventually(m.t, func() error {
		var all []string
		for b, err := range m.builds().List(m.t.Context()) {
			if err != nil {
				return err
			}
			all = append(all, b.Name+"="+string(b.Status.Phase))
		}
		if got := strings.Join(all, " "); got != want {
			return fmt.Errorf("the builds are %q, want %q", got, want)
		}
		return nil
	})
}

// reply is an answer whose body has not been read.
type reply struct {
	code   int
	header http.Header
	body   *bufio.Reader
}

func (m member) open(method, path, body string, header ...string) (reply, error) {
	req, err := http.NewRequestWithContext(m.t.Context(), method, root+"/namespaces/"+m.namespace+"/"+path, strings.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := m.client.RoundTrip(req)
	if err != nil {
		return reply{}, err
	}
	m.t.Cleanup(func() { resp.Body.Close() })
	return reply{resp.StatusCode, resp.Header, bufio.NewReader(resp.Body)}, nil
}

// text returns the code and the rest of the body.
func (r reply) text() string {
	rest, err := io.ReadAll(r.body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%d %s", r.code, rest)
}

func (m member) log(name, query string) string {
	m.t.Helper()
	r, err := m.open(http.MethodGet, "builds/"+name+"/log?"+query, "")
	must(m.t, err)
	return r.text()
}
