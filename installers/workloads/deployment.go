package workloads

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

const defaultHistoryLimit = 10

func deployments() installers.Resource {
	return installers.Resource{
		Group: appsv1.GroupName, Kind: "Deployment", Plural: "deployments", ShortNames: []string{"deploy"}, Categories: inAll(),
		Namespaced: true, MinRole: installers.RoleView,
		// Kubernetes' controller records the revision together with the status.
		Conventions: installers.Conventions{UnconditionalUpdate: true, StrategicMerge: true, AnnotationsWithStatus: true},
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[appsv1.Deployment](), Status: true, Scale: scalable(),
			Columns: slices.Concat([]installers.Column{
				column.Of("Ready", "How many pods are ready, of those wanted.", func(d *appsv1.Deployment) string {
					return fmt.Sprintf("%d/%d", d.Status.ReadyReplicas, ptr.Deref(d.Spec.Replicas, 0))
				}),
				number("Up-to-date", "How many have the present template.", "status", "updatedReplicas"),
				number("Available", "How many have been ready for long enough.", "status", "availableReplicas"),
				column.Age(),
			}, templateColumns("spec", "template"), []installers.Column{
				selectorColumn(func(d *appsv1.Deployment) string { return metav1.FormatLabelSelector(d.Spec.Selector) }),
			}),
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultDeployment), Validate: review.Hook(validateDeployment)},
	}
}

func defaultDeployment(d, _ *appsv1.Deployment) {
	spec, strategy := &d.Spec, &d.Spec.Strategy
	fillPointer(&spec.Replicas, 1)
	fillPointer(&spec.RevisionHistoryLimit, defaultHistoryLimit)
	fillPointer(&spec.ProgressDeadlineSeconds, 600)
	fill(&strategy.Type, appsv1.RollingUpdateDeploymentStrategyType)
	if strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
		fillPointer(&strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
		fillPointer(&strategy.RollingUpdate.MaxUnavailable, intstr.FromString("25%"))
		fillPointer(&strategy.RollingUpdate.MaxSurge, intstr.FromString("25%"))
	}
	defaultPodSpec(&spec.Template.Spec)
}

func validateDeployment(r *review.Report, d, old *appsv1.Deployment) {
	if writesStatus(r) {
		validateReplicaStatus(r, d.Status.Replicas, d.Status.ReadyReplicas, d.Status.AvailableReplicas)
		validateCounts(r, map[string]int32{"updatedReplicas": d.Status.UpdatedReplicas, "unavailableReplicas": d.Status.UnavailableReplicas})
		return
	}
	spec := &d.Spec
	notNegative(r, specPath("replicas"), spec.Replicas)
	notNegative(r, specPath("minReadySeconds"), &spec.MinReadySeconds)
	notNegative(r, specPath("revisionHistoryLimit"), spec.RevisionHistoryLimit)
	if deadline := spec.ProgressDeadlineSeconds; deadline != nil && *deadline <= spec.MinReadySeconds {
		r.Invalid(specPath("progressDeadlineSeconds"), *deadline, "must be greater than minReadySeconds")
	}
	validateSelected(r, spec.Selector, &spec.Template)
	validateDeploymentStrategy(r, &spec.Strategy)
	if old != nil {
		r.Immutable(specPath("selector"), spec.Selector, old.Spec.Selector)
	}
}

func validateDeploymentStrategy(r *review.Report, strategy *appsv1.DeploymentStrategy) {
	path, rolling := specPath("strategy", "rollingUpdate"), strategy.RollingUpdate
	switch {
	case !review.OneOf(r, specPath("strategy"), strategy.Type, appsv1.RecreateDeploymentStrategyType, appsv1.RollingUpdateDeploymentStrategyType):
	case strategy.Type == appsv1.RecreateDeploymentStrategyType:
		r.Forbid(path, rolling != nil, "may not be specified when strategy `type` is 'Recreate'")
	case rolling != nil:
		unavailable := validateShare(r, path.Child("maxUnavailable"), rolling.MaxUnavailable, true)
		if surge := validateShare(r, path.Child("maxSurge"), rolling.MaxSurge, false); surge == 0 && unavailable == 0 {
			r.Invalid(path.Child("maxUnavailable"), rolling.MaxUnavailable, "may not be 0 when `maxSurge` is 0")
		}
	}
}
