package conformance

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/openapi"
	"k8s.io/client-go/openapi3"
	"k8s.io/kube-openapi/pkg/util/proto"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// openAPIURL waits until the v3 index lists a path such as apis/G/V, and returns its hashed URL.
func (s site) openAPIURL(path string) string {
	s.t.Helper()
	index := s.await(s.Client, "/openapi/v3", `paths: {`+path+`: {serverRelativeURL: '~^/openapi/v3/`+path+`\?hash=.'}}`)
	paths, _ := index.Object["paths"].(map[string]any)
	entry, _ := paths[path].(map[string]any)
	url, _ := entry["serverRelativeURL"].(string)
	return url
}

// modelName returns what OpenAPI calls a custom kind, as in com.example.v1.Widget.
func modelName(r wire.Resource) string {
	gvr := resourceOf(r)
	labels := strings.Split(gvr.Group, ".")
	slices.Reverse(labels)
	return strings.Join(append(labels, gvr.Version, r.Kind), ".")
}

func TestOpenAPIv3_DescribesBuiltInKinds(t *testing.T) {
	s := newSite(t)
	s.Fetch(s.openAPIURL("api/v1")).Has(`openapi: "~^3",
		paths: {"/api/v1/namespaces/{namespace}/configmaps/{name}": {get: {}, put: {}, delete: {}, patch: {
			x-kubernetes-group-version-kind: {group: "", version: v1, kind: ConfigMap},
			parameters: [..., {name: fieldValidation, in: query}, {name: dryRun}],
			requestBody: {content: {` + wire.StrategicPatch + `: {}, ` + wire.ApplyPatch + `: {}}}}}},
		components: {schemas: {
			io.k8s.api.core.v1.ConfigMap: {description: "~.", x-kubernetes-group-version-kind: [{group: "", version: v1, kind: ConfigMap}],
				properties: {immutable: {type: boolean, description: "~."}, data: {additionalProperties: {type: string}}}},
			io.k8s.api.core.v1.ServiceAccount: {properties: {secrets: {x-kubernetes-patch-strategy: merge, x-kubernetes-patch-merge-key: name}}},
			io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta: {properties: {finalizers: {x-kubernetes-patch-strategy: merge}}}}}`)
}

func TestOpenAPIv3_DescribesCustomKinds(t *testing.T) {
	eachCustomKind(t, func(t *testing.T, s site, r wire.Resource) {
		s.Fetch(s.openAPIURL("apis/" + r.APIVersion)).Has(`
			paths: {"/apis/` + r.APIVersion + `/namespaces/{namespace}/widgets/{name}": {patch: {
				x-kubernetes-group-version-kind: {group: ` + resourceOf(r).Group + `, version: v1, kind: Widget},
				parameters: [..., {name: fieldValidation, in: query}],
				requestBody: {content: {` + wire.StrategicPatch + `: null, ` + wire.MergePatch + `: {}}}}}},
			components: {schemas: {` + modelName(r) + `: {x-kubernetes-group-version-kind: [{kind: Widget}],
				properties: {kind: {type: string}, metadata: {}, spec: {properties: {
					size: {type: integer, description: How large the widget is.}, ports: {x-kubernetes-list-map-keys: [name]}}}}}}}`)

		// This is how controllers learn to merge a kind's lists.
		root := openapi3.NewRoot(s.typed().OpenAPIV3())
		document := must(root.GVSpec(resourceOf(r).GroupVersion()))(t)
		if document.Components.Schemas[modelName(r)+"List"] == nil {
			t.Error("the document lacks the list kind")
		}
		// Other tests' groups come and go meanwhile.
		must(openapi.NewTypeConverter(onlyPaths{s.typed().OpenAPIV3(), []string{"api/v1", "apis/" + r.APIVersion}}, false))(t)
	})
}

// onlyPaths hides all but some of a server's documents.
type onlyPaths struct {
	openapi.Client
	keep []string
}

func (o onlyPaths) Paths() (map[string]openapi.GroupVersion, error) {
	paths, err := o.Client.Paths()
	for path := range paths {
		if !slices.Contains(o.keep, path) {
			delete(paths, path)
		}
	}
	return paths, err
}

func TestOpenAPIv3_HashFollowsTheContent(t *testing.T) {
	s := newSite(t)
	s.define(definition{schema: specSchema(`before: {type: string}`)})
	path := "apis/" + s.group + "/v1"
	stale := s.openAPIURL(path)
	document := s.Fetch(stale).Mentions(`"before"`)
	if caching := document.Header.Get("Cache-Control"); !strings.Contains(caching, "immutable") {
		t.Errorf("Cache-Control = %q, want it immutable", caching)
	}
	s.Header("If-None-Match", document.Header.Get("ETag")).Fetch("/openapi/v3/" + path).Is(304)

	s.redefine(definition{schema: specSchema(`after: {type: string}`)})
	wire.Eventually(t, func() error { return wire.Holds(s.openAPIURL(path) != stale, "the index still names %s", stale) })
	s.Fetch(stale).Is(301).HasHeader("Location", s.openAPIURL(path))
	s.Fetch(s.openAPIURL(path)).Mentions(`"after"`)
	s.Fetch("/openapi/v3/apis/" + s.group + "/v9").Is(404)
}

func TestOpenAPIv2_ParsesAsKubectlDoes(t *testing.T) {
	eachCustomKind(t, func(t *testing.T, s site, r wire.Resource) {
		widget, configMap := modelName(r), "io.k8s.api.core.v1.ConfigMap"
		s.await(s.Header("Accept", wire.JSON), "/openapi/v2", `swagger: "2.0",
			definitions: {`+widget+`: {properties: {spec: {properties: {size: {type: integer}}}}}, `+configMap+`: {properties: {data: {type: object}}}}`)

		models := must(proto.NewOpenAPIData(must(s.typed().OpenAPISchema())(t)))(t)
		for _, name := range []string{widget, configMap} {
			if kind, ok := models.LookupModel(name).(*proto.Kind); !ok || kind.Fields["data"] == nil {
				t.Errorf("the protobuf document describes %s as %v, want a kind with data", name, kind)
			}
		}
	})
}
