package workloads

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/internal/native/review"
)

const (
	defaultFileMode     = 0o644
	maxFileMode         = 0o777
	defaultTokenSeconds = 3600
)

func defaultVolume(v *corev1.VolumeSource) {
	switch {
	case *v == corev1.VolumeSource{}:
		v.EmptyDir = &corev1.EmptyDirVolumeSource{}
	case v.HostPath != nil:
		fillPointer(&v.HostPath.Type, corev1.HostPathUnset)
	case v.Secret != nil:
		fillPointer(&v.Secret.DefaultMode, defaultFileMode)
	case v.ConfigMap != nil:
		fillPointer(&v.ConfigMap.DefaultMode, defaultFileMode)
	case v.DownwardAPI != nil:
		fillPointer(&v.DownwardAPI.DefaultMode, defaultFileMode)
		defaultDownwardFiles(v.DownwardAPI.Items)
	case v.Projected != nil:
		defaultProjection(v.Projected)
	case v.ISCSI != nil:
		fill(&v.ISCSI.ISCSIInterface, "default")
	case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
		defaultClaimSpec(&v.Ephemeral.VolumeClaimTemplate.Spec)
	}
}

func defaultProjection(projected *corev1.ProjectedVolumeSource) {
	fillPointer(&projected.DefaultMode, defaultFileMode)
	for _, source := range projected.Sources {
		if source.DownwardAPI != nil {
			defaultDownwardFiles(source.DownwardAPI.Items)
		}
		if source.ServiceAccountToken != nil {
			fillPointer(&source.ServiceAccountToken.ExpirationSeconds, defaultTokenSeconds)
		}
	}
}

func defaultDownwardFiles(files []corev1.DownwardAPIVolumeFile) {
	for _, file := range files {
		defaultFieldRef(file.FieldRef)
	}
}

// validateVolumes returns the names that containers may mount.
func validateVolumes(r *review.Report, list *field.Path, volumes []corev1.Volume) map[string]bool {
	names := map[string]bool{}
	for i := range volumes {
		path, v := list.Index(i), &volumes[i]
		required(r, path.Child("name"), v.Name, validation.IsDNS1123Label)
		review.Unique(r, path.Child("name"), v.Name, names)
		exactlyOne(r, path, &v.VolumeSource, "volume type")
		validateVolumeSource(r, path, &v.VolumeSource)
	}
	return names
}

func validateVolumeSource(r *review.Report, path *field.Path, v *corev1.VolumeSource) {
	switch {
	case v.HostPath != nil:
		validateHostPath(r, path.Child("hostPath"), v.HostPath)
	case v.NFS != nil:
		validateNFS(r, path.Child("nfs"), v.NFS)
	case v.Secret != nil:
		r.Require(path.Child("secret", "secretName"), v.Secret.SecretName != "")
		validateFiles(r, path.Child("secret"), v.Secret.DefaultMode, v.Secret.Items)
	case v.ConfigMap != nil:
		r.Require(path.Child("configMap", "name"), v.ConfigMap.Name != "")
		validateFiles(r, path.Child("configMap"), v.ConfigMap.DefaultMode, v.ConfigMap.Items)
	case v.DownwardAPI != nil:
		validateDownwardFiles(r, path.Child("downwardAPI"), v.DownwardAPI.Items)
	case v.Projected != nil:
		validateProjection(r, path.Child("projected"), v.Projected)
	case v.PersistentVolumeClaim != nil:
		r.Require(path.Child("persistentVolumeClaim", "claimName"), v.PersistentVolumeClaim.ClaimName != "")
	case v.CSI != nil:
		r.Require(path.Child("csi", "driver"), v.CSI.Driver != "")
	case v.Ephemeral != nil:
		if path := path.Child("ephemeral", "volumeClaimTemplate"); r.Require(path, v.Ephemeral.VolumeClaimTemplate != nil) {
			validateClaimSpec(r, path.Child("spec"), &v.Ephemeral.VolumeClaimTemplate.Spec)
		}
	}
}

func validateHostPath(r *review.Report, path *field.Path, source *corev1.HostPathVolumeSource) {
	r.Require(path.Child("path"), source.Path != "")
	refuseBacksteps(r, path.Child("path"), source.Path)
	if source.Type != nil {
		review.OneOf(r, path.Child("type"), *source.Type, corev1.HostPathUnset, corev1.HostPathBlockDev, corev1.HostPathCharDev,
			corev1.HostPathDirectory, corev1.HostPathDirectoryOrCreate, corev1.HostPathFile, corev1.HostPathFileOrCreate, corev1.HostPathSocket)
	}
}

func validateNFS(r *review.Report, path *field.Path, source *corev1.NFSVolumeSource) {
	r.Require(path.Child("server"), source.Server != "")
	if r.Require(path.Child("path"), source.Path != "") && source.Path[0] != '/' {
		r.Invalid(path.Child("path"), source.Path, "must be an absolute path")
	}
}

func validateProjection(r *review.Report, path *field.Path, projected *corev1.ProjectedVolumeSource) {
	validateFileMode(r, path.Child("defaultMode"), projected.DefaultMode)
	for i, source := range projected.Sources {
		switch path := path.Child("sources").Index(i); {
		case source.Secret != nil:
			validateFiles(r, path.Child("secret"), nil, source.Secret.Items)
		case source.ConfigMap != nil:
			validateFiles(r, path.Child("configMap"), nil, source.ConfigMap.Items)
		case source.DownwardAPI != nil:
			validateDownwardFiles(r, path.Child("downwardAPI"), source.DownwardAPI.Items)
		case source.ServiceAccountToken != nil:
			validateFilePath(r, path.Child("serviceAccountToken", "path"), source.ServiceAccountToken.Path)
		}
	}
}

func validateFiles(r *review.Report, path *field.Path, mode *int32, files []corev1.KeyToPath) {
	validateFileMode(r, path.Child("defaultMode"), mode)
	for i, file := range files {
		path := path.Child("items").Index(i)
		r.Require(path.Child("key"), file.Key != "")
		validateFilePath(r, path.Child("path"), file.Path)
		validateFileMode(r, path.Child("mode"), file.Mode)
	}
}

func validateDownwardFiles(r *review.Report, path *field.Path, files []corev1.DownwardAPIVolumeFile) {
	for _, file := range files {
		validateFilePath(r, path.Child("path"), file.Path)
	}
}

func validateFilePath(r *review.Report, path *field.Path, file string) {
	r.Require(path, file != "")
	validateRelativePath(r, path, file)
}

func validateFileMode(r *review.Report, path *field.Path, mode *int32) {
	if mode != nil && (*mode < 0 || *mode > maxFileMode) {
		r.Invalid(path, *mode, "must be a number from 0 to 0777 in octal, which is 511")
	}
}
