package projects

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// patience bounds the making of a project, and then its removal.
const patience = 30 * time.Second

type projectRequest struct {
	_                 struct{} `doc:"Asks for a new project. The reply is the Project."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	DisplayName string `json:"displayName,omitempty" doc:"The name to show to people."`
	Description string `json:"description,omitempty" doc:"What the project is for."`
}

func requestKind() kit.Kind[projectRequest] {
	return kit.Kind[projectRequest]{Group: "project", Name: "ProjectRequest", NameRule: installers.DNSLabel}
}

type requests struct {
	Config
	projects *storage
	log      *slog.Logger
}

func (r *requests) resource() installers.Resource {
	return requestKind().Virtual(installers.Storage{List: kit.List(r.list), Create: kit.Write(r.create), DryRun: true})
}

// list is how oc asks whether it may create one.
func (r *requests) list(ctx context.Context, _ installers.Request) ([]projectRequest, string, error) {
	resource := requestKind().GVR().GroupResource()
	may, err := kit.CallerMay(ctx, r.projects.api, authorizationv1.ResourceAttributes{Verb: "create", Group: resource.Group, Resource: resource.Resource})
	if err != nil {
		return nil, "", err
	} else if may {
		return nil, "", installers.SuccessStatus(http.StatusOK, "")
	}
	refusal := apierrors.NewForbidden(resource, "", nil)
	refusal.ErrStatus.Message = cmp.Or(r.RequestMessage, "You may not request a project. Ask an administrator for one.")
	refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Message: refusal.ErrStatus.Message}} // where oc login looks
	return nil, "", refusal
}

func (r *requests) create(ctx context.Context, req installers.Request, wanted *projectRequest) (*project, error) {
	if errs := slices.Concat(validateName(wanted.Name), validateDisplayName(field.NewPath("displayName"), wanted.DisplayName)); len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	if first, _, _ := strings.Cut(wanted.Name, "-"); first == "openshift" || first == "kubernetes" || first == "kube" {
		return nil, apierrors.NewForbidden(projectKind().GVR().GroupResource(), wanted.Name,
			errors.New(`openshift, kubernetes and kube are reserved, alone and before a "-"; choose another name`))
	}
	plan, err := r.plan(ctx, wanted, request.UserFrom(ctx).Name)
	if err != nil {
		return nil, r.failure(wanted.Name, err)
	}

	// A caller that hangs up must not leave half a project.
	own, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	// Nothing else is written unless the namespace is new, and so nobody's.
	created, err := r.projects.create(own, installers.Request{Name: plan.project.Name, DryRun: req.DryRun}, plan.project)
	if err != nil || req.DryRun {
		return created, err
	}
	if err := plan.fill(own); err != nil {
		undo, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		return nil, r.failure(wanted.Name, errors.Join(err, r.projects.delete(undo, installers.Request{Name: created.Name})))
	}
	return created, nil
}

// failure keeps the cause from the requester, who may not read the template that it quotes.
func (r *requests) failure(name string, cause error) error {
	r.log.Error("a requested project could not be made", "project", name, "template", r.RequestTemplate, "error", cause)
	return apierrors.NewInternalError(errors.New("the project could not be made from the server's template; the server's log tells an administrator why"))
}
