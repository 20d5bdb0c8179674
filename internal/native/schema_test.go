package native

import (
	"cmp"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native/layout"
)

type definition = apiextensionsv1.CustomResourceDefinition

// lookup returns the part of a format's schema at a path like spec.ports[].port.
func lookup(t *testing.T, format installers.Format, path string) *layout.Schema {
	t.Helper()
	text, err := format.Schema()
	if err != nil {
		t.Fatal(err)
	}
	var s *layout.Schema
	if err := json.Unmarshal(text, &s); err != nil {
		t.Fatal(err)
	}
	for step := range strings.SplitSeq(path, ".") {
		name, enter := strings.CutSuffix(step, "[]")
		if s = s.Properties[name]; s == nil {
			t.Fatalf("the schema has no %s in %s", name, path)
		}
		if enter {
			s = cmp.Or(s.Items, s.AdditionalProperties)
		}
	}
	return s
}

func TestSchema_FollowsMarkersAndTags(t *testing.T) {
	service, meta := Format[corev1.Service](), Format[metav1.ObjectMeta]()
	intOrString := layout.Schema{IntOrString: true, AnyOf: []*layout.Schema{{Type: "integer"}, {Type: "string"}}}
	for _, tc := range []struct {
		format installers.Format
		path   string
		want   layout.Schema
	}{
		{service, "metadata", layout.Schema{Type: "object"}},
		{service, "spec.ports", layout.Schema{
			Type: "array", ListType: "map", ListMapKeys: []string{"port", "protocol"}, PatchStrategy: "merge", PatchMergeKey: "port",
		}},
		{service, "spec.ports[]", layout.Schema{Type: "object", Required: []string{"port"}}},
		{service, "spec.ports[].port", layout.Schema{Type: "integer", Format: "int32", Default: 0.0}},
		{service, "spec.ports[].protocol", layout.Schema{Type: "string", Default: "TCP", Enum: []string{"SCTP", "TCP", "UDP"}}},
		{service, "spec.ports[].targetPort", intOrString},
		{service, "spec.selector", layout.Schema{Type: "object", MapType: "atomic"}},
		{meta, "finalizers", layout.Schema{Type: "array", ListType: "set", PatchStrategy: "merge"}},
		{meta, "ownerReferences[]", layout.Schema{Type: "object", MapType: "atomic", Required: []string{"apiVersion", "kind", "name", "uid"}}},
		{meta, "creationTimestamp", layout.Schema{Type: "string", Format: "date-time"}},
		{meta, "managedFields[].fieldsV1", layout.Schema{Type: "object", PreserveUnknown: true}},
		{Format[corev1.Secret](), "data[]", layout.Schema{Type: "string", Format: "byte"}},
		{Format[corev1.ResourceQuota](), "spec.hard[]", intOrString},
		{Format[definition](), "spec.versions[].schema.openAPIV3Schema.not", layout.Schema{Type: "object", PreserveUnknown: true, MapType: "atomic"}},
	} {
		got := lookup(t, tc.format, tc.path)
		got.Description, got.Properties, got.Items, got.AdditionalProperties = "", nil, nil, nil
		if diff := gocmp.Diff(&tc.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.path, diff)
		}
	}
}

func TestSchema_IsDescribed(t *testing.T) {
	for _, tc := range []struct {
		format     installers.Format
		path, want string
	}{
		{Format[corev1.Service](), "kind", metav1.TypeMeta{}.SwaggerDoc()["kind"]},
		{Format[corev1.Service](), "spec.ports[]", corev1.ServicePort{}.SwaggerDoc()[""]},
		{Format[corev1.Service](), "spec.ports[].port", corev1.ServicePort{}.SwaggerDoc()["port"]},
		{Format[definition](), "spec.scope", "Namespaced or Cluster. It cannot be changed."},
		{Format[definition](), "spec.versions[].name", "The version, as in v1 or v2beta1."},
	} {
		if got := lookup(t, tc.format, tc.path).Description; got != tc.want {
			t.Errorf("description of %s = %q, want %q", tc.path, got, tc.want)
		}
	}
}

func TestSchema_SaysHowToAddAType(t *testing.T) {
	if _, err := Format[corev1.Binding]().Schema(); err == nil || !strings.Contains(err.Error(), "go generate") {
		t.Errorf("Schema of a Binding = %v, want an error with the way out", err)
	}
}

func TestPackage_LinksNoAPIGroup(t *testing.T) {
	deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for dep := range strings.FieldsSeq(string(deps)) {
		if strings.HasPrefix(dep, "k8s.io/api/") || strings.Contains(dep, "apiserver") || strings.Contains(dep, "cel-go") {
			t.Errorf("native links %s", dep)
		}
	}
}
