package workloads

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/internal/native/review"
)

func validateTemplate(r *review.Report, path *field.Path, template *corev1.PodTemplateSpec) {
	r.Add(metavalidation.ValidateLabels(template.Labels, path.Child("labels"))...)
	r.Add(apivalidation.ValidateAnnotations(template.Annotations, path.Child("annotations"))...)
	validatePodSpec(r, path.Child("spec"), &template.Spec)
}

// validateLastingTemplate checks the template of pods that are kept running.
func validateLastingTemplate(r *review.Report, path *field.Path, template *corev1.PodTemplateSpec) {
	validateTemplate(r, path, template)
	review.OneOf(r, path.Child("spec", "restartPolicy"), template.Spec.RestartPolicy, corev1.RestartPolicyAlways)
	r.Forbid(path.Child("spec", "activeDeadlineSeconds"), template.Spec.ActiveDeadlineSeconds != nil, "is not for pods that are kept running")
}

func validatePodSpec(r *review.Report, path *field.Path, spec *corev1.PodSpec) {
	volumes, names := validateVolumes(r, path.Child("volumes"), spec.Volumes), map[string]bool{}
	r.Require(path.Child("containers"), len(spec.Containers) > 0)
	for i := range spec.Containers {
		validateContainer(r, path.Child("containers").Index(i), &spec.Containers[i], names, volumes)
	}
	for i := range spec.InitContainers {
		validateContainer(r, path.Child("initContainers").Index(i), &spec.InitContainers[i], names, volumes)
		validateInitContainer(r, path.Child("initContainers").Index(i), &spec.InitContainers[i])
	}
	r.Forbid(path.Child("ephemeralContainers"), len(spec.EphemeralContainers) > 0, "cannot be set on a pod or in a template")

	review.OneOf(r, path.Child("restartPolicy"), spec.RestartPolicy, corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	review.OneOf(r, path.Child("dnsPolicy"), spec.DNSPolicy, corev1.DNSClusterFirstWithHostNet, corev1.DNSClusterFirst, corev1.DNSDefault, corev1.DNSNone)
	r.Require(path.Child("dnsConfig"), spec.DNSPolicy != corev1.DNSNone || spec.DNSConfig != nil)
	ifSet(r, path.Child("serviceAccountName"), spec.ServiceAccountName, validation.IsDNS1123Subdomain)
	ifSet(r, path.Child("nodeName"), spec.NodeName, validation.IsDNS1123Subdomain)
	ifSet(r, path.Child("priorityClassName"), spec.PriorityClassName, validation.IsDNS1123Subdomain)
	ifSet(r, path.Child("hostname"), spec.Hostname, validation.IsDNS1123Label)
	ifSet(r, path.Child("subdomain"), spec.Subdomain, validation.IsDNS1123Label)
	r.Add(metavalidation.ValidateLabels(spec.NodeSelector, path.Child("nodeSelector"))...)
	if seconds := spec.ActiveDeadlineSeconds; seconds != nil && (*seconds < 1 || *seconds > math.MaxInt32) {
		r.Invalid(path.Child("activeDeadlineSeconds"), *seconds, validation.InclusiveRangeError(1, math.MaxInt32))
	}
	if security := spec.SecurityContext; security != nil {
		validateID(r, path.Child("securityContext", "runAsUser"), security.RunAsUser)
		validateID(r, path.Child("securityContext", "runAsGroup"), security.RunAsGroup)
		validateID(r, path.Child("securityContext", "fsGroup"), security.FSGroup)
	}
	for i := range spec.Tolerations {
		validateToleration(r, path.Child("tolerations").Index(i), &spec.Tolerations[i])
	}
}

// validateID checks the number of a user or a group.
func validateID(r *review.Report, path *field.Path, id *int64) {
	if id != nil {
		r.Invalid(path, *id, validation.IsValidUserID(*id)...)
	}
}

func validateToleration(r *review.Report, path *field.Path, t *corev1.Toleration) {
	ifSet(r, path.Child("key"), t.Key, validation.IsQualifiedName)
	switch operator := path.Child("operator"); {
	case t.Operator != "" && !review.OneOf(r, operator, t.Operator, corev1.TolerationOpEqual, corev1.TolerationOpExists):
	case t.Operator == corev1.TolerationOpExists && t.Value != "":
		r.Invalid(operator, t.Operator, "takes no value")
	case t.Operator != corev1.TolerationOpExists && t.Key == "":
		r.Invalid(operator, t.Operator, "must be Exists when there is no key")
	}
	if t.Effect != "" {
		validateEffect(r, path.Child("effect"), t.Effect)
	}
	if t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute {
		r.Invalid(path.Child("effect"), t.Effect, "must be NoExecute when tolerationSeconds is set")
	}
}

func validateEffect(r *review.Report, path *field.Path, effect corev1.TaintEffect) {
	review.OneOf(r, path, effect, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
}
