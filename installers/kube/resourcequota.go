package kube

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

func resourceQuotas() installers.Resource {
	return installers.Resource{
		Kind: "ResourceQuota", Plural: "resourcequotas", ShortNames: []string{"quota"}, Namespaced: true,
		Conventions: installers.Conventions{UnconditionalUpdate: true, StrategicMerge: true, ReturnDeleted: true, NoGeneration: true},
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[corev1.ResourceQuota](), Status: true,
			Columns: []installers.Column{
				column.Of("Request", "Use and allowance of counts and requests.", func(q *corev1.ResourceQuota) string { return usageCell(q, false) }),
				column.Of("Limit", "Use and allowance of limits.", func(q *corev1.ResourceQuota) string { return usageCell(q, true) }),
				column.Age(),
			},
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultQuota), Validate: review.Hook(validateQuota)},
	}
}

func defaultQuota(q, _ *corev1.ResourceQuota) {
	for _, amounts := range []corev1.ResourceList{q.Spec.Hard, q.Status.Hard, q.Status.Used} {
		for name, amount := range amounts {
			amount.RoundUp(resource.Milli)
			amounts[name] = amount
		}
	}
}

func validateQuota(r *review.Report, q, old *corev1.ResourceQuota) {
	spec := field.NewPath("spec")
	validateAmounts(r, spec.Child("hard"), q.Spec.Hard)
	validateAmounts(r, field.NewPath("status", "hard"), q.Status.Hard)
	validateAmounts(r, field.NewPath("status", "used"), q.Status.Used)

	scopes := spec.Child("scopes")
	validateScopes(r, scopes, scopes, q.Spec.Scopes, q.Spec.Hard)
	if old != nil && !sets.New(q.Spec.Scopes...).Equal(sets.New(old.Spec.Scopes...)) {
		r.Invalid(scopes, q.Spec.Scopes, "field is immutable")
	}
	if q.Spec.ScopeSelector != nil {
		validateScopeSelector(r, spec.Child("scopeSelector", "matchExpressions"), q.Spec.ScopeSelector.MatchExpressions, q.Spec.Hard)
	}
}

func validateAmounts(r *review.Report, list *field.Path, amounts corev1.ResourceList) {
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		path, amount, class := list.Key(string(name)), amounts[name], classify(name)
		r.Text(path, string(name), validation.IsQualifiedName)
		if class == unknownAmount {
			r.Invalid(path, name, "must be a standard quota resource or have a prefix, as in count/configmaps")
		}
		if amount.Sign() < 0 {
			r.Invalid(path, amount.String(), "must not be negative")
		}
		if (class == objectCount || class == extendedCount) && amount.MilliValue()%1000 != 0 {
			r.Invalid(path, amount.String(), "must be an integer")
		}
	}
}

// amountClass is the sort of thing that a name in a quota measures.
type amountClass int

const (
	unknownAmount amountClass = iota
	// The standard names, which have no prefix.
	computeAmount
	storageAmount
	objectCount
	// The names with a prefix.
	extendedAmount
	extendedCount
)

func classify(name corev1.ResourceName) amountClass {
	switch name {
	case "cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory":
		return computeAmount
	case "ephemeral-storage", "requests.ephemeral-storage", "limits.ephemeral-storage", "requests.storage":
		return storageAmount
	case "configmaps", "persistentvolumeclaims", "pods", "replicationcontrollers", "resourcequotas",
		"secrets", "services", "services.loadbalancers", "services.nodeports":
		return objectCount
	}
	text, requested := strings.CutPrefix(string(name), corev1.DefaultResourceRequestsPrefix)
	switch {
	case strings.HasPrefix(text, corev1.ResourceHugePagesPrefix):
		return storageAmount
	case !strings.Contains(text, "/"):
		return unknownAmount
	case requested || strings.Contains(text, corev1.ResourceDefaultNamespacePrefix):
		return extendedAmount
	default:
		return extendedCount
	}
}

// validateScopes reports an unknown scope at name, and all else at list.
func validateScopes(r *review.Report, list, name *field.Path, scopes []corev1.ResourceQuotaScope, hard corev1.ResourceList) {
	set := sets.New(scopes...)
	for _, scope := range sets.List(set) {
		if !knownScope(scope) {
			r.Invalid(name, scope, "is not a supported scope")
			continue
		}
		for _, amount := range slices.Sorted(maps.Keys(hard)) {
			if !scopeCovers(scope, amount) {
				r.Invalid(list, scope, "does not apply to "+string(amount))
			}
		}
	}
	if set.HasAll(corev1.ResourceQuotaScopeBestEffort, corev1.ResourceQuotaScopeNotBestEffort) ||
		set.HasAll(corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating) {
		r.Invalid(list, scopes, "must not hold both a scope and its opposite")
	}
}

func knownScope(scope corev1.ResourceQuotaScope) bool {
	return valuelessScope(scope) || scope == corev1.ResourceQuotaScopePriorityClass || scope == corev1.ResourceQuotaScopeVolumeAttributesClass
}

// valuelessScope reports whether an object is simply in the scope or not.
func valuelessScope(scope corev1.ResourceQuotaScope) bool {
	return slices.Contains([]corev1.ResourceQuotaScope{
		corev1.ResourceQuotaScopeBestEffort, corev1.ResourceQuotaScopeNotBestEffort,
		corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating,
		corev1.ResourceQuotaScopeCrossNamespacePodAffinity,
	}, scope)
}

func scopeCovers(scope corev1.ResourceQuotaScope, name corev1.ResourceName) bool {
	switch class := classify(name); {
	case class == unknownAmount, class == extendedAmount, class == extendedCount:
		return true
	case scope == corev1.ResourceQuotaScopeVolumeAttributesClass:
		return name == corev1.ResourcePersistentVolumeClaims || name == corev1.ResourceRequestsStorage
	default:
		return name == corev1.ResourcePods || class == computeAmount && scope != corev1.ResourceQuotaScopeBestEffort
	}
}

func validateScopeSelector(r *review.Report, path *field.Path, terms []corev1.ScopedResourceSelectorRequirement, hard corev1.ResourceList) {
	var scopes []corev1.ResourceQuotaScope
	for _, term := range terms {
		scopes = append(scopes, term.ScopeName)
		if valuelessScope(term.ScopeName) && term.Operator != corev1.ScopeSelectorOpExists {
			r.Invalid(path.Child("operator"), term.Operator, "must be Exists for the scope "+string(term.ScopeName))
		}
		switch term.Operator {
		case corev1.ScopeSelectorOpIn, corev1.ScopeSelectorOpNotIn:
			r.Require(path.Child("values"), len(term.Values) > 0)
		case corev1.ScopeSelectorOpExists, corev1.ScopeSelectorOpDoesNotExist:
			if len(term.Values) > 0 {
				r.Invalid(path.Child("values"), term.Values, "must be empty for the operator "+string(term.Operator))
			}
		default:
			r.Invalid(path.Child("operator"), term.Operator, "must be In, NotIn, Exists or DoesNotExist")
		}
	}
	validateScopes(r, path, path.Child("scopeName"), scopes, hard)
}

// usageCell lists either the limits or everything else, as "name: used/hard".
func usageCell(q *corev1.ResourceQuota, limits bool) string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(q.Status.Hard)) {
		if strings.HasPrefix(string(name), "limits.") == limits {
			used, hard := q.Status.Used[name], q.Status.Hard[name]
			entries = append(entries, fmt.Sprintf("%s: %s/%s", name, &used, &hard))
		}
	}
	return strings.Join(entries, ", ")
}
