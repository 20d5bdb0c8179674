package workloads

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

func persistentVolumes() installers.Resource {
	return installers.Resource{
		Kind: "PersistentVolume", Plural: "persistentvolumes", ShortNames: []string{"pv"},
		Conventions: installers.Conventions{UnconditionalUpdate: true, StrategicMerge: true, ReturnDeleted: true, NoGeneration: true},
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[corev1.PersistentVolume](), Status: true,
			Columns: []installers.Column{
				column.Text("Capacity", "Its size.", "spec", "capacity", "storage"),
				column.Of("Access Modes", "How it can be mounted.", func(v *corev1.PersistentVolume) string { return modesCell(v.Spec.AccessModes) }),
				column.Text("Reclaim Policy", "What should become of it after its claim.", "spec", "persistentVolumeReclaimPolicy"),
				terminating(column.Text("Status", "Its phase.", "status", "phase")),
				column.Of("Claim", "The claim that it is kept for.", func(v *corev1.PersistentVolume) string {
					if claim := v.Spec.ClaimRef; claim != nil {
						return claim.Namespace + "/" + claim.Name
					}
					return ""
				}),
				column.Text("StorageClass", "Its class.", "spec", "storageClassName"),
				textOr(column.Unset, "VolumeAttributesClass", "The class of its attributes.", "spec", "volumeAttributesClassName"),
				column.Text("Reason", "Why it has failed.", "status", "reason"),
				column.Age(),
				volumeModeColumn(),
			},
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultPersistentVolume), Validate: review.Hook(validatePersistentVolume)},
	}
}

func volumeModeColumn() installers.Column {
	return column.Wide(textOr(column.Unset, "VolumeMode", "Filesystem or Block.", "spec", "volumeMode"))
}

func defaultPersistentVolume(v, old *corev1.PersistentVolume) {
	spec, status := &v.Spec, &v.Status
	fill(&spec.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
	fillPointer(&spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	roundUp(spec.Capacity)
	if spec.HostPath != nil {
		fillPointer(&spec.HostPath.Type, corev1.HostPathUnset)
	}
	if spec.ISCSI != nil {
		fill(&spec.ISCSI.ISCSIInterface, "default")
	}
	fill(&status.Phase, corev1.VolumePending)
	switch {
	case old != nil && status.Phase == old.Status.Phase:
		fill(&status.LastPhaseTransitionTime, old.Status.LastPhaseTransitionTime)
	case old == nil || status.LastPhaseTransitionTime == nil || status.LastPhaseTransitionTime.Equal(old.Status.LastPhaseTransitionTime):
		status.LastPhaseTransitionTime = new(metav1.Now())
	}
}

func validatePersistentVolume(r *review.Report, v, old *corev1.PersistentVolume) {
	if writesStatus(r) {
		return
	}
	spec := &v.Spec
	validateAccess(r, specPath(), spec.AccessModes, spec.VolumeMode)
	if size, ok := spec.Capacity[corev1.ResourceStorage]; !ok || len(spec.Capacity) > 1 {
		r.Require(specPath("capacity"), len(spec.Capacity) > 0)
		r.Add(field.NotSupported(specPath("capacity"), spec.Capacity, []corev1.ResourceName{corev1.ResourceStorage}))
	} else if size.Sign() <= 0 {
		r.Invalid(specPath("capacity").Key("storage"), size.String(), "must be greater than zero")
	}
	review.OneOf(r, specPath("persistentVolumeReclaimPolicy"), spec.PersistentVolumeReclaimPolicy,
		corev1.PersistentVolumeReclaimDelete, corev1.PersistentVolumeReclaimRecycle, corev1.PersistentVolumeReclaimRetain)
	ifSet(r, specPath("storageClassName"), spec.StorageClassName, validation.IsDNS1123Subdomain)
	validatePersistentSource(r, spec)
	if old == nil {
		return
	}
	r.Forbid(specPath("persistentvolumesource"), !equality.Semantic.DeepEqual(spec.PersistentVolumeSource, old.Spec.PersistentVolumeSource),
		"is immutable after creation")
	r.Immutable(field.NewPath("volumeMode"), spec.VolumeMode, old.Spec.VolumeMode)
	if old.Spec.NodeAffinity != nil {
		r.Immutable(field.NewPath("nodeAffinity"), spec.NodeAffinity, old.Spec.NodeAffinity)
	}
}

func validatePersistentSource(r *review.Report, spec *corev1.PersistentVolumeSpec) {
	exactlyOne(r, specPath(), &spec.PersistentVolumeSource, "volume type")
	switch {
	case spec.HostPath != nil:
		validateHostPath(r, specPath("hostPath"), spec.HostPath)
	case spec.NFS != nil:
		validateNFS(r, specPath("nfs"), spec.NFS)
	case spec.Local != nil:
		r.Require(specPath("local", "path"), spec.Local.Path != "")
		refuseBacksteps(r, specPath("local", "path"), spec.Local.Path)
		r.Require(specPath("nodeAffinity"), spec.NodeAffinity != nil)
	case spec.CSI != nil:
		r.Require(specPath("csi", "driver"), spec.CSI.Driver != "")
		r.Require(specPath("csi", "volumeHandle"), spec.CSI.VolumeHandle != "")
	}
}

// validateAccess checks what volumes and claims have in common.
func validateAccess(r *review.Report, spec *field.Path, modes []corev1.PersistentVolumeAccessMode, volumeMode *corev1.PersistentVolumeMode) {
	path := spec.Child("accessModes")
	r.Require(path, len(modes) > 0)
	for _, mode := range modes {
		review.OneOf(r, path, mode, corev1.ReadOnlyMany, corev1.ReadWriteMany, corev1.ReadWriteOnce, corev1.ReadWriteOncePod)
	}
	other := func(mode corev1.PersistentVolumeAccessMode) bool { return mode != corev1.ReadWriteOncePod }
	r.Forbid(path, slices.Contains(modes, corev1.ReadWriteOncePod) && slices.ContainsFunc(modes, other), "may not use ReadWriteOncePod with other access modes")
	if volumeMode != nil {
		review.OneOf(r, spec.Child("volumeMode"), *volumeMode, corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem)
	}
}

func modesCell(modes []corev1.PersistentVolumeAccessMode) string {
	var names []string
	for _, known := range [...]struct {
		mode  corev1.PersistentVolumeAccessMode
		short string
	}{{corev1.ReadWriteOnce, "RWO"}, {corev1.ReadOnlyMany, "ROX"}, {corev1.ReadWriteMany, "RWX"}, {corev1.ReadWriteOncePod, "RWOP"}} {
		if slices.Contains(modes, known.mode) {
			names = append(names, known.short)
		}
	}
	return strings.Join(names, ",")
}
