package kube

import (
	rbacv1 "k8s.io/api/rbac/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

// rbacResource completes the description of one of the four RBAC kinds.
func rbacResource(r installers.Resource) installers.Resource {
	r.Group = rbacv1.GroupName
	r.NameRule = installers.PathSegment // as in system:discovery
	r.Conventions = installers.Conventions{CreateOnUpdate: true, UnconditionalUpdate: true, StrategicMerge: true, NoGeneration: true}
	return r
}

func roles() installers.Resource {
	return rbacResource(installers.Resource{
		Kind: "Role", Plural: "roles", Namespaced: true,
		Versions: []installers.Version{{Name: "v1", Format: native.Format[rbacv1.Role](), Columns: roleColumns()}},
		Hooks:    installers.Hooks{Validate: review.Hook(validateRole)},
	})
}

func clusterRoles() installers.Resource {
	return rbacResource(installers.Resource{
		Kind: "ClusterRole", Plural: "clusterroles",
		Versions: []installers.Version{{Name: "v1", Format: native.Format[rbacv1.ClusterRole](), Columns: roleColumns()}},
		Hooks:    installers.Hooks{Validate: review.Hook(validateClusterRole)},
	})
}

func roleColumns() []installers.Column {
	return []installers.Column{column.Text("Created At", "When the role was created.", "metadata", "creationTimestamp")}
}

func validateRole(r *review.Report, role, _ *rbacv1.Role) {
	for i, rule := range role.Rules {
		path := field.NewPath("rules").Index(i)
		validateRule(r, path, rule)
		if len(rule.NonResourceURLs) > 0 {
			r.Invalid(path.Child("nonResourceURLs"), rule.NonResourceURLs, "can only be granted by a ClusterRole")
		}
	}
}

func validateClusterRole(r *review.Report, role, _ *rbacv1.ClusterRole) {
	for i, rule := range role.Rules {
		validateRule(r, field.NewPath("rules").Index(i), rule)
	}
	if role.AggregationRule == nil {
		return
	}
	path, selectors := field.NewPath("aggregationRule", "clusterRoleSelectors"), role.AggregationRule.ClusterRoleSelectors
	r.Require(path, len(selectors) > 0)
	for i := range selectors {
		if errs := metavalidation.ValidateLabelSelector(&selectors[i], metavalidation.LabelSelectorValidationOptions{}, path.Index(i)); len(errs) > 0 {
			r.Add(errs...)
			r.Invalid(path.Index(i), field.OmitValueType{}, "is not a valid label selector")
		}
	}
}

func validateRule(r *review.Report, path *field.Path, rule rbacv1.PolicyRule) {
	r.Require(path.Child("verbs"), len(rule.Verbs) > 0)
	switch {
	case len(rule.NonResourceURLs) == 0:
		r.Require(path.Child("apiGroups"), len(rule.APIGroups) > 0)
		r.Require(path.Child("resources"), len(rule.Resources) > 0)
	case len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) > 0:
		r.Invalid(path.Child("nonResourceURLs"), rule.NonResourceURLs, "cannot share a rule with resources; write two rules")
	}
}
