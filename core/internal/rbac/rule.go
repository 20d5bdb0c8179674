package rbac

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/outrigger-project/outrigger/filters"
)

const all = "*"

// allows reports whether rule grants a.
func allows(rule *rbacv1.PolicyRule, a *filters.Access) bool {
	if !has(rule.Verbs, a.Verb) {
		return false
	}
	if a.Resource == "" && a.Path != "" {
		return hasPath(rule.NonResourceURLs, a.Path)
	}
	return has(rule.APIGroups, a.Group) && hasResource(rule.Resources, a.Resource, a.Subresource) &&
		(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, a.Name))
}

func has(granted []string, want string) bool {
	return slices.ContainsFunc(granted, func(g string) bool { return g == want || g == all })
}

func hasResource(granted []string, resource, subresource string) bool {
	if subresource == "" {
		return has(granted, resource)
	}
	return slices.ContainsFunc(granted, func(g string) bool {
		parent, sub, _ := strings.Cut(g, "/")
		return g == all || sub == subresource && (parent == resource || parent == all)
	})
}

// coversResource takes a resource as a rule spells it, as in "secrets/status".
func coversResource(held []string, wanted string) bool {
	resource, subresource, _ := strings.Cut(wanted, "/")
	return has(held, wanted) || subresource != "" && hasResource(held, resource, subresource)
}

func hasPath(granted []string, path string) bool {
	return slices.ContainsFunc(granted, func(g string) bool {
		return g == path || strings.HasSuffix(g, all) && strings.HasPrefix(path, strings.TrimRight(g, all))
	})
}

// covers reports whether held alone grants all that wanted does.
func covers(held, wanted *rbacv1.PolicyRule) bool {
	namesCovered := len(held.ResourceNames) == 0 || len(wanted.ResourceNames) > 0 &&
		every(wanted.ResourceNames, func(name string) bool { return slices.Contains(held.ResourceNames, name) })
	return namesCovered &&
		every(wanted.Verbs, func(verb string) bool { return has(held.Verbs, verb) }) &&
		every(wanted.APIGroups, func(group string) bool { return has(held.APIGroups, group) }) &&
		every(wanted.Resources, func(resource string) bool { return coversResource(held.Resources, resource) }) &&
		every(wanted.NonResourceURLs, func(path string) bool { return hasPath(held.NonResourceURLs, path) })
}

func every(list []string, holds func(string) bool) bool {
	return !slices.ContainsFunc(list, func(s string) bool { return !holds(s) })
}

// A rule's lists multiply, so both the answer and the work for it are bounded.
const (
	maxUncovered = 50
	maxCompared  = 100_000
)

var errTooManyRights = fmt.Errorf("the role's rules multiply to more than %d rights to check one by one; "+
	"split them so that each lies within one rule that you hold", maxCompared)

// uncovered returns the first of the rights in wanted that held does not grant,
// as one rule for each resource, name or path.
func uncovered(ctx context.Context, held, wanted []rbacv1.PolicyRule) ([]rbacv1.PolicyRule, error) {
	isHeld := func(rule rbacv1.PolicyRule) bool {
		return slices.ContainsFunc(held, func(h rbacv1.PolicyRule) bool { return covers(&h, &rule) })
	}
	var lacking []rbacv1.PolicyRule
	compared := 0
	for _, rule := range wanted {
		if isHeld(rule) {
			continue
		}
		// Several held rules may grant it between them.
		for target := range targets(rule) {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			if compared += max(len(rule.Verbs), 1); compared > maxCompared {
				return nil, errTooManyRights
			}
			var verbs []string
			for verb := range slices.Chunk(rule.Verbs, 1) {
				if target.Verbs = verb; !isHeld(target) {
					verbs = append(verbs, verb...)
				}
			}
			if target.Verbs = verbs; len(verbs) > 0 {
				lacking = append(lacking, target)
			}
			if len(lacking) == maxUncovered {
				return lacking, nil
			}
		}
	}
	return lacking, nil
}

// targets splits rule into one, with no verbs, for each thing that it speaks of.
func targets(rule rbacv1.PolicyRule) iter.Seq[rbacv1.PolicyRule] {
	names := slices.Collect(slices.Chunk(rule.ResourceNames, 1))
	if len(names) == 0 {
		names = [][]string{nil}
	}
	return func(yield func(rbacv1.PolicyRule) bool) {
		for group := range slices.Chunk(rule.APIGroups, 1) {
			for resource := range slices.Chunk(rule.Resources, 1) {
				for _, name := range names {
					if !yield(rbacv1.PolicyRule{APIGroups: group, Resources: resource, ResourceNames: name}) {
						return
					}
				}
			}
		}
		for path := range slices.Chunk(rule.NonResourceURLs, 1) {
			if !yield(rbacv1.PolicyRule{NonResourceURLs: path}) {
				return
			}
		}
	}
}
