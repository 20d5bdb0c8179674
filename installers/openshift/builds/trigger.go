package builds

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// configImages resolves a config's references. It reads each once, so that a
// build and the record of its trigger agree even while the tag moves.
type configImages struct {
	client   *installers.Client
	config   *buildConfig
	resolved map[corev1.ObjectReference]string
}

func (a *area) imagesOf(c *buildConfig) configImages {
	return configImages{a.client, c, map[corev1.ObjectReference]string{}}
}

func (m configImages) resolve(ctx context.Context, ref corev1.ObjectReference) (string, error) {
	ref = corev1.ObjectReference{Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, m.config.Namespace), Name: ref.Name}
	if m.resolved[ref] != "" {
		return m.resolved[ref], nil
	}
	pullSpec, err := imagestream.Resolve(ctx, m.client, m.config.Namespace, cmp.Or(m.config.Spec.ServiceAccount, defaultAccount), ref)
	m.resolved[ref] = pullSpec
	return pullSpec, err
}

// triggers returns the state of the image triggers after a build that starts now,
// and a cause for each whose image is new.
func (m configImages) triggers(ctx context.Context) (states []triggerState, causes []cause, _ error) {
	for _, t := range m.config.Spec.Triggers {
		from := m.config.Spec.followed(t)
		if from == nil {
			continue
		}
		state := triggerState{From: tagName{Namespace: cmp.Or(from.Namespace, m.config.Namespace), Name: from.Name}}
		if i := slices.IndexFunc(m.config.Status.ImageTriggers, func(s triggerState) bool { return s.From == state.From }); i >= 0 {
			state = m.config.Status.ImageTriggers[i]
		}
		if !t.ImageChange.Paused {
			switch image, err := m.resolve(ctx, *from); {
			case kit.IgnoreNotFound(err) != nil:
				return nil, nil, err
			case err == nil && image != state.LastImage:
				state.LastImage, state.LastTime = image, metav1.Now()
				causes = append(causes, cause{Message: "Image change", ImageChange: &imageCause{ImageID: image, FromRef: from}})
			}
		}
		states = append(states, state)
	}
	return states, causes, nil
}

// fire starts the build that a config's triggers call for, if any.
func (a *area) fire(ctx context.Context, c *buildConfig) error {
	if !slices.ContainsFunc(c.Spec.Triggers, func(t trigger) bool { return t.Type == onImageChange || c.awaitsFirst(t) }) {
		return nil
	}
	_, err := a.start(ctx, c.Namespace, c.Name, func(c *buildConfig) (*build, error) {
		if c.paused() || c.DeletionTimestamp != nil {
			return nil, nil
		}
		_, causes, err := a.imagesOf(c).triggers(ctx)
		if causes == nil && slices.ContainsFunc(c.Spec.Triggers, c.awaitsFirst) {
			causes = []cause{{Message: "Build configuration change"}}
		}
		if err != nil || causes == nil {
			return nil, err
		}
		return a.draft(ctx, c, &buildRequest{TriggeredBy: causes})
	})
	_, waits := errors.AsType[unresolvedError](err)
	if waits || apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		a.warn(ctx, c, err)
	}
	if waits {
		return nil // the stream's change brings us back
	}
	return kit.IgnoreNotFound(err)
}

func (c *buildConfig) awaitsFirst(t trigger) bool {
	return t.Type == onConfigChange && c.Status.LastVersion == 0
}

// warn records an Event whose name follows from its text, so that a repeat writes nothing.
func (a *area) warn(ctx context.Context, c *buildConfig, cause error) {
	now := metav1.Now()
	_, err := installers.ClientFor[corev1.Event](a.client, "v1", "events").In(c.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: fmt.Sprintf("%s.%.8x", labelOf(c.Name), sha256.Sum256([]byte(string(c.UID)+cause.Error())))},
		InvolvedObject: corev1.ObjectReference{APIVersion: apiVersion, Kind: "BuildConfig", Namespace: c.Namespace, Name: c.Name, UID: c.UID},
		Type:           corev1.EventTypeWarning, Reason: "BuildConfigInstantiateFailed", Message: cause.Error(),
		Source: corev1.EventSource{Component: "build-triggers"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		a.container.Log.Warn("cannot record why no build starts", "namespace", c.Namespace, "config", c.Name, "cause", cause, "error", err)
	}
}

func (a *area) configChanged(ctx context.Context, namespace, name string) error {
	c, err := a.configs(namespace).Get(ctx, name)
	if err != nil {
		return kit.IgnoreNotFound(err)
	}
	return errors.Join(a.fire(ctx, c), a.tidy(ctx, namespace, name))
}

func (a *area) streamChanged(ctx context.Context, namespace, name string) error {
	var errs []error
	for c, err := range a.configs("").List(ctx) {
		if err != nil {
			return err
		}
		if c.uses(namespace, name) {
			errs = append(errs, a.fire(ctx, c))
		}
	}
	return errors.Join(errs...)
}

// uses reports whether a change of a stream may let the config's triggers fire.
func (c *buildConfig) uses(namespace, stream string) bool {
	refs := c.Spec.inputs()
	for _, t := range c.Spec.Triggers {
		if from := c.Spec.followed(t); from != nil {
			refs = append(refs, from)
		}
	}
	return slices.ContainsFunc(refs, func(ref *corev1.ObjectReference) bool {
		inNamespace, inStream := imagestream.StreamOf(c.Namespace, *ref)
		return inNamespace == namespace && inStream == stream
	})
}
