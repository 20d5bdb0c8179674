package rbac

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
)

// kindsRole, with a default role's name after it, is the ClusterRole that gives
// that role its rights to installed kinds.
const kindsRole = "system:installed-kinds:"

func levels() []installers.Role {
	return []installers.Role{installers.RoleView, installers.RoleEdit, installers.RoleAdmin}
}

// AggregateKinds has RunAggregation give view, edit and admin the rights that the
// resources in kinds ask for. That must not run before kinds is complete, or each
// start would take rights away and give them back.
func (a *Authorizer) AggregateKinds(kinds *catalog.Catalog) { a.kinds = kinds }

func (a *Authorizer) kindsChanged() {
	for _, level := range levels() {
		a.aggregation.Add(kindsRole + string(level))
	}
}

// keepKindsRole makes a level's role hold just the rules that are due. Unlike a
// default role it loses others, since a kind can go away and its name be taken.
func (a *Authorizer) keepKindsRole(ctx context.Context, level installers.Role) error {
	want := plainRole(kindsRole+string(level), string(level), kindRules(a.kinds.Table(), level)...)
	if _, exists := a.policy.rulesOf(objectKey{name: want.Name}); !exists && len(want.Rules) == 0 {
		return nil
	}
	return a.registry.Transact(ctx, false, func(v *registry.View) error {
		return ensure(ctx, v, a.registry.Ref(qualified(clusterRoles), "", want.Name), want, setRules)
	})
}

func setRules(have, want *rbacv1.ClusterRole) (changed bool) {
	changed = have.AggregationRule != nil || !slices.EqualFunc(have.Rules, want.Rules, sameRule)
	have.AggregationRule, have.Rules = nil, want.Rules
	return changed
}

// kindRules returns what level gets beyond the levels below it. A resource chooses
// only a level: each rule is made here, from its own name.
func kindRules(table *catalog.Table, level installers.Role) (rules []rbacv1.PolicyRule) {
	for _, r := range table.Resources() {
		if r.MinRole == "" {
			continue
		}
		readable, writable, actions := partsOf(r)
		if r.MinRole == level {
			rules = append(rules, allow(readVerbs(), r.Group, readable...))
		}
		if r.MinRole == level && level != installers.RoleView || r.MinRole == installers.RoleView && level == installers.RoleEdit {
			rules = append(rules, allow(writeVerbs(), r.Group, writable...))
			if len(actions) > 0 {
				rules = append(rules, allow(slices.Concat(readVerbs(), writeVerbs()), r.Group, actions...))
			}
		}
	}
	return rules
}

// partsOf sorts a resource and its subresources. Status is for controllers to write.
// Virtual subresources are for writers alone, since even a get may open a console.
func partsOf(r *catalog.Resource) (readable, writable, actions []string) {
	readable, writable = []string{r.Plural}, []string{r.Plural}
	if slices.ContainsFunc(r.Versions, func(v installers.Version) bool { return v.Status }) {
		readable = append(readable, r.Plural+"/status")
	}
	if slices.ContainsFunc(r.Versions, func(v installers.Version) bool { return v.Scale != nil }) {
		readable, writable = append(readable, r.Plural+"/scale"), append(writable, r.Plural+"/scale")
	}
	for _, sub := range r.Subresources {
		actions = append(actions, r.Plural+"/"+sub.Name)
	}
	return readable, writable, actions
}
