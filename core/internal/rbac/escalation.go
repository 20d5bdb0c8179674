package rbac

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/store"
)

// checkEscalation refuses a role or a binding that grants what its writer does
// not hold, unless the writer may "escalate" or "bind" that role.
func (a *Authorizer) checkEscalation(ctx context.Context, w *registry.Write) error {
	if w.Resource.Group != rbacv1.GroupName || w.Operation == installers.Delete {
		return nil
	}
	info := request.From(ctx)
	switch {
	case info == nil: // the server's own write
		return nil
	case info.User == nil:
		return apierrors.NewForbidden(w.Resource.GroupResource(), w.Ref.Name, errors.New("the request has no user"))
	case isMaster(info.User), w.Old != nil && onlyCollectorFieldsDiffer(w.Object, w.Old):
		return nil
	}
	switch w.Resource.Resource {
	case roles, clusterRoles:
		return a.checkRole(ctx, info, w)
	case roleBindings, clusterRoleBindings:
		return a.checkBinding(ctx, info.User, w)
	}
	return nil
}

func (a *Authorizer) checkRole(ctx context.Context, info *request.Info, w *registry.Write) error {
	if a.may(ctx, info.User, "escalate", w.Resource.Resource, w.Ref.Namespace, info.Name) {
		return nil
	}
	role, old, err := native.Objects[rbacv1.ClusterRole](&w.Change) // a Role is one without aggregation
	if err != nil {
		return err
	}
	if err := a.requireRules(ctx, info.User, w, role.Rules); err != nil {
		return err
	}
	if role.AggregationRule == nil && (old == nil || old.AggregationRule == nil) {
		return nil
	}
	// An aggregation rule can draw in the rules of any role, present or future.
	if err := a.requireRules(ctx, info.User, w, Everything()); !apierrors.IsForbidden(err) {
		return err
	}
	return apierrors.NewForbidden(w.Resource.GroupResource(), w.Ref.Name, errors.New("must have cluster-admin privileges to use the aggregationRule"))
}

func (a *Authorizer) checkBinding(ctx context.Context, user *request.User, w *registry.Write) error {
	binding, _, err := native.Objects[rbacv1.RoleBinding](&w.Change) // a ClusterRoleBinding has the same fields
	if err != nil {
		return err
	}
	key := roleKey(binding.RoleRef, w.Ref.Namespace)
	if a.may(ctx, user, "bind", roleResource(key), w.Ref.Namespace, key.name) {
		return nil
	}
	rules, ok := a.rulesIn(w.View, key)
	if !ok {
		return apierrors.NewNotFound(qualified(roleResource(key)), key.name)
	}
	return a.requireRules(ctx, user, w, rules)
}

// rulesIn returns a role's rules as they will be once the view has committed.
func (a *Authorizer) rulesIn(view *registry.View, key objectKey) ([]rbacv1.PolicyRule, bool) {
	id := registry.ID(key.namespace, key.name)
	for op := range view.Pending(store.Range{Collection: qualified(roleResource(key)).String(), Prefix: id}) {
		if op.Key.ID != id {
			continue
		}
		var pending role
		if json.Unmarshal(op.Value.Body, &pending) != nil { // a removal has no body
			return nil, false
		}
		if pending.AggregationRule != nil {
			return Everything(), true // there is no telling yet what it will draw in
		}
		return pending.Rules, true
	}
	return a.policy.rulesOf(key)
}

func (a *Authorizer) may(ctx context.Context, user *request.User, verb, resource, namespace, name string) bool {
	decision, err := a.chain(ctx, filters.Access{
		User: user, Verb: verb, Group: rbacv1.GroupName, Resource: resource, Namespace: namespace, Name: name,
	})
	return err == nil && decision.Allowed
}

// requireRules refuses w, in Kubernetes' words, unless user holds wanted there.
func (a *Authorizer) requireRules(ctx context.Context, user *request.User, w *registry.Write, wanted []rbacv1.PolicyRule) error {
	held, missing := a.Rules(user, w.Ref.Namespace)
	lacking, err := uncovered(ctx, held, wanted)
	if errors.Is(err, errTooManyRights) {
		return apierrors.NewForbidden(w.Resource.GroupResource(), w.Ref.Name, err)
	}
	if err != nil || len(lacking) == 0 {
		return err
	}
	lines := make([]string, len(lacking))
	for i, rule := range lacking {
		lines[i] = describeRule(rule)
	}
	slices.Sort(lines)
	list := strings.Join(slices.Compact(lines), "\n")
	if len(missing) > 0 {
		list += "; resolution errors: [" + strings.Join(missing, ", ") + "]"
	}
	return apierrors.NewForbidden(w.Resource.GroupResource(), w.Ref.Name,
		fmt.Errorf("user %q (groups=%q) is attempting to grant RBAC permissions not currently held:\n%s", user.Name, user.Groups, list))
}

func describeRule(rule rbacv1.PolicyRule) string {
	var parts []string
	add := func(name string, values []string) {
		if len(values) > 0 {
			parts = append(parts, fmt.Sprintf("%s:%q", name, values))
		}
	}
	add("APIGroups", rule.APIGroups)
	add("Resources", rule.Resources)
	add("NonResourceURLs", rule.NonResourceURLs)
	add("ResourceNames", rule.ResourceNames)
	add("Verbs", rule.Verbs)
	return "{" + strings.Join(parts, ", ") + "}"
}

// onlyCollectorFieldsDiffer lets a controller manage the owners and finalizers
// of a role whose rights it lacks. Labels do count, since they aggregate.
func onlyCollectorFieldsDiffer(obj, old *unstructured.Unstructured) bool {
	return object.EqualExcept(obj.Object, old.Object, "metadata") &&
		object.EqualExcept(object.Metadata(obj.Object), object.Metadata(old.Object), "ownerReferences", "finalizers", "managedFields")
}
