package deployments

import (
	"context"
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/retry"
)

// actions serves the virtual resources. Whatever a reply shows is read as the
// caller, so that none of them is a way around RBAC.
type actions struct{ client *installers.Client }

func (a actions) read(ctx context.Context, namespace, name string) (*deploymentConfig, error) {
	return configs().Client(a.client.AsCaller()).In(namespace).Get(ctx, name)
}

type rolloutRequest struct {
	_                 struct{} `doc:"Asks for a deployment config's next version."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Config string `json:"name,omitempty" doc:"The config, as in the URL."`
	Latest bool   `json:"latest,omitempty" doc:"First reads the tag of every image trigger."`
	Force  bool   `json:"force,omitempty" doc:"Rolls out even if no trigger is due."`
}

func rolloutRequests() kit.Kind[rolloutRequest] {
	return kit.Kind[rolloutRequest]{Group: group, Name: "DeploymentRequest"}
}

// checkName refuses a body that names another config than the URL does.
func checkName(inBody, inURL string) error {
	if inBody != "" && inBody != inURL {
		return field.Invalid(field.NewPath("name"), inBody, "must be the name in the URL, "+inURL)
	}
	return nil
}

func (a actions) instantiate(ctx context.Context, req installers.Request, ask *rolloutRequest) (*deploymentConfig, error) {
	if err := checkName(ask.Config, req.Name); err != nil {
		return nil, err
	}
	var c *deploymentConfig
	err := retry.OnConflict(ctx, func() (err error) {
		if c, err = a.next(ctx, req, ask); err == nil && !req.DryRun {
			c, err = configs().Client(a.client).Update(ctx, c)
		}
		return err
	})
	return c, err
}

// next returns the config at the version that ask calls for.
func (a actions) next(ctx context.Context, req installers.Request, ask *rolloutRequest) (*deploymentConfig, error) {
	c, err := a.read(ctx, req.Namespace, req.Name)
	if err != nil {
		return nil, err
	}
	if c.Spec.Paused {
		return nil, field.Invalid(field.NewPath("spec", "paused"), true, "a paused config cannot be rolled out; run oc rollout resume")
	}
	if ask.Latest {
		if err := c.resolveAll(ctx, a.client); errors.As(err, &unresolvedError{}) {
			return nil, apierrors.NewBadRequest(err.Error())
		} else if err != nil {
			return nil, err
		}
	}
	for t := range c.imageTriggers() {
		if t.lacksImage(c) {
			return nil, apierrors.NewBadRequest("the image " + t.From.Name + " has not been resolved; ask for the latest images")
		}
	}
	why := because(manual, "manual change")
	if !ask.Force {
		h, err := historyOf(ctx, a.client, c)
		if err != nil {
			return nil, err
		}
		if why = c.due(h.of(c.Status.LatestVersion)); why == nil {
			return nil, installers.SuccessStatus(http.StatusNoContent, "no trigger of "+c.Name+" is due; force a rollout to get one anyway")
		}
	}
	c.advance(why)
	return c, nil
}

// generate returns the config as it would be with every trigger's present image. It stores nothing.
func (a actions) generate(ctx context.Context, req installers.Request) (*deploymentConfig, error) {
	c, err := a.read(ctx, req.Namespace, req.Name)
	if err != nil {
		return nil, err
	}
	before := c.Spec.Template.DeepCopy()
	for t := range c.imageTriggers() {
		namespace, stream := imagestream.StreamOf(c.Namespace, t.From)
		if _, err := imagestream.Client(a.client.AsCaller()).In(namespace).Get(ctx, stream); err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	if err := c.resolveAll(ctx, a.client); errors.As(err, &unresolvedError{}) {
		return nil, apierrors.NewInvalid(configs().GVK().GroupKind(), c.Name,
			field.ErrorList{field.Invalid(field.NewPath("spec", "triggers"), field.OmitValueType{}, err.Error())})
	} else if err != nil {
		return nil, err
	}
	if why := c.imageCauses(before, true); why != nil {
		c.advance(why)
	} else if c.Status.LatestVersion == 0 {
		c.advance(because(configChange, "config change"))
	}
	return c, nil
}
