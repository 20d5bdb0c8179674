package workloads

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

func claims() installers.Resource {
	return installers.Resource{
		Kind: "PersistentVolumeClaim", Plural: "persistentvolumeclaims", ShortNames: []string{"pvc"}, Namespaced: true, MinRole: installers.RoleView,
		Conventions: installers.Conventions{UnconditionalUpdate: true, StrategicMerge: true, ReturnDeleted: true, NoGeneration: true},
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[corev1.PersistentVolumeClaim](), Status: true,
			Columns: []installers.Column{
				terminating(column.Text("Status", "Its phase.", "status", "phase")),
				column.Text("Volume", "The volume that it is bound to.", "spec", "volumeName"),
				column.Of("Capacity", "The size of that volume.", func(c *corev1.PersistentVolumeClaim) string {
					if c.Spec.VolumeName == "" {
						return ""
					}
					return c.Status.Capacity.Storage().String()
				}),
				column.Of("Access Modes", "How that can be mounted.", func(c *corev1.PersistentVolumeClaim) string { return modesCell(c.Status.AccessModes) }),
				column.Text("StorageClass", "The class that it asks for.", "spec", "storageClassName"),
				textOr(column.Unset, "VolumeAttributesClass", "The attributes that it asks for.", "spec", "volumeAttributesClassName"),
				column.Age(),
				volumeModeColumn(),
			},
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultClaim), Validate: review.Hook(validateClaim)},
	}
}

func defaultClaim(claim, _ *corev1.PersistentVolumeClaim) {
	defaultClaimSpec(&claim.Spec)
	fill(&claim.Status.Phase, corev1.ClaimPending)
	roundUp(claim.Status.Capacity)
}

func defaultClaimSpec(spec *corev1.PersistentVolumeClaimSpec) {
	fillPointer(&spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	roundUp(spec.Resources.Limits, spec.Resources.Requests)
}

func validateClaim(r *review.Report, claim, old *corev1.PersistentVolumeClaim) {
	if writesStatus(r) {
		validateAmounts(r, field.NewPath("status", "capacity"), claim.Status.Capacity)
		return
	}
	validateClaimSpec(r, specPath(), &claim.Spec)
	if old != nil {
		validateClaimUpdate(r, &claim.Spec, old)
	}
}

func validateClaimSpec(r *review.Report, path *field.Path, spec *corev1.PersistentVolumeClaimSpec) {
	validateAccess(r, path, spec.AccessModes, spec.VolumeMode)
	validateSelector(r, path.Child("selector"), spec.Selector)
	ifSet(r, path.Child("storageClassName"), ptr.Deref(spec.StorageClassName, ""), validation.IsDNS1123Subdomain)
	size, ok := spec.Resources.Requests[corev1.ResourceStorage]
	if path := path.Child("resources").Key("storage"); r.Require(path, ok) && size.Sign() <= 0 {
		r.Invalid(path, size.String(), "must be greater than zero")
	}
}

func validateClaimUpdate(r *review.Report, spec *corev1.PersistentVolumeClaimSpec, old *corev1.PersistentVolumeClaim) {
	allowed := old.Spec
	fill(&allowed.VolumeName, spec.VolumeName)
	fill(&allowed.StorageClassName, spec.StorageClassName)
	if old.Status.Phase == corev1.ClaimBound {
		allowed.Resources.Requests, allowed.VolumeAttributesClassName = spec.Resources.Requests, spec.VolumeAttributesClassName
	}
	r.Forbid(specPath(), !equality.Semantic.DeepEqual(*spec, allowed),
		"spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims")
	size := spec.Resources.Requests.Storage()
	r.Forbid(specPath("resources", "requests", "storage"), size.Cmp(*old.Spec.Resources.Requests.Storage()) < 0 && size.Cmp(*old.Status.Capacity.Storage()) <= 0,
		"field can not be less than status.capacity")
}
