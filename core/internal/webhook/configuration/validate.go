package configuration

import (
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	webhookutil "k8s.io/apiserver/pkg/util/webhook"

	"github.com/outrigger-project/outrigger/core/internal/webhook"
	"github.com/outrigger-project/outrigger/core/internal/webhook/condition"
)

const (
	maxTimeoutSeconds = 30
	maxConditions     = 64
)

// validate checks a configuration that has its defaults.
func validate(c *Configuration, conditions *condition.Compiler) field.ErrorList {
	var errs field.ErrorList
	names := map[string]bool{}
	for i := range c.Webhooks {
		w, path := &c.Webhooks[i], field.NewPath("webhooks").Index(i)
		errs = append(errs, validation.IsFullyQualifiedName(path.Child("name"), w.Name)...)
		for j := range w.Rules {
			errs = append(errs, validateRule(path.Child("rules").Index(j), &w.Rules[j])...)
		}
		errs = slices.Concat(errs,
			validatePolicies(path, w),
			validateClientConfig(path.Child("clientConfig"), &w.ClientConfig),
			validateConditions(path.Child("matchConditions"), w.MatchConditions, conditions),
			validateReviewVersions(path.Child("admissionReviewVersions"), w.AdmissionReviewVersions))
		if w.Name != "" && names[w.Name] {
			errs = append(errs, field.Duplicate(path.Child("name"), w.Name))
		}
		names[w.Name] = true
	}
	return errs
}

func validatePolicies(path *field.Path, w *Webhook) field.ErrorList {
	errs := slices.Concat(
		oneOf(path.Child("failurePolicy"), w.FailurePolicy, registrationv1.Fail, registrationv1.Ignore),
		oneOf(path.Child("matchPolicy"), w.MatchPolicy, registrationv1.Equivalent, registrationv1.Exact),
		oneOf(path.Child("sideEffects"), w.SideEffects, registrationv1.SideEffectClassNone, registrationv1.SideEffectClassNoneOnDryRun))
	if w.SideEffects == nil {
		errs = append(errs, field.Required(path.Child("sideEffects"), "must specify one of None, NoneOnDryRun"))
	}
	if seconds := *w.TimeoutSeconds; seconds < 1 || seconds > maxTimeoutSeconds {
		errs = append(errs, field.Invalid(path.Child("timeoutSeconds"), seconds, "the timeout value must be between 1 and 30 seconds"))
	}
	var strict metavalidation.LabelSelectorValidationOptions
	return slices.Concat(errs,
		metavalidation.ValidateLabelSelector(w.NamespaceSelector, strict, path.Child("namespaceSelector")),
		metavalidation.ValidateLabelSelector(w.ObjectSelector, strict, path.Child("objectSelector")),
		oneOf(path.Child("reinvocationPolicy"), w.ReinvocationPolicy, registrationv1.IfNeededReinvocationPolicy, registrationv1.NeverReinvocationPolicy))
}

func validateClientConfig(path *field.Path, c *registrationv1.WebhookClientConfig) field.ErrorList {
	switch {
	case (c.URL == nil) == (c.Service == nil):
		return field.ErrorList{field.Required(path, "exactly one of url or service is required")}
	case c.URL != nil:
		return webhookutil.ValidateWebhookURL(path.Child("url"), *c.URL, true)
	}
	return webhookutil.ValidateWebhookService(path.Child("service"), c.Service.Namespace, c.Service.Name, c.Service.Path, *c.Service.Port)
}

func validateConditions(path *field.Path, conditions []registrationv1.MatchCondition, compiler *condition.Compiler) field.ErrorList {
	if len(conditions) > maxConditions {
		return field.ErrorList{field.TooMany(path, len(conditions), maxConditions)}
	}
	var errs field.ErrorList
	names := map[string]bool{}
	for i, c := range conditions {
		expression, name := path.Index(i).Child("expression"), path.Index(i).Child("name")
		if text := strings.TrimSpace(c.Expression); text == "" {
			errs = append(errs, field.Required(expression, ""))
		} else if err := compiler.Check(text); err != nil {
			errs = append(errs, field.Invalid(expression, text, err.Error()))
		}
		switch {
		case c.Name == "":
			errs = append(errs, field.Required(name, ""))
		case names[c.Name]:
			errs = append(errs, field.Duplicate(name, c.Name))
		default:
			errs = append(errs, invalid(name, c.Name, validation.IsQualifiedName)...)
		}
		names[c.Name] = true
	}
	return errs
}

func validateReviewVersions(path *field.Path, versions []string) field.ErrorList {
	if len(versions) == 0 {
		return field.ErrorList{field.Required(path, "must specify one of v1, v1beta1")}
	}
	var errs field.ErrorList
	seen := map[string]bool{}
	for i, version := range versions {
		if seen[version] {
			errs = append(errs, field.Invalid(path.Index(i), version, "duplicate version"))
		} else {
			errs = append(errs, invalid(path.Index(i), version, validation.IsDNS1035Label)...)
		}
		seen[version] = true
	}
	if _, ok := webhook.ReviewVersion(versions); !ok {
		errs = append(errs, field.Invalid(path, versions, "must include at least one of v1, v1beta1"))
	}
	return errs
}

// oneOf checks a value that may be unset.
func oneOf[T ~string](path *field.Path, value *T, supported ...T) field.ErrorList {
	if value == nil || slices.Contains(supported, *value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, *value, supported)}
}

func invalid(path *field.Path, value string, rule func(string) []string) field.ErrorList {
	var errs field.ErrorList
	for _, why := range rule(value) {
		errs = append(errs, field.Invalid(path, value, why))
	}
	return errs
}
