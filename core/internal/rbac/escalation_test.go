package rbac_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/filters/request"
)

const (
	notHeld    = "is attempting to grant RBAC permissions not currently held"
	omnipotent = `{verbs: ["*"], apiGroups: ["*"], resources: ["*"]}, {verbs: ["*"], nonResourceURLs: ["*"]}`
)

// as returns the context of a request whose URL has that name.
func (e env) as(who, name string) context.Context {
	return request.NewContext(e.Context(), &request.Info{User: user(who), Name: name})
}

// verdict wants no error if refusal is empty, and else one that says so.
func (e env) verdict(err error, refusal string) {
	e.Helper()
	switch {
	case err == nil && refusal == "":
	case err == nil, refusal == "", !strings.Contains(err.Error(), refusal), !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err):
		e.Errorf("write = %v, want the refusal %q", err, refusal)
	}
}

func mayOnRBAC(verb, resource, names string) string {
	return `{verbs: [` + verb + `], apiGroups: [rbac.authorization.k8s.io], resources: [` + resource + `], resourceNames: [` + names + `]}`
}

func TestEscalation_ARoleHoldsNoMoreThanItsWriter(t *testing.T) {
	named := func(names string) string {
		return `{verbs: [get], apiGroups: [""], resources: [secrets], resourceNames: [` + names + `]}`
	}
	paths := func(paths string) string { return `{verbs: [get], nonResourceURLs: [` + paths + `]}` }
	for name, tc := range map[string]struct{ held, wanted, refusal string }{
		"the same":                  {reads("secrets"), reads("secrets"), ""},
		"held by two rules":         {reads("secrets") + "," + reads("services"), reads("secrets, services"), ""},
		"one resource more":         {reads("secrets"), reads("secrets, services"), `user "ann" (groups=[]) ` + notHeld + ":\n" + `{APIGroups:[""], Resources:["services"], Verbs:["get"]}`},
		"every verb":                {reads("secrets"), `{verbs: [get, "*"], apiGroups: [""], resources: [secrets]}`, `Verbs:["*"]}`},
		"every group":               {reads("secrets"), `{verbs: [get], apiGroups: ["*"], resources: [secrets]}`, notHeld},
		"every resource":            {reads(`secrets, "*/status"`), reads(`"*"`), notHeld},
		"a subresource":             {reads("secrets"), reads("secrets/status"), notHeld},
		"one of every subresource":  {reads(`"*/status"`), reads("secrets/status"), ""},
		"every one of a kind":       {reads("secrets/status"), reads(`"*/status"`), notHeld},
		"fewer names":               {named("a, b"), named("a"), ""},
		"another name":              {named("a"), named("a, b"), `ResourceNames:["b"]`},
		"every name":                {named("a"), reads("secrets"), notHeld},
		"a path below":              {paths(`"/logs/*"`), paths(`/logs/a, "/logs/b/*"`), ""},
		"a path above":              {paths(`"/logs/*"`), paths(`"/*"`), `NonResourceURLs:["/*"]`},
		"a path, by resources":      {`{verbs: [get], apiGroups: ["*"], resources: ["*"]}`, paths("/metrics"), notHeld},
		"by the right to escalate":  {mayOnRBAC("escalate", "clusterroles", ""), omnipotent, ""},
		"by that right on its name": {mayOnRBAC("escalate", "clusterroles", "new"), omnipotent, ""},
		"by that on another name":   {mayOnRBAC("escalate", "clusterroles", "other"), omnipotent, notHeld},
		"by that on Roles":          {mayOnRBAC("escalate", "roles", ""), omnipotent, notHeld},
		"by the right to bind":      {mayOnRBAC("bind", "clusterroles", ""), omnipotent, notHeld},
	} {
		t.Run(name, func(t *testing.T) {
			test(t, func(e env) {
				e.grant("", tc.held)
				_, err := e.write(e.as("ann", "new"), "ClusterRole new", `rules: [`+tc.wanted+`]`)
				e.verdict(err, tc.refusal)
			})
		})
	}
}

func TestEscalation_RightsCountOnlyWhereTheyAreHeld(t *testing.T) {
	test(t, func(e env) {
		e.grant("lab", omnipotent)
		for _, tc := range [][3]string{
			{"Role lab/new", `rules: [` + reads("secrets") + `]`, ""},
			{"Role other/new", `rules: [` + reads("secrets") + `]`, notHeld},
			{"ClusterRole new", `rules: [` + reads("secrets") + `]`, notHeld},
			{"RoleBinding lab/new", binds("ClusterRole", "granted", "bob"), ""},
			{"RoleBinding other/new", binds("ClusterRole", "granted", "bob"), notHeld},
			{"ClusterRoleBinding new", binds("ClusterRole", "granted", "bob"), notHeld},
		} {
			_, err := e.write(e.as("ann", "new"), tc[0], tc[1])
			e.verdict(err, tc[2])
		}
	})
}

