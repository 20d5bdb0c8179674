package rbac_test

import (
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestBootstrap_GivesEachRoleItsRightsWithoutAController(t *testing.T) {
	test(t, func(e env) {
		e.Must(e.rbac.Bootstrap(e.Context()))
		const stranger, guest = "system:anonymous+system:unauthenticated ", "guest+system:authenticated "
		e.allows(stranger+"get /healthz/ready", stranger+"get /readyz", stranger+"get /version",
			guest+"get /apis/a/v1", guest+"get /openapi/v3", guest+"create selfsubjectreviews.authentication.k8s.io")
		e.refuses(stranger+"get /apis", stranger+"create selfsubjectreviews.authentication.k8s.io",
			guest+"get /controllers", guest+"list namespaces", guest+"create tokenreviews.authentication.k8s.io")

		const plugin = "system:plugin:a+system:plugins "
		e.allows(plugin + "watch peers.outrigger.io")
		e.refuses(plugin+"delete peers.outrigger.io", plugin+"get peers.outrigger.io/proxy", guest+"list peers.outrigger.io")

		for _, role := range []string{"view", "edit", "admin", "cluster-admin"} {
			e.put("RoleBinding lab/"+role, binds("ClusterRole", role, role))
		}
		e.allows("view list configmaps lab", "view get namespaces lab/lab",
			"edit list configmaps lab", "edit get secrets lab", "edit create serviceaccounts/token lab",
			"admin list configmaps lab", "admin delete secrets lab", "admin create rolebindings.rbac.authorization.k8s.io lab",
			"cluster-admin update resourcequotas lab")
		e.refuses("view get secrets lab", "view create configmaps lab",
			"edit get roles.rbac.authorization.k8s.io lab", "edit update endpoints lab",
			"admin update resourcequotas lab", "admin delete namespaces lab/lab", "admin escalate roles.rbac.authorization.k8s.io lab")
	})
}

func TestBootstrap_WritesNothingTheSecondTime(t *testing.T) {
	test(t, func(e env) {
		var servers errgroup.Group
		for range 3 {
			server := e.restart()
			servers.Go(func() error { return server.rbac.Bootstrap(e.Context()) })
		}
		e.Must(servers.Wait())
		e.WantIdle(func() {
			again := e.restart()
			again.Must(again.rbac.Bootstrap(e.Context()))
			again.Start(again.rbac.RunAggregation)
		})
	})
}

func TestBootstrap_AddsWhatIsLackingAndRemovesNoRight(t *testing.T) {
	const (
		frozen   = `, annotations: {rbac.authorization.kubernetes.io/autoupdate: "false"}`
		discover = "ann+system:authenticated get /apis"
		view     = "viewer get configmaps"
	)
	for name, tc := range map[string]struct {
		id, fields       string
		allowed, refused []string
	}{
		"a rule":         {"ClusterRole system:discovery", `rules: [` + reads("extras") + `]`, []string{discover, "ann+system:authenticated get extras"}, nil},
		"a subject":      {"ClusterRoleBinding system:discovery", binds("ClusterRole", "system:discovery", "bob"), []string{discover, "bob get /apis"}, nil},
		"a label":        {"ClusterRole system:aggregate-to-view", "", []string{view}, nil},
		"a selector":     {"ClusterRole view", selects("extras"), []string{view}, nil},
		"an aggregation": {"ClusterRole view", "", []string{view}, nil},
		"fixed rules":    {"ClusterRole system:discovery", selects("extras"), []string{discover}, nil},

		"not to a frozen role":       {"ClusterRole system:discovery" + frozen, "", nil, []string{discover}},
		"not to a frozen binding":    {"ClusterRoleBinding system:discovery" + frozen, binds("ClusterRole", "system:discovery", "bob"), nil, []string{discover}},
		"not to a binding of others": {"ClusterRoleBinding system:discovery", binds("ClusterRole", "cluster-admin", "bob"), nil, []string{"ann+system:authenticated get secrets"}},
	} {
		t.Run(name, func(t *testing.T) {
			test(t, func(e env) {
				e.put(tc.id, tc.fields)
				e.put("ClusterRoleBinding viewer", binds("ClusterRole", "view", "viewer"))
				e.Must(e.rbac.Bootstrap(e.Context()))
				e.Start(e.rbac.RunAggregation)
				e.Settle()
				e.allows(tc.allowed...)
				e.refuses(tc.refused...)
				e.WantIdle(func() { e.Must(e.rbac.Bootstrap(e.Context())) })
			})
		})
	}
}

func TestBootstrap_LetsALabelledRoleFlowFromViewToAdmin(t *testing.T) {
	test(t, func(e env) {
		e.Must(e.rbac.Bootstrap(e.Context()))
		e.Start(e.rbac.RunAggregation)
		e.put("RoleBinding lab/admin", binds("ClusterRole", "admin", "ann"))
		e.put(`ClusterRole apples, labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}`, `rules: [`+reads("apples")+`]`)
		e.Settle()
		e.allows("ann get apples lab")
	})
}

func TestBootstrap_GetsPastADamagedDefault(t *testing.T) {
	test(t, func(e env) {
		e.put("ClusterRole view, annotations: {note: soon-to-be-damaged}", "")
		e.Settle()
		e.Damage("soon-to-be-damaged")
		again := e.restart()
		e.Must(again.rbac.Bootstrap(e.Context()))
		again.allows("ann+system:authenticated get /apis")
	})
}
