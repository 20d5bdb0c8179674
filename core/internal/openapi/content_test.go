package openapi_test

import (
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	openapiv2 "github.com/google/gnostic-models/openapiv2"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/util/proto/validation"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
)

func echo(_ context.Context, _ installers.Request, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return obj, nil
}

// variety has every sort of endpoint.
func variety() []installers.Resource {
	tunnel := resource("example.com", "Tunnel", text)
	tunnel.Versions[0].Status, tunnel.Versions[0].Scale = true, &installers.Scale{}
	tunnel.Subresources = []installers.Subresource{
		{Name: "log", Storage: installers.Storage{Connect: http.NotFoundHandler()}},
		{
			Name: "token", Kind: authenticationv1.SchemeGroupVersion.WithKind("TokenRequest"),
			Format: native.Format[authenticationv1.TokenRequest](), Storage: installers.Storage{Create: echo},
		},
	}
	probe := resource("example.com", "Probe", text)
	probe.Namespaced, probe.Virtual = false, &installers.Storage{Create: echo}
	service := resource("", "Service", "")
	service.Versions[0].Format, service.Conventions.StrategicMerge = native.Format[corev1.Service](), true
	return []installers.Resource{tunnel, probe, service}
}

func TestV3_DescribesWhatIsServed(t *testing.T) {
	var got []string
	for path, item := range newFixture(t, variety()...).v3("apis/example.com/v1").Paths.Paths {
		for method, op := range map[string]*spec3.Operation{"GET": item.Get, "POST": item.Post, "PUT": item.Put, "PATCH": item.Patch, "DELETE": item.Delete} {
			if op == nil {
				continue
			}
			var kind map[string]string
			if err := op.Extensions.GetObject("x-kubernetes-group-version-kind", &kind); err != nil {
				t.Fatal(err)
			}
			got = append(got, strings.TrimPrefix(path, "/apis/example.com/v1/")+" "+method+" "+kind["kind"])
		}
	}
	const all, one = "namespaces/{namespace}/tunnels", "namespaces/{namespace}/tunnels/{name}"
	want := []string{
		all + " DELETE Tunnel", all + " GET Tunnel", all + " POST Tunnel",
		one + " DELETE Tunnel", one + " GET Tunnel", one + " PATCH Tunnel", one + " PUT Tunnel",
		one + "/log GET Tunnel", one + "/log POST Tunnel",
		one + "/scale GET Scale", one + "/scale PATCH Scale", one + "/scale PUT Scale",
		one + "/status GET Tunnel", one + "/status PATCH Tunnel", one + "/status PUT Tunnel",
		one + "/token POST TokenRequest", "probes POST Probe", "tunnels GET Tunnel",
	}
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("operations (-want +got):\n%s", diff)
	}
}

func TestV3_PatchSaysWhatKubectlMayUse(t *testing.T) {
	f := newFixture(t, variety()...)
	for name, strategic := range map[string]bool{"api/v1": true, "apis/example.com/v1": false} {
		for path, item := range f.v3(name).Paths.Paths {
			if item.Patch == nil {
				continue
			}
			if _, got := item.Patch.RequestBody.Content["application/strategic-merge-patch+json"]; got != strategic {
				t.Errorf("%s lists strategic merge = %t, want %t", path, got, strategic)
			}
			for _, name := range []string{"fieldValidation", "dryRun"} {
				if !slices.ContainsFunc(item.Patch.Parameters, func(p *spec3.Parameter) bool { return p.Name == name && p.In == "query" }) {
					t.Errorf("%s lacks the parameter %s", path, name)
				}
			}
		}
	}
}

func TestV3_NamesTheSelectableFields(t *testing.T) {
	tunnel := resource("example.com", "Tunnel", text)
	f := newFixture(t, tunnel)
	before := f.url("apis/example.com/v1")
	tunnel.Versions[0].SelectableFields = []installers.SelectableField{{Name: "peer", Path: "spec"}}
	f.set(tunnel)
	if f.url("apis/example.com/v1") == before {
		t.Error("the document kept its hash")
	}
	for _, kind := range []string{"Tunnel", "TunnelList"} {
		got := f.v3("apis/example.com/v1").Components.Schemas["com.example.v1."+kind].Extensions["x-kubernetes-selectable-fields"]
		if diff := cmp.Diff([]any{map[string]any{"fieldPath": "peer"}}, got); diff != "" {
			t.Errorf("%s: %s", kind, diff)
		}
	}
}

