package authorization

import (
	"context"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

// whoCan lists the subjects of the bindings that allow a. The server answers only
// for one subject at a time, so this reads the rules for itself. It grants nothing.
func whoCan(ctx context.Context, api *installers.Client, a *action) (*resourceResponse, error) {
	found := &survey{api: api, action: a, allowing: map[rbacv1.RoleRef]bool{}, groups: []string{request.GroupMasters}}
	err := found.add(ctx, "ClusterRole", "")
	if err == nil && a.In != "" && !a.IsNonResourceURL {
		err = found.add(ctx, "Role", a.In)
	}
	if err != nil {
		return nil, err
	}
	return &resourceResponse{
		TypeMeta: responseType("ResourceAccessReviewResponse"), Namespace: a.In,
		Users: sortedSet(found.users), Groups: sortedSet(found.groups), EvaluationError: strings.Join(sortedSet(found.missing), ", "),
	}, nil
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return append([]string{}, slices.Compact(names)...)
}

type survey struct {
	api    *installers.Client
	action *action
	// allowing has each role that exists.
	allowing               map[rbacv1.RoleRef]bool
	users, groups, missing []string
}

// add takes in the roles of one kind, and then the bindings that lie beside them.
func (s *survey) add(ctx context.Context, kind, namespace string) error {
	apiVersion, singular := rbacv1.SchemeGroupVersion.String(), strings.ToLower(kind)
	for r, err := range installers.ClientFor[rbacv1.ClusterRole](s.api, apiVersion, singular+"s").In(namespace).List(ctx) {
		if err != nil {
			return err
		}
		s.allowing[rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: r.Name}] = slices.ContainsFunc(r.Rules, s.action.allowedBy)
	}
	for b, err := range installers.ClientFor[rbacv1.RoleBinding](s.api, apiVersion, singular+"bindings").In(namespace).List(ctx) {
		if err != nil {
			return err
		}
		if allows, exists := s.allowing[b.RoleRef]; allows {
			users, groups := namesOf(b.Subjects, namespace)
			s.users, s.groups = append(s.users, users...), append(s.groups, groups...)
		} else if !exists {
			s.missing = append(s.missing, fmt.Sprintf("%s.%s %q not found", strings.ToLower(b.RoleRef.Kind), rbacv1.GroupName, b.RoleRef.Name))
		}
	}
	return nil
}

func (a *action) allowedBy(rule rbacv1.PolicyRule) bool {
	has := func(granted []string, want string) bool {
		return slices.Contains(granted, want) || slices.Contains(granted, "*")
	}
	if !has(rule.Verbs, a.Verb) {
		return false
	}
	if a.IsNonResourceURL {
		return slices.ContainsFunc(rule.NonResourceURLs, func(url string) bool {
			return url == a.Path || strings.HasSuffix(url, "*") && strings.HasPrefix(a.Path, strings.TrimRight(url, "*"))
		})
	}
	_, subresource, _ := strings.Cut(a.Resource, "/")
	return has(rule.APIGroups, a.ResourceAPIGroup) &&
		(has(rule.Resources, a.Resource) || subresource != "" && slices.Contains(rule.Resources, "*/"+subresource)) &&
		(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, a.ResourceName))
}