func TestEscalation_ABindingNeedsItsRolesRightsOrBind(t *testing.T) {
	for name, tc := range map[string]struct{ held, kind, role, refusal string }{
		"with the role's rights":       {reads("secrets"), "Role", "reader", ""},
		"without them":                 {reads("services"), "Role", "reader", notHeld},
		"with bind":                    {mayOnRBAC("bind", "roles", "reader"), "Role", "reader", ""},
		"with bind on another":         {mayOnRBAC("bind", "roles", "other"), "Role", "reader", notHeld},
		"with bind on the other kind":  {mayOnRBAC("bind", "roles", "reader"), "ClusterRole", "reader", notHeld},
		"with escalate":                {mayOnRBAC("escalate", "roles", ""), "Role", "reader", notHeld},
		"to a role that is yet to be":  {reads("secrets"), "Role", "future", `roles.rbac.authorization.k8s.io "future" not found`},
		"to such a role, but for bind": {mayOnRBAC("bind", "roles", ""), "Role", "future", ""},
	} {
		t.Run(name, func(t *testing.T) {
			test(t, func(e env) {
				e.grant("lab", tc.held)
				e.put("Role lab/reader", `rules: [`+reads("secrets")+`]`)
				e.put("ClusterRole reader", `rules: [`+reads("secrets")+`]`)
				_, err := e.write(e.as("ann", "new"), "RoleBinding lab/new", binds(tc.kind, tc.role, "bob"))
				e.verdict(err, tc.refusal)
			})
		})
	}
}

func TestEscalation_OnlyTheAllPowerfulTouchAggregation(t *testing.T) {
	test(t, func(e env) {
		e.grant("", reads("secrets"))
		e.put("ClusterRole old", selects("a"))
		for id, fields := range map[string]string{"ClusterRole new": selects("a"), "ClusterRole old": ""} {
			_, err := e.write(e.as("ann", ""), id, fields)
			e.verdict(err, "must have cluster-admin privileges")
		}
		e.grant("", omnipotent)
		_, err := e.write(e.as("ann", ""), "ClusterRole new", selects("a"))
		e.verdict(err, "")
	})
}

func TestEscalation_SparesOnlyWritesThatGrantNothing(t *testing.T) {
	test(t, func(e env) {
		strong := `rules: [` + reads("secrets") + `]`
		e.put("ClusterRole strong", strong)
		_, err := e.write(e.as("ann", ""), "ClusterRole strong, finalizers: [example.com/hold]", strong)
		e.verdict(err, "")
		_, err = e.write(e.as("ann", ""), "ClusterRole strong, labels: {part-of: view}", strong)
		e.verdict(err, notHeld)
		_, err = e.write(e.as("root+system:masters", ""), "ClusterRole strong, labels: {part-of: view}", strong)
		e.verdict(err, "")
		_, err = e.write(request.NewContext(e.Context(), &request.Info{}), "ClusterRole other", strong)
		e.verdict(err, "has no user")
	})
}

func TestEscalation_JudgesWhatAdmissionLeaves(t *testing.T) {
	test(t, func(e env) {
		e.Registry.Use(registry.Mutate, func(_ context.Context, w *registry.Write) error {
			w.Object = e.Parse(object("ClusterRole new", `rules: [`+omnipotent+`]`))
			return nil
		})
		_, err := e.write(e.as("ann", ""), "ClusterRole new", "")
		e.verdict(err, notHeld)
	})
}

func TestEscalation_CopesWithListsThatMultiply(t *testing.T) {
	list := func(format string) []any {
		items := make([]any, 2000)
		for i := range items {
			items[i] = strings.ReplaceAll(format, "#", fmt.Sprint(i))
		}
		return items
	}
	for name, tc := range map[string]struct {
		groups, resources, names []any
		refusal                  string
	}{
		"none is held":          {list("g#"), list("r#"), list("n#"), notHeld},
		"all are, by two rules": {list(""), append(list("secrets"), "services"), list("n#"), "more than 100000 rights"},
		"all are, by one rule":  {list(""), list("secrets"), list("n#"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			test(t, func(e env) {
				e.grant("", reads("secrets")+","+reads("services"))
				role := e.Parse(object("ClusterRole vast", ""))
				rule := map[string]any{"verbs": []any{"get"}, "apiGroups": tc.groups, "resources": tc.resources, "resourceNames": tc.names}
				e.Must(unstructured.SetNestedSlice(role.Object, []any{rule}, "rules"))
				_, err := e.Registry.Create(e.as("ann", ""), e.Ref(role), role, registry.Options{})
				if e.verdict(err, tc.refusal); err != nil && len(err.Error()) > 10_000 {
					e.Errorf("the refusal has %d bytes", len(err.Error()))
				}
			})
		})
	}
}
