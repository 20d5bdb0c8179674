package deployments

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
)

func (c *deploymentConfig) imageTriggers() iter.Seq[*imageTrigger] {
	return func(yield func(*imageTrigger) bool) {
		for _, t := range c.Spec.Triggers {
			if t.Image != nil && !yield(t.Image) {
				return
			}
		}
	}
}

// containerOf returns the container or init container of that name, or nil.
func containerOf(template *corev1.PodTemplateSpec, name string) *corev1.Container {
	for _, list := range [...][]corev1.Container{template.Spec.Containers, template.Spec.InitContainers} {
		if i := slices.IndexFunc(list, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
			return &list[i]
		}
	}
	return nil
}

func imageOf(template *corev1.PodTemplateSpec, container string) string {
	if c := containerOf(template, container); c != nil {
		return strings.TrimSpace(c.Image)
	}
	return ""
}

func (t *imageTrigger) setImage(template *corev1.PodTemplateSpec, image string) {
	for _, name := range t.ContainerNames {
		if c := containerOf(template, name); c != nil {
			c.Image = image
		}
	}
}

// unresolvedError says that a trigger's tag is missing, or out of the config's reach.
type unresolvedError struct {
	tag   string
	cause error
}

func (e unresolvedError) Error() string {
	return fmt.Sprintf("the image %s cannot be resolved: %v", e.tag, e.cause)
}

// resolve gives the trigger's containers the image that its tag names now.
func (t *imageTrigger) resolve(ctx context.Context, client *installers.Client, c *deploymentConfig) error {
	image, err := imagestream.Resolve(ctx, client, c.Namespace, c.Spec.Template.Spec.ServiceAccountName, t.From)
	switch {
	case apierrors.IsNotFound(err) || apierrors.IsForbidden(err):
		return unresolvedError{t.From.Name, err}
	case err != nil:
		return fmt.Errorf("resolve %s: %w", t.From.Name, err)
	}
	t.LastTriggeredImage = image
	t.setImage(&c.Spec.Template, image)
	return nil
}

func (c *deploymentConfig) resolveAll(ctx context.Context, client *installers.Client) error {
	for t := range c.imageTriggers() {
		if err := t.resolve(ctx, client, c); err != nil {
			return err
		}
	}
	return nil
}

// holdsUp reports whether a rollout that nobody asked for must wait for the trigger's image.
func (t *imageTrigger) holdsUp(c *deploymentConfig) bool {
	return c.Status.LatestVersion == 0 && t.LastTriggeredImage == "" || t.lacksImage(c)
}

func (t *imageTrigger) lacksImage(c *deploymentConfig) bool {
	return slices.ContainsFunc(t.ContainerNames, func(name string) bool { return imageOf(&c.Spec.Template, name) == "" })
}

// imageCauses names the triggers whose containers have another image than in
// before. It passes over those that are not automatic, unless all is set.
func (c *deploymentConfig) imageCauses(before *corev1.PodTemplateSpec, all bool) *details {
	var causes []cause
	for t := range c.imageTriggers() {
		moved := func(name string) bool { return imageOf(&c.Spec.Template, name) != imageOf(before, name) }
		if (all || t.Automatic) && slices.ContainsFunc(t.ContainerNames, moved) {
			causes = append(causes, cause{Type: imageChange, Image: &imageCause{From: t.From}})
		}
	}
	if causes == nil {
		return nil
	}
	return &details{Message: "image change", Causes: causes}
}

// due returns why c's triggers ask for a new version, or nil. latest is the
// rollout of its present version, if that has been recorded.
func (c *deploymentConfig) due(latest *rollout) *details {
	before := &corev1.PodTemplateSpec{}
	if c.Status.LatestVersion > 0 {
		if latest == nil {
			return nil // it will be made of the template as it is now
		}
		if was, err := latest.config(); err == nil { // a damaged record counts as another template
			before = &was.Spec.Template
		}
	}
	if why := c.imageCauses(before, false); why != nil {
		return why
	}
	if slices.Contains(c.Spec.Triggers, trigger{Type: configChange}) && !equality.Semantic.DeepEqual(&c.Spec.Template, before) {
		return because(configChange, "config change")
	}
	return nil
}

func because(causeType, message string) *details {
	return &details{Message: message, Causes: []cause{{Type: causeType}}}
}

// advance moves c on to its next version.
func (c *deploymentConfig) advance(why *details) {
	c.Status.LatestVersion++
	c.Status.Details = why
}
