package rbac_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/store"
)

func TestAuthorize_GrantsOnlyWhatARuleNames(t *testing.T) {
	for name, tc := range map[string]struct {
		rule             string
		allowed, refused []string
	}{
		"a verb on a resource": {
			reads("secrets"),
			[]string{"ann get secrets", "ann get secrets lab/a"},
			[]string{"ann list secrets", "ann GET secrets", "ann get secrets/status", "ann get secrets.other", "ann get /secrets", "bob get secrets", "bob+ann get secrets"},
		},
		"everything but paths": {
			`{verbs: ["*"], apiGroups: ["*"], resources: ["*"]}`,
			[]string{"ann escalate things.other/log lab/a"}, []string{"ann get /version"},
		},
		"a subresource": {
			reads("services/status"),
			[]string{"ann get services/status"}, []string{"ann get services", "ann get services/proxy", "ann get secrets/status"},
		},
		"a subresource of anything": {
			reads(`"*/status"`),
			[]string{"ann get services/status"}, []string{"ann get services", "ann get status", "ann get services/proxy"},
		},
		"no other wildcards": {
			reads(`"services/*", "sec*", "*/*"`),
			nil, []string{"ann get services", "ann get services/status", "ann get secrets"},
		},
		"a subresource with a slash": {
			reads("userextras/example.com/scope"),
			[]string{"ann get userextras/example.com/scope"}, []string{"ann get userextras/example.com"},
		},
		"names": {
			`{verbs: ["*"], apiGroups: [""], resources: [secrets], resourceNames: [a, "*"]}`,
			[]string{"ann get secrets lab/a", "ann watch secrets lab/a"}, []string{"ann get secrets lab/b", "ann list secrets lab", "ann create secrets lab"},
		},
		"paths": {
			`{verbs: [get], nonResourceURLs: [/metrics, "/logs/*"]}`,
			[]string{"ann get /metrics", "ann get /logs/", "ann get /logs/a/b"},
			[]string{"ann post /metrics", "ann get /metrics/a", "ann get /logs", "ann get metrics"},
		},
		"every path": {`{verbs: ["*"], nonResourceURLs: ["*"]}`, []string{"ann put /controllers"}, []string{"ann get secrets"}},
	} {
		t.Run(name, func(t *testing.T) {
			test(t, func(e env) {
				e.grant("", tc.rule)
				e.allows(tc.allowed...)
				e.refuses(tc.refused...)
			})
		})
	}
}

func TestAuthorize_FindsNoSubresourceInAResourcesName(t *testing.T) {
	test(t, func(e env) {
		e.grant("", reads(`"*/status"`))
		got, err := e.rbac.Authorize(e.Context(), filters.Access{User: user("ann"), Verb: "get", Resource: "services/status"})
		if got.Allowed || err != nil {
			e.Errorf("Authorize = %+v, %v; want a refusal, as in Kubernetes", got, err)
		}
	})
}

func TestAuthorize_KeepsARoleBindingInItsNamespace(t *testing.T) {
	test(t, func(e env) {
		e.grant("lab", reads("secrets")+`, {verbs: [get], nonResourceURLs: [/metrics]}`)
		e.put("Role other/granted", `rules: [`+reads("configmaps")+`]`)
		e.put("RoleBinding lab/local", binds("Role", "granted", "bob"))
		e.allows("ann get secrets lab")
		e.refuses("ann get secrets other", "ann get secrets", "ann get /metrics", "bob get secrets lab", "bob get configmaps lab", "bob get configmaps other")
	})
}

