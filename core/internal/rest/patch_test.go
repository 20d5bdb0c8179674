package rest

import (
	"context"
	"net/http"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/installers"
)

func TestStrategicPatch_MergesASubresourceByItsOwnSchema(t *testing.T) {
	const ropeSchema = `{"type":"object","properties":{"strands":{"type":"array",
		"x-kubernetes-patch-strategy":"merge","x-kubernetes-patch-merge-key":"name",
		"items":{"type":"object","properties":{"name":{"type":"string"}}}}}}`
	e, r := newEnv(t), knot("")
	r.Conventions.StrategicMerge = true
	r.Subresources = []installers.Subresource{{
		Name: "rope", Kind: schema.GroupVersionKind{Group: r.Group, Version: "v1", Kind: "Rope"},
		Format: installers.Format{Schema: func() ([]byte, error) { return []byte(ropeSchema), nil }},
		Storage: installers.Storage{
			Get: func(context.Context, installers.Request) (*unstructured.Unstructured, error) {
				return e.Parse("strands: [{name: old}]"), nil
			},
			Update: func(_ context.Context, _ installers.Request, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
				return obj, nil
			},
		},
	}}
	e.Describe("knots", r)
	e.Create("{apiVersion: example.com/v1, kind: Knot, metadata: {name: a}}")

	rope := e.expect(http.StatusOK, http.MethodPatch, knots+"/a/rope", strategicPatch, `{"strands":[{"name":"new"}]}`)
	if strands, _ := rope.Object["strands"].([]any); len(strands) != 2 {
		t.Errorf("strands = %v, want the old one and the new", strands)
	}
}