func TestDocuments_ShapeStrategicMergesAsTheGoTypeDoes(t *testing.T) {
	before := []byte(`{"metadata":{"finalizers":["a","b"],"labels":{"a":"1"}},"spec":{"ports":[{"port":1},{"port":2}]}}`)
	after := []byte(`{"metadata":{"finalizers":["b"],"labels":{"a":"2"}},"spec":{"ports":[{"port":2,"name":"x"}]}}`)
	want, err := strategicpatch.CreateTwoWayMergePatch(before, after, corev1.Service{})
	if err != nil {
		t.Fatal(err)
	}
	f := newFixture(t, variety()...)
	const name = "io.k8s.api.core.v1.Service"
	v3 := f.v3("api/v1").Components.Schemas
	_, v2 := f.v2()
	for version, meta := range map[string]strategicpatch.LookupPatchMeta{
		"v3": strategicpatch.PatchMetaFromOpenAPIV3{Schema: v3[name], SchemaList: v3},
		"v2": strategicpatch.NewPatchMetaFromOpenAPI(v2.LookupModel(name)),
	} {
		if got, err := strategicpatch.CreateTwoWayMergePatchUsingLookupPatchMeta(before, after, meta); err != nil || string(got) != string(want) {
			t.Errorf("%s: patch = %s, %v; want %s", version, got, err, want)
		}
	}
}

func TestDocuments_ResolveTheirReferences(t *testing.T) {
	f := newFixture(t, variety()...)
	for _, url := range []string{f.url("api/v1"), f.url("apis/example.com/v1"), "/openapi/v2"} {
		body := f.get(url).Body.String()
		refs := regexp.MustCompile(`"\$ref":"#/(?:definitions|components/schemas)/([^"]*)"`).FindAllStringSubmatch(body, -1)
		if len(refs) == 0 || len(refs) != strings.Count(body, `"$ref"`) {
			t.Errorf("%s has %d references, of which %d are well formed", url, strings.Count(body, `"$ref"`), len(refs))
		}
		for _, ref := range refs {
			if n := strings.Count(body, `"`+ref[1]+`":{`); n != 1 {
				t.Fatalf("%s defines %q %d times", url, ref[1], n)
			}
		}
	}
}

func TestV2_ProtobufPartsAddUpToTheJSON(t *testing.T) {
	f := newFixture(t, variety()...)
	want, err := openapiv2.ParseDocument(f.get("/openapi/v2").Body.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := f.v2(); !proto.Equal(got, want) {
		t.Error("the two forms differ")
	}
}

func TestV2_KubectlAcceptsWhatTheServerDoes(t *testing.T) {
	for name, tc := range map[string]struct{ schema, value, refusal string }{
		"wrong type":     {`{"type":"integer"}`, `"x"`, "invalid type"},
		"unknown field":  {`{"type":"object","properties":{"a":{"type":"string"}}}`, `{"b":1}`, `unknown field "b"`},
		"missing field":  {`{"type":"object","required":["a"],"properties":{"a":{"type":"string"}}}`, `{}`, "missing required field"},
		"defaulted":      {`{"type":"object","required":["a"],"properties":{"a":{"type":"string","default":"x"}}}`, `{}`, ""},
		"required null":  {`{"type":"object","required":["a"],"properties":{"a":{"type":"string","nullable":true}}}`, `{"a":null}`, ""},
		"null in a list": {`{"type":"array","items":{"type":"string","nullable":true}}`, `[null]`, ""},
		"null in a map":  {`{"type":"object","additionalProperties":{"type":"string","nullable":true}}`, `{"a":null}`, ""},
		"kept unknown":   {`{"type":"object","x-kubernetes-preserve-unknown-fields":true,"properties":{"a":{"type":"string"}}}`, `{"b":null}`, ""},
		"int or string":  {`{"x-kubernetes-int-or-string":true,"anyOf":[{"type":"integer"},{"type":"string"}]}`, `"5%"`, ""},
		"embedded": {
			`{"type":"object","x-kubernetes-embedded-resource":true,"properties":{"a":{"type":"string"}}}`,
			`{"apiVersion":"v1","kind":"A","metadata":{"name":"x"},"a":"b"}`, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var obj any
			if err := json.Unmarshal([]byte(`{"apiVersion":"example.com/v1","kind":"Tunnel","metadata":{"name":"a"},"spec":`+tc.value+`}`), &obj); err != nil {
				t.Fatal(err)
			}
			_, models := newFixture(t, resource("example.com", "Tunnel", tc.schema)).v2()
			errs := validation.ValidateModel(obj, models.LookupModel("com.example.v1.Tunnel"), "Tunnel")
			if tc.refusal == "" && len(errs) > 0 || tc.refusal != "" && (len(errs) != 1 || !strings.Contains(errs[0].Error(), tc.refusal)) {
				t.Errorf("errors = %v, want %q", errs, tc.refusal)
			}
		})
	}
}