func TestAuthorize_SaysWhichBindingDecided(t *testing.T) {
	test(t, func(e env) {
		e.put("Role lab/reader", `rules: [`+reads("secrets")+`]`)
		e.put("RoleBinding lab/team", `roleRef: {kind: Role, name: reader},
			subjects: [{kind: Group, name: staff}, {kind: ServiceAccount, name: near}, {kind: ServiceAccount, name: far, namespace: other}]`)
		e.put("ClusterRoleBinding early", binds("ClusterRole", "future", "cy"))
		const allowed = `RBAC: allowed by RoleBinding "team/lab" of Role "reader" to `
		for who, want := range map[string]string{
			"ann+staff":                       allowed + `Group "staff"`,
			"cy+staff":                        allowed + `Group "staff"`,
			"system:serviceaccount:lab:near":  allowed + `ServiceAccount "near/lab"`,
			"system:serviceaccount:other:far": allowed + `ServiceAccount "far/other"`,
			"system:serviceaccount:lab:far":   "",
			"staff":                           "",
			"near":                            "",
			"cy":                              `RBAC: clusterrole.rbac.authorization.k8s.io "future" not found`,
		} {
			if got := e.decide(who + " get secrets lab"); got.Reason != want || got.Allowed != strings.HasPrefix(want, allowed) {
				e.Errorf("%s: %+v, want the reason %q", who, got, want)
			}
		}
	})
}

func TestAuthorize_ObeysAWriteAsSoonAsItReturns(t *testing.T) {
	test(t, func(e env) {
		e.grant("lab", reads("secrets"))
		e.put("RoleBinding lab/second", binds("ClusterRole", "granted", "ann"))
		e.remove("RoleBinding lab/granted")
		e.allows("ann get secrets lab")

		e.put("RoleBinding lab/second", binds("ClusterRole", "granted", "bob"))
		e.refuses("ann get secrets lab")
		e.put("ClusterRole granted", `rules: [`+reads("services")+`]`)
		e.refuses("bob get secrets lab")
		e.allows("bob get services lab")
		e.restart().allows("bob get services lab")

		e.remove("ClusterRole granted")
		e.refuses("bob get services lab")
		e.allows("root+system:masters delete secrets lab", "root+system:masters put /controllers")
	})
}

func TestAuthorize_TakesNothingFromAnUnreadableRole(t *testing.T) {
	test(t, func(e env) {
		e.grant("", reads("secrets"))
		record, err := e.Store.Get(e.Context(), e.Ref(e.Parse(object("ClusterRole granted", ""))).Key())
		e.Must(err)
		value := store.Value{Body: []byte(`{"rules":[{"verbs":["get"],"apiGroups":[""],"resources":["secrets"],"resourceNames":"a"}]}`)}
		_, err = e.Store.Commit(e.Context(), []store.Op{{Action: store.Put, Key: record.Key, If: record.Version, Value: value}})
		e.Must(err)
		e.Settle()
		e.refuses("ann get secrets lab/b")
	})
}

func TestGrantGroups_ReplacesWhatAPluginOwns(t *testing.T) {
	test(t, func(e env) {
		e.WantIdle(func() { e.rbac.GrantGroups("plugin", []string{"net.test", "time.test"}) })
		e.allows("plugin update links.net.test/status", "plugin list clocks.time.test lab")
		e.refuses("plugin get secrets lab", "plugin get /metrics", "ann+plugin get links.net.test")
		e.rbac.GrantGroups("plugin", []string{"time.test"})
		e.refuses("plugin get links.net.test")
		e.rbac.GrantGroups("plugin", nil)
		e.refuses("plugin list clocks.time.test lab")
	})
}

func TestRules_ListsWhatIsHeldAndWhatIsMissing(t *testing.T) {
	test(t, func(e env) {
		e.grant("", reads("services"))
		for _, namespace := range []string{"lab", "other"} {
			e.put("Role "+namespace+"/reader", `rules: [`+reads(namespace+"-things")+`]`)
			e.put("RoleBinding "+namespace+"/reader", binds("Role", "reader", "ann"))
			e.put("RoleBinding lab/for-"+namespace, binds("Role", "future", "ann"))
		}
		rules, missing := e.rbac.Rules(user("ann"), "lab")
		var got []string
		for _, rule := range rules {
			got = append(got, rule.Resources...)
		}
		if want := []string{"services", "lab-things", `role.rbac.authorization.k8s.io "future" not found`}; !slices.Equal(append(got, missing...), want) {
			e.Errorf("Rules = %q and %q, want %q", got, missing, want)
		}
	})
}
