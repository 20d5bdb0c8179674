package configuration

import (
	"fmt"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func validateRule(path *field.Path, r *registrationv1.RuleWithOperations) field.ErrorList {
	errs := validateChoices(path.Child("operations"), r.Operations, "*", "operations")
	for i := range r.Operations {
		errs = append(errs, oneOf(path.Child("operations").Index(i), &r.Operations[i],
			registrationv1.OperationAll, registrationv1.Connect, registrationv1.Create, registrationv1.Delete, registrationv1.Update)...)
	}
	return slices.Concat(errs,
		validateChoices(path.Child("apiGroups"), r.APIGroups, "*", "API groups"),
		validateChoices(path.Child("apiVersions"), r.APIVersions, "*", "API versions"),
		validateFilled(path.Child("apiVersions"), r.APIVersions),
		validateFilled(path.Child("resources"), r.Resources),
		validateOverlaps(path.Child("resources"), r.Resources),
		validateChoices(path.Child("resources"), r.Resources, "*/*", "resources"),
		oneOf(path.Child("scope"), r.Scope, registrationv1.AllScopes, registrationv1.ClusterScope, registrationv1.NamespacedScope))
}

// validateChoices checks a list that needs either some values, or its wildcard alone.
func validateChoices[T ~string](path *field.Path, values []T, wildcard T, what string) field.ErrorList {
	switch {
	case len(values) == 0:
		return field.ErrorList{field.Required(path, "")}
	case len(values) > 1 && slices.Contains(values, wildcard):
		return field.ErrorList{field.Invalid(path, values, fmt.Sprintf("if '%s' is present, must not specify other %s", wildcard, what))}
	}
	return nil
}

func validateFilled(path *field.Path, values []string) field.ErrorList {
	var errs field.ErrorList
	for i, value := range values {
		if value == "" {
			errs = append(errs, field.Required(path.Index(i), ""))
		}
	}
	return errs
}

// validateOverlaps finds resources that a wildcard covers. Like Kubernetes it
// goes by their order, so that the two accept the same manifests.
func validateOverlaps(path *field.Path, resources []string) field.ErrorList {
	var errs field.ErrorList
	seen := map[string]bool{}
	lastPlain := "*"
	for i, entry := range resources {
		if resource, sub, ok := strings.Cut(entry, "/"); ok {
			for _, wildcard := range slices.Compact([]string{resource + "/*", "*/" + sub}) {
				if seen[wildcard] {
					errs = append(errs, field.Invalid(path.Index(i), entry, fmt.Sprintf("if '%s' is present, must not specify %s", wildcard, entry)))
				}
			}
		} else if entry != "" {
			lastPlain = entry
		}
		seen[entry] = true
	}
	if seen["*"] && lastPlain != "*" {
		errs = append(errs, field.Invalid(path, resources, "if '*' is present, must not specify other resources without subresources"))
	}
	return errs
}
