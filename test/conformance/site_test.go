package conformance

import (
	"cmp"
	"net/http"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/widget"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// site is a test's own corner of the server.
type site struct {
	wire.Client
	t *testing.T
	// ns names its namespace, and whatever else of its own needs a unique name.
	ns string
	// group is its API group.
	group string
}

// newSite makes the test parallel and creates its namespace.
func newSite(t *testing.T) site {
	t.Helper()
	t.Parallel()
	s := site{Client: wire.New(t, admin).Patient(), t: t}
	return s.neighbour()
}

// neighbour returns another site for the same test.
func (s site) neighbour() site {
	s.t.Helper()
	s.ns = "t-" + rand.String(10)
	s.group = s.ns + ".example.com"
	s.namespaces().Add(s.ns, "")
	return s
}

// in returns the site for use in a subtest.
func (s site) in(t *testing.T) site {
	s.Client, s.t = wire.New(t, admin).Patient(), t
	return s
}

// expand fills in $ns and $group.
func (s site) expand(text string) string {
	return strings.NewReplacer("$ns", s.ns, "$group", s.group).Replace(text)
}

const (
	rbacV1        = "rbac.authorization.k8s.io/v1"
	widgetGroup   = "conformance.example.com"
	widgetVersion = widgetGroup + "/v1"
)

func (s site) core(kind string) wire.Resource { return s.namespaced("v1", kind) }
func (s site) configMaps() wire.Resource      { return s.core("ConfigMap") }
func (s site) secrets() wire.Resource         { return s.core("Secret") }
func (s site) namespaces() wire.Resource      { return s.cluster("v1", "Namespace") }
func (s site) leases() wire.Resource          { return s.namespaced("coordination.k8s.io/v1", "Lease") }

func (s site) crds() wire.Resource {
	return s.cluster("apiextensions.k8s.io/v1", "CustomResourceDefinition")
}

func (s site) namespaced(apiVersion, kind string) wire.Resource {
	return s.Resource(apiVersion, kind, wire.Plural(kind), s.ns)
}

func (s site) cluster(apiVersion, kind string) wire.Resource {
	return s.Resource(apiVersion, kind, wire.Plural(kind), "")
}

// own creates a cluster-scoped object, and deletes it when the test ends.
func (s site) own(r wire.Resource, name, fields string) wire.Reply {
	s.t.Helper()
	reply := r.Add(name, s.expand(fields))
	s.t.Cleanup(func() { r.Delete(name) })
	return reply
}

// typed returns client-go's typed clients, which send protobuf.
func (s site) typed() *kubernetes.Clientset {
	s.t.Helper()
	return must(kubernetes.NewForConfig(admin))(s.t)
}

// widgets is a custom kind that all tests share.
func (s site) widgets() wire.Resource {
	s.t.Helper()
	const name = "widgets." + widgetGroup
	if reply := s.crds().Create(name, widgetDefinition); reply.Code != http.StatusConflict {
		reply.Is(http.StatusCreated)
	}
	widgets := s.namespaced(widgetVersion, "Widget")
	widgets.Await("", "")
	return widgets
}

const widgetDefinition = `spec: {
	group: ` + widgetGroup + `, scope: Namespaced,
	names: {kind: Widget, plural: widgets, shortNames: [wdg], categories: [conformance]},
	versions: [{name: v1, served: true, storage: true,
		subresources: {status: {}, scale: {
			specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas, labelSelectorPath: .status.selector}},
		additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.size},
			{name: Age, type: date, jsonPath: .metadata.creationTimestamp}],
		selectableFields: [{jsonPath: .spec.colour}],
		schema: {openAPIV3Schema: ` + widget.Schema + `}}]}`

// pluginWidgets is the same kind as widgets, served by a plugin.
func (s site) pluginWidgets() wire.Resource {
	s.t.Helper()
	widgets := s.namespaced(widget.PluginGroup+"/v1", "Widget")
	widgets.Await("", "")
	return widgets
}

// kinds maps the name of a subtest to the kind that it tests.
type kinds map[string]func(site) wire.Resource

func customKinds() kinds {
	if *target == "outrigger" || *target == "etcd" {
		return kinds{"CRD": site.widgets, "plugin": site.pluginWidgets}
	}
	return kinds{"CRD": site.widgets}
}

// eachKind runs a test on ConfigMaps and on each source of Widgets.
func eachKind(t *testing.T, test func(*testing.T, site, wire.Resource)) {
	all := customKinds()
	all["built-in"] = site.configMaps
	all.run(t, test)
}

// eachCustomKind runs a test on each source of Widgets.
func eachCustomKind(t *testing.T, test func(*testing.T, site, wire.Resource)) {
	customKinds().run(t, test)
}

func (k kinds) run(t *testing.T, test func(*testing.T, site, wire.Resource)) {
	t.Parallel()
	for name, resource := range k {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			test(t, s, resource(s))
		})
	}
}

// definition describes the CRD of a site's own kind, Gadget.
type definition struct {
	// schema holds the fields of the root schema beside its type, and version
	// those of version v1 beside its name and schema.
	schema, version string
	// versions takes the place of both.
	versions string
	// spec holds further fields of the spec.
	spec  string
	scope string
}

func (s site) crdName() string { return "gadgets." + s.group }

func (s site) crdFields(d definition) string {
	versions := cmp.Or(d.versions, `{name: v1, served: true, storage: true, `+rootSchema(d.schema)+`, `+d.version+`}`)
	return `spec: {group: ` + s.group + `, scope: ` + cmp.Or(d.scope, "Namespaced") +
		`, names: {kind: Gadget, plural: gadgets}, versions: [` + versions + `], ` + d.spec + `}`
}

func rootSchema(fields string) string {
	return `schema: {openAPIV3Schema: {type: object, ` + fields + `}}`
}

// specSchema returns root schema fields for an object whose spec has these properties.
func specSchema(properties string) string {
	return `properties: {spec: {type: object, properties: {` + properties + `}}}`
}

const anySchema = `x-kubernetes-preserve-unknown-fields: true`

// define installs the site's own kind, and returns its version v1.
func (s site) define(d definition) wire.Resource {
	s.t.Helper()
	s.own(s.crds(), s.crdName(), s.crdFields(d))
	s.crds().Await(s.crdName(), `status: {conditions: [..., {type: Established, status: "True"}]}`)
	gadgets := s.gadgets("v1")
	if d.scope == "Cluster" {
		gadgets = s.cluster(s.group+"/v1", "Gadget")
	}
	gadgets.Await("", "")
	return gadgets
}

// redefine changes the site's kind. Kubernetes takes a moment to follow.
func (s site) redefine(d definition) {
	s.t.Helper()
	s.crds().Merge(s.crdName(), s.crdFields(d)).Is(http.StatusOK)
}

func (s site) gadgets(version string) wire.Resource {
	return s.namespaced(s.group+"/"+version, "Gadget")
}

// atRV returns the fields that pin a write to a reply's resourceVersion.
func atRV(r wire.Reply) string { return `metadata: {resourceVersion: "` + r.RV() + `"}, ` }

// must ends a test on an error: must(f())(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		harness.Must(t, err)
		return value
	}
}
