package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/widget"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// server is a test's own server, and its administrator's client.
type server struct {
	*harness.Server
	wire.Client
	t     *testing.T
	flags []string
}

func start(t *testing.T, flags ...string) server {
	t.Helper()
	return startIn(t, filepath.Join(t.TempDir(), "data"), flags...)
}

func startIn(t *testing.T, dataDir string, flags ...string) server {
	t.Helper()
	s := harness.StartIn(t, dataDir, flags...)
	return server{Server: s, Client: s.Client(t), t: t, flags: flags}
}

// again starts a stopped server once more, as it was.
func (s server) again() server {
	s.t.Helper()
	return startIn(s.t, s.DataDir, s.flags...)
}

func (s server) stop() {
	s.t.Helper()
	harness.Must(s.t, s.Stop())
}

// in returns the server for use in a subtest.
func (s server) in(t *testing.T) server {
	s.Client, s.t = s.Server.Client(t), t
	return s
}

func withPlugins(t *testing.T, plugins ...harness.Program) string {
	t.Helper()
	return "--plugin-dir=" + harness.PluginDir(t, plugins...)
}

// withUsers lets in alice, who has no rights, with the token alice-token. Its
// file is as a spreadsheet would save it.
func withUsers(t *testing.T) string {
	t.Helper()
	return "--token-auth-file=" + harness.File(t, "tokens.csv", "\ufeffalice-token, alice, 1, \"staff,ops\"\r\n\r\n")
}

func (s server) kubectl(args ...string) harness.Result {
	s.t.Helper()
	return s.Kubectl(s.t, args...)
}

func (s server) withToken(token string) wire.Client {
	s.t.Helper()
	return wire.WithToken(s.t, s.Config, token)
}

// protocols returns a client for each version of HTTP, by its name in replies.
func (s server) protocols() map[string]wire.Client {
	s.t.Helper()
	old := rest.CopyConfig(s.Config)
	old.NextProtos = []string{"http/1.1"}
	return map[string]wire.Client{"HTTP/1.1": wire.New(s.t, old), "HTTP/2.0": s.Client}
}

func (s server) namespaced(apiVersion, kind string) wire.Resource {
	return s.Resource(apiVersion, kind, wire.Plural(kind), "default")
}

func (s server) cluster(apiVersion, kind string) wire.Resource {
	return s.Resource(apiVersion, kind, wire.Plural(kind), "")
}

func (s server) configMaps() wire.Resource { return s.namespaced("v1", "ConfigMap") }

func (s server) crds() wire.Resource {
	return s.cluster("apiextensions.k8s.io/v1", "CustomResourceDefinition")
}

// served waits until a plugin's kind is served.
func served(r wire.Resource) wire.Resource {
	r.Await("", "")
	return r
}

func (s server) interfaces() wire.Resource {
	return served(s.cluster("net.example.com/v1", "Interface"))
}

func (s server) widgets() wire.Resource {
	return served(s.namespaced(widget.PluginGroup+"/v1", "Widget"))
}

const (
	gadgetV1  = "test.example.com/v1"
	anySchema = `schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`
	ready     = `status: {conditions: [..., {type: Ready, status: "True"}]}`
)

// define creates a CRD whose objects may hold anything, and waits for nothing.
func (s server) define(kind string) wire.Resource {
	s.t.Helper()
	return s.defineWith(kind, `versions: [{name: v1, served: true, storage: true, `+anySchema+`}]`)
}

func (s server) defineWith(kind, spec string) wire.Resource {
	s.t.Helper()
	r := s.namespaced(gadgetV1, kind)
	group, _, _ := strings.Cut(gadgetV1, "/")
	s.crds().Add(r.Plural+"."+group, `spec: {group: `+group+`, scope: Namespaced, names: {kind: `+kind+`, plural: `+r.Plural+`}, `+spec+`}`)
	return r
}

// admit installs a Mutating or Validating webhook named hook, for all writes to these resources.
func (s server) admit(phase, resources string, judge harness.Judge) wire.Resource {
	s.t.Helper()
	configurations := s.cluster("admissionregistration.k8s.io/v1", phase+"WebhookConfiguration")
	configurations.Add("hook", `webhooks: [{name: hook.example.com, admissionReviewVersions: [v1], sideEffects: None, timeoutSeconds: 30,
		rules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: [`+resources+`]}], `+harness.Webhook(s.t, judge)+`}]`)
	return configurations
}

func ownedBy(owner wire.Reply) string {
	return `metadata: {ownerReferences: [{apiVersion: ` + owner.String("apiVersion") + `, kind: ` + owner.String("kind") +
		`, name: ` + owner.String("metadata.name") + `, uid: "` + owner.UID() + `"}]}`
}

// inBackground sends a request, and returns a function that waits for its reply.
func inBackground(request func() wire.Reply) func() wire.Reply {
	reply := make(chan wire.Reply, 1)
	go func() { reply <- request() }()
	return func() wire.Reply { return <-reply }
}
