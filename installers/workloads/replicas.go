package workloads

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

const mismatch = "`selector` does not match template `labels`"

func replicationControllers() installers.Resource {
	selector := func(rc *corev1.ReplicationController) string { return labels.FormatLabels(rc.Spec.Selector) }
	return installers.Resource{
		Kind: "ReplicationController", Plural: "replicationcontrollers", ShortNames: []string{"rc"}, Categories: inAll(),
		Namespaced: true, MinRole: installers.RoleView, Conventions: usual(),
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[corev1.ReplicationController](), Status: true, Scale: scalable(),
			Columns:          replicaColumns(selectorColumn(selector)),
			SelectableFields: []installers.SelectableField{{Name: "status.replicas", Unset: "0"}},
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultController), Validate: review.Hook(validateController)},
	}
}

func replicaSets() installers.Resource {
	selector := func(rs *appsv1.ReplicaSet) string { return metav1.FormatLabelSelector(rs.Spec.Selector) }
	return installers.Resource{
		Group: appsv1.GroupName, Kind: "ReplicaSet", Plural: "replicasets", ShortNames: []string{"rs"}, Categories: inAll(),
		Namespaced: true, MinRole: installers.RoleView, Conventions: usual(),
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[appsv1.ReplicaSet](), Status: true, Scale: scalable(),
			Columns:          replicaColumns(selectorColumn(selector)),
			SelectableFields: []installers.SelectableField{{Name: "status.replicas", Unset: "0"}},
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultReplicaSet), Validate: review.Hook(validateReplicaSet)},
	}
}

func scalable() *installers.Scale {
	return &installers.Scale{SpecReplicasPath: ".spec.replicas", StatusReplicasPath: ".status.replicas", LabelSelectorPath: ".spec.selector"}
}

func replicaColumns(selector installers.Column) []installers.Column {
	return slices.Concat([]installers.Column{
		number("Desired", "How many pods are wanted.", "spec", "replicas"),
		number("Current", "How many there are.", "status", "replicas"),
		number("Ready", "How many are ready.", "status", "readyReplicas"),
		column.Age(),
	}, templateColumns("spec", "template"), []installers.Column{selector})
}

func defaultController(rc, _ *corev1.ReplicationController) {
	fillPointer(&rc.Spec.Replicas, 1)
	template := rc.Spec.Template
	if template == nil {
		return
	}
	defaultPodSpec(&template.Spec)
	if len(rc.Spec.Selector) == 0 {
		rc.Spec.Selector = maps.Clone(template.Labels)
	}
	if len(rc.Labels) == 0 {
		rc.Labels = maps.Clone(template.Labels)
	}
}

func validateController(r *review.Report, rc, _ *corev1.ReplicationController) {
	if writesStatus(r) {
		validateReplicaStatus(r, rc.Status.Replicas, rc.Status.ReadyReplicas, rc.Status.AvailableReplicas)
		return
	}
	spec := &rc.Spec
	notNegative(r, specPath("replicas"), spec.Replicas)
	notNegative(r, specPath("minReadySeconds"), &spec.MinReadySeconds)
	r.Require(specPath("selector"), len(spec.Selector) > 0)
	if !r.Require(specPath("template"), spec.Template != nil) {
		return
	}
	if !labels.SelectorFromValidatedSet(spec.Selector).Matches(labels.Set(spec.Template.Labels)) {
		r.Invalid(specPath("template", "metadata", "labels"), spec.Template.Labels, mismatch)
	}
	validateLastingTemplate(r, specPath("template"), spec.Template)
}

func defaultReplicaSet(rs, _ *appsv1.ReplicaSet) {
	fillPointer(&rs.Spec.Replicas, 1)
	defaultPodSpec(&rs.Spec.Template.Spec)
}

func validateReplicaSet(r *review.Report, rs, old *appsv1.ReplicaSet) {
	if writesStatus(r) {
		validateReplicaStatus(r, rs.Status.Replicas, rs.Status.ReadyReplicas, rs.Status.AvailableReplicas)
		return
	}
	notNegative(r, specPath("replicas"), rs.Spec.Replicas)
	notNegative(r, specPath("minReadySeconds"), &rs.Spec.MinReadySeconds)
	validateSelected(r, rs.Spec.Selector, &rs.Spec.Template)
	if old != nil {
		r.Immutable(specPath("selector"), rs.Spec.Selector, old.Spec.Selector)
	}
}

// validateSelected checks spec.selector and spec.template of a kind of apps.
func validateSelected(r *review.Report, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) {
	if r.Require(specPath("selector"), selector != nil) && len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		r.Invalid(specPath("selector"), selector, "must not be empty, which would select every pod")
	}
	validateMatch(r, selector, template)
	validateLastingTemplate(r, specPath("template"), template)
}

func validateMatch(r *review.Report, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) {
	validateSelector(r, specPath("selector"), selector)
	if parsed, err := metav1.LabelSelectorAsSelector(selector); err == nil && !parsed.Matches(labels.Set(template.Labels)) {
		r.Invalid(specPath("template", "metadata", "labels"), template.Labels, mismatch)
	}
}

func validateReplicaStatus(r *review.Report, replicas, ready, available int32) {
	validateCounts(r, map[string]int32{"replicas": replicas, "readyReplicas": ready, "availableReplicas": available})
	if ready > replicas {
		r.Invalid(field.NewPath("status", "readyReplicas"), ready, "cannot be greater than status.replicas")
	}
	if available > min(ready, replicas) {
		r.Invalid(field.NewPath("status", "availableReplicas"), available, "cannot be greater than status.replicas or status.readyReplicas")
	}
}
