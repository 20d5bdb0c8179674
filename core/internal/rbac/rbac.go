// Package rbac authorizes requests by the stored roles and bindings. It also
// keeps users from granting more than they hold, fills in aggregated
// ClusterRoles, and creates the default ones.
package rbac

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/mirror"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/work"
	"github.com/outrigger-project/outrigger/store"
)

// The four resources.
const (
	roles               = "roles"
	clusterRoles        = "clusterroles"
	roleBindings        = "rolebindings"
	clusterRoleBindings = "clusterrolebindings"
)

func qualified(resource string) kschema.GroupResource {
	return kschema.GroupResource{Group: rbacv1.GroupName, Resource: resource}
}

// Authorizer answers from memory. A change to a role or a binding is in force by
// the time its write returns.
type Authorizer struct {
	registry    *registry.Registry
	log         *slog.Logger
	policy      *policy
	mirrors     []*mirror.Mirror
	aggregation *work.Queue[string]
	chain       filters.Authorizer
	// kinds, if set, is what the roles for installed kinds are made from.
	kinds *catalog.Catalog
}

// New loads the stored policy, and adds the escalation check to reg.
func New(ctx context.Context, st store.Store, reg *registry.Registry, log *slog.Logger) (*Authorizer, error) {
	a := &Authorizer{registry: reg, log: log, policy: newPolicy()}
	a.chain = a.Authorize
	a.aggregation = work.New(work.Config[string]{Name: "ClusterRole aggregation", Log: log, Handle: a.aggregate})
	for _, resource := range []string{roles, clusterRoles, roleBindings, clusterRoleBindings} {
		m, err := mirror.Load(ctx, st, qualified(resource).String(), func(changes []mirror.Change) { a.apply(resource, changes) })
		if err != nil {
			return nil, err
		}
		reg.Await(m)
		a.mirrors = append(a.mirrors, m)
	}
	// Prepare follows mutating admission, and no option skips it.
	reg.Use(registry.Prepare, a.checkEscalation)
	return a, nil
}

// Run follows the stored policy until ctx ends. Writes to it wait for Run.
func (a *Authorizer) Run(ctx context.Context) error {
	var loops []controller.Loop
	for _, m := range a.mirrors {
		loops = append(loops, m.Run)
	}
	return controller.Run(ctx, loops...)
}

// CatchUp returns once every change up to v is in force. A watch can show one sooner.
func (a *Authorizer) CatchUp(ctx context.Context, v store.Version) error {
	for _, m := range a.mirrors {
		if err := m.CatchUp(ctx, v); err != nil {
			return err
		}
	}
	return nil
}

func (a *Authorizer) apply(resource string, changes []mirror.Change) {
	for _, change := range changes {
		var key objectKey
		key.namespace, key.name = registry.SplitID(change.ID)
		var err error
		if resource == roles || resource == clusterRoles {
			err = a.policy.setRole(key, change.Record)
		} else {
			err = a.policy.setBinding(key, change.Record)
		}
		if resource == clusterRoles && strings.HasPrefix(key.name, kindsRole) {
			a.aggregation.Add(key.name)
		}
		if err != nil {
			a.log.Error("unreadable RBAC object grants nothing; replace or delete it", "resource", resource, "id", change.ID, "error", err)
		}
	}
	if resource == clusterRoles {
		for _, name := range a.policy.aggregatedRoles() {
			a.aggregation.Add(name)
		}
	}
}

// GrantGroups gives user every right on the resources of the given API groups,
// in place of those of an earlier call. Nothing is stored.
func (a *Authorizer) GrantGroups(user string, groups []string) {
	a.policy.setOwned(user, slices.Clone(groups))
}

// EscalateBy has authorize say who may "escalate" and "bind", in place of the roles
// alone. It must be called before the first write.
func (a *Authorizer) EscalateBy(authorize filters.Authorizer) { a.chain = authorize }

// Inherent allows what takes no stored role: everything to system:masters, and
// what GrantGroups has granted.
func (a *Authorizer) Inherent(ctx context.Context, access filters.Access) filters.Decision {
	if isMaster(access.User) {
		return filters.Decision{Allowed: true}
	}
	if anyAllows(a.policy.ownedBy(ctx, access.User.Name), &access) {
		return filters.Decision{Allowed: true, Reason: "allowed as the owner of the API group"}
	}
	return filters.Decision{}
}

// InherentRules is Inherent as rules.
func (a *Authorizer) InherentRules(user *request.User) (rules []rbacv1.PolicyRule) {
	if isMaster(user) {
		rules = Everything()
	}
	return append(rules, a.policy.ownedBy(context.Background(), user.Name)...)
}

// Authorize is a filters.Authorizer. It never fails.
func (a *Authorizer) Authorize(ctx context.Context, access filters.Access) (filters.Decision, error) {
	decision := a.Inherent(ctx, access)
	if decision.Allowed {
		return decision, nil
	}
	missing := a.policy.visit(access.User, access.Namespace, func(rules []rbacv1.PolicyRule, g *grant) bool {
		if anyAllows(rules, &access) {
			decision = filters.Decision{Allowed: true, Reason: g.reason}
			for _, key := range g.grounds {
				a.policy.grounds.Note(ctx, key)
			}
		}
		return !decision.Allowed
	})
	if !decision.Allowed && len(missing) > 0 {
		decision.Reason = "RBAC: " + strings.Join(missing, ", ")
	}
	return decision, nil
}

func anyAllows(rules []rbacv1.PolicyRule, access *filters.Access) bool {
	for i := range rules {
		if allows(&rules[i], access) {
			return true
		}
	}
	return false
}

// Rules returns what user may do in a namespace, and a complaint for each role
// that is bound to it but does not exist. The rules are shared and read-only.
func (a *Authorizer) Rules(user *request.User, namespace string) (rules []rbacv1.PolicyRule, missing []string) {
	rules = a.InherentRules(user)
	missing = a.policy.visit(user, namespace, func(more []rbacv1.PolicyRule, _ *grant) bool {
		rules = append(rules, more...)
		return true
	})
	return rules, missing
}

func isMaster(user *request.User) bool { return slices.Contains(user.Groups, request.GroupMasters) }

// Everything returns the rules that allow all there is.
func Everything() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		{Verbs: []string{all}, APIGroups: []string{all}, Resources: []string{all}},
		{Verbs: []string{all}, NonResourceURLs: []string{all}},
	}
}
