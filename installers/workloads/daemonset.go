package workloads

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

func daemonSets() installers.Resource {
	return installers.Resource{
		Group: appsv1.GroupName, Kind: "DaemonSet", Plural: "daemonsets", ShortNames: []string{"ds"}, Categories: inAll(),
		Namespaced: true, MinRole: installers.RoleView, Conventions: usual(),
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[appsv1.DaemonSet](), Status: true,
			Columns: slices.Concat([]installers.Column{
				number("Desired", "How many nodes should run the pod.", "status", "desiredNumberScheduled"),
				number("Current", "How many do.", "status", "currentNumberScheduled"),
				number("Ready", "On how many it is ready.", "status", "numberReady"),
				number("Up-to-date", "On how many it has the present template.", "status", "updatedNumberScheduled"),
				number("Available", "On how many it has been ready for long enough.", "status", "numberAvailable"),
				column.Of("Node Selector", "The labels of its nodes.", func(d *appsv1.DaemonSet) string {
					return labels.FormatLabels(d.Spec.Template.Spec.NodeSelector)
				}),
				column.Age(),
			}, templateColumns("spec", "template"), []installers.Column{
				selectorColumn(func(d *appsv1.DaemonSet) string { return metav1.FormatLabelSelector(d.Spec.Selector) }),
			}),
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultDaemonSet), Validate: review.Hook(validateDaemonSet)},
	}
}

func defaultDaemonSet(d, old *appsv1.DaemonSet) {
	strategy := &d.Spec.UpdateStrategy
	fillPointer(&d.Spec.RevisionHistoryLimit, defaultHistoryLimit)
	fill(&strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType)
	if strategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		fillPointer(&strategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
		fillPointer(&strategy.RollingUpdate.MaxUnavailable, intstr.FromInt32(1))
		fillPointer(&strategy.RollingUpdate.MaxSurge, intstr.FromInt32(0))
	}
	defaultPodSpec(&d.Spec.Template.Spec)

	// Kubernetes' controller tells old pods from new by this count of templates.
	var templates int64
	if old != nil {
		templates, _ = strconv.ParseInt(old.Annotations[appsv1.DeprecatedTemplateGeneration], 10, 64)
	}
	if old == nil || !equality.Semantic.DeepEqual(d.Spec.Template, old.Spec.Template) {
		templates++
	}
	metav1.SetMetaDataAnnotation(&d.ObjectMeta, appsv1.DeprecatedTemplateGeneration, strconv.FormatInt(templates, 10))
}

func validateDaemonSet(r *review.Report, d, old *appsv1.DaemonSet) {
	if s := &d.Status; writesStatus(r) {
		validateCounts(r, map[string]int32{
			"currentNumberScheduled": s.CurrentNumberScheduled, "desiredNumberScheduled": s.DesiredNumberScheduled,
			"numberMisscheduled": s.NumberMisscheduled, "numberReady": s.NumberReady, "numberAvailable": s.NumberAvailable,
			"numberUnavailable": s.NumberUnavailable, "updatedNumberScheduled": s.UpdatedNumberScheduled,
		})
		return
	}
	spec := &d.Spec
	notNegative(r, specPath("minReadySeconds"), &spec.MinReadySeconds)
	notNegative(r, specPath("revisionHistoryLimit"), spec.RevisionHistoryLimit)
	validateSelected(r, spec.Selector, &spec.Template)
	review.OneOf(r, specPath("updateStrategy"), spec.UpdateStrategy.Type, appsv1.RollingUpdateDaemonSetStrategyType, appsv1.OnDeleteDaemonSetStrategyType)
	if spec.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		validateDaemonRolling(r, specPath("updateStrategy", "rollingUpdate"), spec.UpdateStrategy.RollingUpdate)
	}
	if old != nil {
		r.Immutable(specPath("selector"), spec.Selector, old.Spec.Selector)
	}
}

func validateDaemonRolling(r *review.Report, path *field.Path, rolling *appsv1.RollingUpdateDaemonSet) {
	if !r.Require(path, rolling != nil) {
		return
	}
	unavailable := validateShare(r, path.Child("maxUnavailable"), rolling.MaxUnavailable, true)
	switch surge := validateShare(r, path.Child("maxSurge"), rolling.MaxSurge, true); {
	case unavailable > 0 && surge > 0:
		r.Invalid(path.Child("maxSurge"), rolling.MaxSurge, "may not be set when maxUnavailable is non-zero")
	case unavailable == 0 && surge == 0:
		r.Add(field.Required(path.Child("maxUnavailable"), "cannot be 0 when maxSurge is 0"))
	}
}
