// Package authorization serves authorization.openshift.io: access reviews, and views
// of RBAC's roles and bindings. It stores nothing, and decides nothing by itself.
package authorization

import (
	"context"
	"slices"
	"strings"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// Config has no settings yet.
type Config struct {
	_ [0]func() // not comparable, so that it can gain any field
}

// New returns the installer of access reviews, and of the views of RBAC.
func New(Config) installers.APIInstaller {
	return installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		// As the caller, a view shows and changes no more than RBAC itself would.
		caller := c.Client.AsCaller()
		return kit.Add(c, slices.Concat(reviewer{c.Client}.resources(), views(caller, true), views(caller, false))...)
	})
}

func kind[T any](name string, namespaced bool, columns ...installers.Column) kit.Kind[T] {
	return kit.Kind[T]{Group: "authorization", Name: name, Namespaced: namespaced, NameRule: installers.PathSegment, Columns: columns}
}

// views returns those of a namespace's roles and bindings, or of the cluster's.
func views(caller *installers.Client, namespaced bool) []installers.Resource {
	prefix := "Cluster"
	if namespaced {
		prefix = ""
	}
	roles, bindings := newRoleView(caller, prefix+"Role", namespaced), newBindingView(caller, prefix+"RoleBinding", namespaced)
	policyKind := kind[policy](prefix+"Policy", namespaced, policyColumns("Roles", "roles")...)
	policyKind.Plural = strings.ToLower(prefix) + "policies"
	return []installers.Resource{
		roles.resource(),
		bindings.resource(),
		digest(policyKind, roles, policiesOf),
		digest(kind[policyBinding](prefix+"PolicyBinding", namespaced, policyColumns("Role Bindings", "roleBindings")...), bindings, policyBindingsOf),
	}
}
