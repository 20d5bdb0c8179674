package events_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/events"
	"github.com/outrigger-project/outrigger/core/internal/registry/registrytest"
)

func TestWarn_RecordsEachThingOnce(t *testing.T) {
	const role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: "
	for name, tc := range map[string]struct{ manifest, namespace string }{
		"in the object's namespace":     {"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: lab}}", "lab"},
		"in default, if it has none":    {role + "{name: a}}", "default"},
		"whatever its name holds":       {role + "{name: 'system:A'}}", "default"},
		"however long its name is, too": {role + "{name: " + strings.Repeat("a", 253) + "}}", "default"},
	} {
		t.Run(name, func(t *testing.T) {
			env := registrytest.New(t)
			obj := env.Create(tc.manifest)
			for _, message := range []string{"no link", "no link", "no carrier"} {
				if err := events.Warn(t.Context(), env.Registry, obj, "Failed", message); err != nil {
					t.Fatal(err)
				}
			}
			found := 0
			version := env.Registry.Ref(corev1.Resource("events"), "", "").Version
			err := env.Registry.Each(t.Context(), version, tc.namespace, func(event *unstructured.Unstructured) error {
				if uid, _, _ := unstructured.NestedString(event.Object, "involvedObject", "uid"); uid == string(obj.GetUID()) {
					found++
				}
				return nil
			})
			if err != nil || found != 2 {
				t.Errorf("found %d events, %v; want 2", found, err)
			}
		})
	}
}
