package deployments

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

type rollback struct {
	_                 struct{} `doc:"Asks for a deployment config with parts of an earlier version. Nothing is stored until the reply is sent as an update."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Config             string            `json:"name,omitempty" doc:"The config."`
	UpdatedAnnotations map[string]string `json:"updatedAnnotations,omitempty" doc:"Annotations to add to it."`
	Spec               rollbackSpec      `json:"spec,omitzero"`
}

type rollbackSpec struct {
	From                   corev1.ObjectReference `json:"from,omitzero" doc:"The ReplicationController of the version, if revision is 0."`
	Revision               int64                  `json:"revision,omitempty" min:"0" doc:"The version. The default is the one before the latest."`
	IncludeTemplate        bool                   `json:"includeTemplate,omitempty"`
	IncludeTriggers        bool                   `json:"includeTriggers,omitempty"`
	IncludeStrategy        bool                   `json:"includeStrategy,omitempty"`
	IncludeReplicationMeta bool                   `json:"includeReplicationMeta,omitempty" doc:"Takes its replicas and selector."`
}

func rollbacks() kit.Kind[rollback] {
	return kit.Kind[rollback]{Group: group, Name: "DeploymentConfigRollback", Namespaced: true}
}

func fromPath() *field.Path { return field.NewPath("spec", "from", "name") }

// rollBackTo is the older form, which names only a controller.
func (a actions) rollBackTo(ctx context.Context, req installers.Request, ask *rollback) (*deploymentConfig, error) {
	from := ask.Spec.From.Name
	if req.Name, _ = splitRolloutName(from); req.Name == "" {
		return nil, field.Invalid(fromPath(), from, "must name the replication controller of a version, as in web-2")
	}
	c, err := a.rollBack(ctx, req, ask)
	if apierrors.IsNotFound(err) || apierrors.IsBadRequest(err) {
		return nil, field.Invalid(fromPath(), from, "belongs to no deployment config")
	}
	return c, err
}

func (a actions) rollBack(ctx context.Context, req installers.Request, ask *rollback) (*deploymentConfig, error) {
	if err := checkName(ask.Config, req.Name); err != nil {
		return nil, err
	}
	c, err := a.read(ctx, req.Namespace, req.Name)
	if err != nil {
		return nil, err
	}
	version, path, err := ask.Spec.target(c)
	if err != nil {
		return nil, err
	}
	r, err := rollouts(a.client.AsCaller(), c.Namespace).Get(ctx, rolloutName(c.Name, version))
	if apierrors.IsNotFound(err) || err == nil && !metav1.IsControlledBy(r, c) {
		return nil, field.Invalid(path, version, "is no version in the history of "+c.Name+"; see oc rollout history")
	} else if err != nil {
		return nil, err
	}
	was, err := r.config()
	if err != nil {
		return nil, field.Invalid(path, version, err.Error())
	}
	ask.Spec.restore(&c.Spec, &was.Spec)
	for t := range c.imageTriggers() {
		t.Automatic = false // or the tag would undo the rollback at once
	}
	for key, value := range ask.UpdatedAnnotations {
		metav1.SetMetaDataAnnotation(&c.ObjectMeta, key, value)
	}
	c.advance(because(manual, fmt.Sprintf("rollback to version %d", version)))
	return c, nil
}

// target returns the version to go back to, and the field that chose it.
func (s *rollbackSpec) target(c *deploymentConfig) (version int64, path *field.Path, _ error) {
	latest := c.Status.LatestVersion
	version, path = s.Revision, field.NewPath("spec", "revision")
	if version == 0 && s.From.Name != "" {
		var name string
		if name, version = splitRolloutName(s.From.Name); name != c.Name {
			return 0, nil, field.Invalid(fromPath(), s.From.Name, "is no version of "+c.Name)
		}
		path = fromPath()
	} else if version == 0 {
		version = latest - 1
	}
	switch {
	case latest <= 1:
		return 0, nil, field.Invalid(field.NewPath("name"), c.Name, "has no earlier version to go back to")
	case version == latest:
		return 0, nil, field.Invalid(path, version, "is the latest version already")
	}
	return version, path, nil
}

func (s *rollbackSpec) restore(spec, was *configSpec) {
	if s.IncludeTemplate {
		spec.Template = was.Template
	}
	if s.IncludeTriggers {
		spec.Triggers = was.Triggers
	}
	if s.IncludeStrategy {
		spec.Strategy = was.Strategy
	}
	if s.IncludeReplicationMeta {
		spec.Replicas, spec.Selector = was.Replicas, was.Selector
	}
}
