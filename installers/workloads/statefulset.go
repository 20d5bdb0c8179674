package workloads

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

func statefulSets() installers.Resource {
	return installers.Resource{
		Group: appsv1.GroupName, Kind: "StatefulSet", Plural: "statefulsets", ShortNames: []string{"sts"}, Categories: inAll(),
		Namespaced: true, MinRole: installers.RoleView, Conventions: usual(), NameRule: installers.DNSLabel,
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[appsv1.StatefulSet](), Status: true, Scale: scalable(),
			Columns: append([]installers.Column{
				column.Of("Ready", "How many pods are ready, of those wanted.", func(s *appsv1.StatefulSet) string {
					return fmt.Sprintf("%d/%d", s.Status.ReadyReplicas, ptr.Deref(s.Spec.Replicas, 0))
				}),
				column.Age(),
			}, templateColumns("spec", "template")...),
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultStatefulSet), Validate: review.Hook(validateStatefulSet)},
	}
}

func defaultStatefulSet(s, _ *appsv1.StatefulSet) {
	spec, strategy := &s.Spec, &s.Spec.UpdateStrategy
	fillPointer(&spec.Replicas, 1)
	fillPointer(&spec.RevisionHistoryLimit, defaultHistoryLimit)
	fill(&spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	if strategy.Type == "" {
		strategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		fillPointer(&strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && strategy.RollingUpdate != nil {
		fillPointer(&strategy.RollingUpdate.Partition, 0)
	}
	fillPointer(&spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	fill(&spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	fill(&spec.PersistentVolumeClaimRetentionPolicy.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	defaultPodSpec(&spec.Template.Spec)
	for i := range spec.VolumeClaimTemplates {
		claim := &spec.VolumeClaimTemplates[i]
		claim.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}
		defaultClaim(claim, nil)
	}
}

func validateStatefulSet(r *review.Report, s, old *appsv1.StatefulSet) {
	if writesStatus(r) {
		validateReplicaStatus(r, s.Status.Replicas, s.Status.ReadyReplicas, s.Status.AvailableReplicas)
		validateCounts(r, map[string]int32{"currentReplicas": s.Status.CurrentReplicas, "updatedReplicas": s.Status.UpdatedReplicas})
		return
	}
	spec := &s.Spec
	notNegative(r, specPath("replicas"), spec.Replicas)
	notNegative(r, specPath("minReadySeconds"), &spec.MinReadySeconds)
	ifSet(r, specPath("serviceName"), spec.ServiceName, validation.IsDNS1123Label)
	if policy := spec.PodManagementPolicy; policy != appsv1.OrderedReadyPodManagement && policy != appsv1.ParallelPodManagement {
		r.Invalid(specPath("podManagementPolicy"), policy, "must be 'OrderedReady' or 'Parallel'")
	}
	validateStatefulStrategy(r, &spec.UpdateStrategy)
	if policy := spec.PersistentVolumeClaimRetentionPolicy; policy != nil {
		const retain, remove = appsv1.RetainPersistentVolumeClaimRetentionPolicyType, appsv1.DeletePersistentVolumeClaimRetentionPolicyType
		review.OneOf(r, specPath("persistentVolumeClaimRetentionPolicy", "whenDeleted"), policy.WhenDeleted, retain, remove)
		review.OneOf(r, specPath("persistentVolumeClaimRetentionPolicy", "whenScaled"), policy.WhenScaled, retain, remove)
	}
	for i := range spec.VolumeClaimTemplates {
		validateClaimSpec(r, specPath("volumeClaimTemplates").Index(i).Child("spec"), &spec.VolumeClaimTemplates[i].Spec)
	}
	validateSelected(r, spec.Selector, templateWithClaims(spec))
	if old != nil {
		r.Forbid(specPath(), !equality.Semantic.DeepEqual(fixedStatefulPart(spec), fixedStatefulPart(&old.Spec)),
			"updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', "+
				"'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden")
	}
}

func validateStatefulStrategy(r *review.Report, strategy *appsv1.StatefulSetUpdateStrategy) {
	switch path, rolling := specPath("updateStrategy"), strategy.RollingUpdate; {
	case strategy.Type != appsv1.RollingUpdateStatefulSetStrategyType && strategy.Type != appsv1.OnDeleteStatefulSetStrategyType:
		r.Invalid(path, strategy.Type, "must be 'RollingUpdate' or 'OnDelete'")
	case rolling == nil:
	case strategy.Type == appsv1.OnDeleteStatefulSetStrategyType:
		r.Invalid(path.Child("rollingUpdate"), rolling, "only allowed for updateStrategy 'RollingUpdate'")
	default:
		notNegative(r, path.Child("rollingUpdate", "partition"), rolling.Partition)
	}
}

// templateWithClaims returns the template as pods get it, with a volume for each claim.
func templateWithClaims(spec *appsv1.StatefulSetSpec) *corev1.PodTemplateSpec {
	template := spec.Template
	template.Spec.Volumes = slices.Clone(template.Spec.Volumes)
	for i := range spec.VolumeClaimTemplates {
		name := spec.VolumeClaimTemplates[i].Name
		if !slices.ContainsFunc(spec.Template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name }) {
			source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
			template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		}
	}
	return &template
}

func fixedStatefulPart(spec *appsv1.StatefulSetSpec) appsv1.StatefulSetSpec {
	return appsv1.StatefulSetSpec{
		Selector: spec.Selector, VolumeClaimTemplates: spec.VolumeClaimTemplates, ServiceName: spec.ServiceName, PodManagementPolicy: spec.PodManagementPolicy,
	}
}
