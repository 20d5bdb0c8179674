package rbac_test

import (
	"fmt"
	"testing"

	"github.com/outrigger-project/outrigger/core/internal/rbac"
	"github.com/outrigger-project/outrigger/core/internal/registry/registrytest"
	"github.com/outrigger-project/outrigger/filters"
)

// BenchmarkAuthorize asks about one user among others who are bound in the same
// namespace, and who is also bound in other namespaces.
func BenchmarkAuthorize(b *testing.B) {
	for _, bindings := range []int{0, 1000} {
		b.Run(fmt.Sprintf("beside %d bindings", bindings), func(b *testing.B) {
			e := registrytest.New(b)
			e.Create(object("ClusterRole reader", "rules: ["+reads("configmaps")+"]"))
			for i := range bindings / 2 {
				e.Create(object(fmt.Sprint("RoleBinding lab/other", i), binds("ClusterRole", "reader", fmt.Sprint("user", i))))
				e.Create(object(fmt.Sprintf("RoleBinding site%d/ann", i), binds("ClusterRole", "reader", "ann")))
			}
			e.Create(object("RoleBinding lab/zz", binds("ClusterRole", "reader", "ann")))
			authorizer, err := rbac.New(b.Context(), e.Store, e.Registry, e.Log)
			if err != nil {
				b.Fatal(err)
			}
			access := filters.Access{User: user("ann+system:authenticated"), Verb: "get", Resource: "configmaps", Namespace: "lab"}
			b.ReportAllocs()
			for b.Loop() {
				if decision, err := authorizer.Authorize(b.Context(), access); err != nil || !decision.Allowed {
					b.Fatal(decision, err)
				}
			}
		})
	}
}
