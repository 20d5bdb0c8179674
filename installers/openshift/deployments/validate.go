package deployments

import (
	"context"
	"fmt"
	"iter"
	"strings"

	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
	"github.com/outrigger-project/outrigger/installers/workloads"
)

// maxNameLength leaves room for a version, since NAME-VERSION is a label's value.
const maxNameLength = validation.LabelValueMaxLength - len("-99999")

func validate(ctx context.Context, c, old *deploymentConfig) error {
	if writesStatus(ctx) {
		if c.Status.LatestVersion < old.Status.LatestVersion {
			return field.Invalid(field.NewPath("status", "latestVersion"), c.Status.LatestVersion, "cannot be lowered")
		}
		return nil
	}
	path := field.NewPath("spec")
	errs := append(validateTemplate(path, c), validateStrategy(path.Child("strategy"), c)...)
	for i, t := range c.Spec.Triggers {
		errs = append(errs, validateTrigger(path.Child("triggers").Index(i).Child("imageChangeParams"), t, c)...)
	}
	if len(c.Name) > maxNameLength {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), c.Name,
			fmt.Sprintf("must have at most %d characters, to fit in a label with its version", maxNameLength)))
	}
	return errs.ToAggregate()
}

func validateTemplate(spec *field.Path, c *deploymentConfig) field.ErrorList {
	template := c.Spec.Template.DeepCopy()
	for t := range c.imageTriggers() {
		t.setImage(template, "to-come")
	}
	errs := workloads.ValidatePodTemplate(template, spec.Child("template"))
	errs = append(errs, metavalidation.ValidateLabels(c.Spec.Selector, spec.Child("selector"))...)
	if len(c.Spec.Selector) == 0 {
		errs = append(errs, field.Required(spec.Child("selector"), "give it, or labels in the template"))
	} else if !labels.SelectorFromValidatedSet(c.Spec.Selector).Matches(labels.Set(template.Labels)) {
		errs = append(errs, field.Invalid(spec.Child("template", "metadata", "labels"), template.Labels, "`selector` does not match template `labels`"))
	}
	return errs
}

func validateTrigger(path *field.Path, t trigger, c *deploymentConfig) (errs field.ErrorList) {
	switch {
	case t.Type != imageChange && t.Image != nil:
		return field.ErrorList{field.Forbidden(path, "is only for the type ImageChange")}
	case t.Type != imageChange:
		return nil
	case t.Image == nil:
		return field.ErrorList{field.Required(path, "")}
	}
	from := t.Image.From
	if from.Kind != imagestream.KindTag {
		errs = append(errs, field.NotSupported(path.Child("from", "kind"), from.Kind, []string{imagestream.KindTag}))
	}
	if stream, tag, _ := strings.Cut(from.Name, ":"); tag == "" || validation.IsDNS1123Subdomain(strings.ReplaceAll(stream, "_", "-")) != nil {
		errs = append(errs, field.Invalid(path.Child("from", "name"), from.Name, "must be STREAM:TAG, as in web:latest"))
	}
	if from.Namespace != "" && validation.IsDNS1123Label(from.Namespace) != nil {
		errs = append(errs, field.Invalid(path.Child("from", "namespace"), from.Namespace, "must be the name of a namespace"))
	}
	for i, name := range t.Image.ContainerNames {
		if containerOf(&c.Spec.Template, name) == nil {
			errs = append(errs, field.NotFound(path.Child("containerNames").Index(i), name))
		}
	}
	return errs
}

func validateStrategy(path *field.Path, c *deploymentConfig) (errs field.ErrorList) {
	s := &c.Spec.Strategy
	if s.Type == custom && s.CustomParams == nil {
		errs = append(errs, field.Required(path.Child("customParams"), "the type Custom needs it"))
	}
	if p := s.RollingParams; p != nil {
		unavailable, surge := share(p.MaxUnavailable), share(p.MaxSurge)
		if at := path.Child("rollingParams", "maxUnavailable"); unavailable < 0 || p.MaxUnavailable.Type == intstr.String && unavailable > 100 {
			errs = append(errs, field.Invalid(at, p.MaxUnavailable.String(), "must be a number of pods, or a percentage up to 100%"))
		} else if unavailable == 0 && surge == 0 {
			errs = append(errs, field.Invalid(at, p.MaxUnavailable.String(), "cannot be 0 when maxSurge is 0"))
		}
		if surge < 0 {
			errs = append(errs, field.Invalid(path.Child("rollingParams", "maxSurge"), p.MaxSurge.String(), "must be a number of pods, or a percentage"))
		}
	}
	for name, h := range s.hooks() {
		if (h.ExecNewPod == nil) == (len(h.TagImages) == 0) {
			errs = append(errs, field.Invalid(path.Child(name), field.OmitValueType{}, "must have either execNewPod or tagImages"))
		} else if h.ExecNewPod != nil && containerOf(&c.Spec.Template, h.ExecNewPod.ContainerName) == nil {
			errs = append(errs, field.NotFound(path.Child(name, "execNewPod", "containerName"), h.ExecNewPod.ContainerName))
		}
	}
	return errs
}

// share returns the figure of a number or a percentage, and is negative for a malformed one.
func share(value *intstr.IntOrString) int {
	figure, err := intstr.GetScaledValueFromIntOrPercent(value, 100, false)
	if err != nil {
		return -1
	}
	return figure
}

// hooks yields those of the strategy's type, each with its path in the strategy.
func (s *strategy) hooks() iter.Seq2[string, *hook] {
	return func(yield func(string, *hook) bool) {
		offer := func(path string, h *hook) bool { return h == nil || yield(path, h) }
		if p := s.RollingParams; s.Type == rolling && p != nil && offer("rollingParams.pre", p.Pre) {
			offer("rollingParams.post", p.Post)
		}
		if p := s.RecreateParams; s.Type == recreate && p != nil && offer("recreateParams.pre", p.Pre) && offer("recreateParams.mid", p.Mid) {
			offer("recreateParams.post", p.Post)
		}
	}
}
