package builds

import (
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
)

func (s *commonSpec) check(path *field.Path) field.ErrorList {
	errs := slices.Concat(s.Source.check(path.Child("source")), s.Strategy.check(path.Child("strategy")))
	if s.ServiceAccount != "" {
		errs = append(errs, checkName(path.Child("serviceAccount"), s.ServiceAccount)...)
	}
	if to := s.Output.To; to != nil {
		errs = append(errs, checkReference(path.Child("output", "to"), to, imagestream.KindTag, imagestream.KindDockerImage)...)
	}
	if s.PostCommit.Script != "" && len(s.PostCommit.Command) > 0 {
		errs = append(errs, field.Forbidden(path.Child("postCommit"), "it may have a script or a command, but not both"))
	}
	return errs
}

func (s *source) check(path *field.Path) (errs field.ErrorList) {
	if s.Type == "Git" && s.Git == nil {
		errs = append(errs, field.Required(path.Child("git"), "the type is Git"))
	}
	if s.Git != nil && s.Binary != nil {
		errs = append(errs, field.Forbidden(path.Child("binary"), "a source may have git or binary, but not both"))
	}
	if dir := strings.TrimLeft(s.ContextDir, "/"); dir != "" && !filepath.IsLocal(dir) {
		errs = append(errs, field.Invalid(path.Child("contextDir"), s.ContextDir, "must lie inside the source"))
	}
	for i := range s.Images {
		errs = append(errs, checkInput(path.Child("images").Index(i).Child("from"), &s.Images[i].From)...)
	}
	return errs
}

func (s *strategy) check(path *field.Path) field.ErrorList {
	if len(s.kinds()) != 1 {
		return field.ErrorList{field.Invalid(path, s.kinds(), "must have exactly one of dockerStrategy, sourceStrategy, customStrategy and jenkinsPipelineStrategy")}
	}
	env, name := s.env()
	path = path.Child(name)
	errs := checkEnv(path.Child("env"), *env)
	switch from := s.from(); {
	case from != nil:
		errs = append(errs, checkInput(path.Child("from"), from)...)
	case s.Source != nil || s.Custom != nil:
		errs = append(errs, field.Required(path.Child("from"), "name the image that builds"))
	}
	if s.Docker != nil {
		errs = append(errs, checkEnv(path.Child("buildArgs"), s.Docker.BuildArgs)...)
	}
	return errs
}

func checkEnv(path *field.Path, env []corev1.EnvVar) (errs field.ErrorList) {
	for i, v := range env {
		for _, why := range validation.IsRelaxedEnvVarName(v.Name) {
			errs = append(errs, field.Invalid(path.Index(i).Child("name"), v.Name, why))
		}
	}
	return errs
}

func checkName(path *field.Path, name string) (errs field.ErrorList) {
	for _, why := range validation.IsDNS1123Subdomain(name) {
		errs = append(errs, field.Invalid(path, name, why))
	}
	return errs
}

func checkInput(path *field.Path, ref *corev1.ObjectReference) field.ErrorList {
	return checkReference(path, ref, imagestream.KindTag, imagestream.KindImage, imagestream.KindDockerImage)
}

func checkReference(path *field.Path, ref *corev1.ObjectReference, kinds ...string) (errs field.ErrorList) {
	switch _, stream := imagestream.StreamOf("", *ref); {
	case !slices.Contains(kinds, ref.Kind):
		errs = append(errs, field.NotSupported(path.Child("kind"), ref.Kind, kinds))
	case ref.Name == "":
		errs = append(errs, field.Required(path.Child("name"), ""))
	case ref.Kind == imagestream.KindImage && !strings.Contains(ref.Name, "@"):
		errs = append(errs, field.Invalid(path.Child("name"), ref.Name, "must have the form STREAM@DIGEST"))
	case ref.Kind != imagestream.KindDockerImage:
		errs = checkName(path.Child("name"), stream)
	}
	if ref.Namespace != "" {
		errs = append(errs, checkName(path.Child("namespace"), ref.Namespace)...)
	}
	return errs
}
