package authorization

import (
	"context"
	"fmt"
	"maps"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/scope"
)

// action is what a review asks about.
type action struct {
	In                 string                `json:"namespace,omitempty" doc:"The namespace. One in the URL takes its place."`
	Verb               string                `json:"verb,omitempty" doc:"Such as get or create."`
	ResourceAPIGroup   string                `json:"resourceAPIGroup,omitempty" doc:"It may be left empty for an OpenShift resource."`
	ResourceAPIVersion string                `json:"resourceAPIVersion,omitempty" doc:"The version, which only a webhook looks at."`
	Resource           string                `json:"resource,omitempty" doc:"The plural, with any subresource, as in pods/log."`
	ResourceName       string                `json:"resourceName,omitempty" doc:"The object's name."`
	Path               string                `json:"path,omitempty" doc:"A path that names no resource."`
	IsNonResourceURL   bool                  `json:"isNonResourceURL,omitempty" doc:"Whether path is meant, and not resource."`
	Content            *runtime.RawExtension `json:"content,omitempty" doc:"Must be null."`
}

type subjectReview struct {
	_                 struct{} `doc:"Asks whether someone may do something. With no user and no groups, that is the caller."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	action            `json:",inline"`

	User   string   `json:"user,omitempty" doc:"The user to ask about."`
	Groups []string `json:"groups,omitempty" doc:"All of that user's groups: none are added."`
	Scopes []string `json:"scopes,omitzero" doc:"OAuth scopes to confine the user to. Unset, the caller keeps its own."`
}

type subjectResponse struct {
	metav1.TypeMeta `json:",inline"`
	Namespace       string `json:"namespace,omitempty"`
	Allowed         bool   `json:"allowed"`
	Reason          string `json:"reason,omitempty"`
	EvaluationError string `json:"evaluationError,omitempty"`
}

type resourceReview struct {
	_                 struct{} `doc:"Asks whom the role bindings allow to do something."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	action            `json:",inline"`
}

type resourceResponse struct {
	metav1.TypeMeta `json:",inline"`
	Namespace       string   `json:"namespace,omitempty"`
	Users           []string `json:"users"`
	Groups          []string `json:"groups"`
	EvaluationError string   `json:"evalutionError"` // as oc spells it
}

func responseType(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: kit.Group("authorization") + "/" + kit.Version, Kind: kind}
}

// settle checks a, and gives it the namespace of its URL and its modern API group.
func (a *action) settle(req installers.Request) error {
	if req.Namespace != "" {
		a.In = req.Namespace
	}
	// Impersonation is the one right on users and groups that lies in the core group.
	if resource, _, _ := strings.Cut(a.Resource, "/"); a.ResourceAPIGroup == "" && a.Verb != "impersonate" {
		a.ResourceAPIGroup = kit.GroupOf(resource)
	}
	switch {
	case a.Verb == "":
		return field.Required(field.NewPath("verb"), "")
	case a.IsNonResourceURL && a.Path == "":
		return field.Required(field.NewPath("path"), "isNonResourceURL is set")
	case !a.IsNonResourceURL && (a.Resource == "" || a.Resource[0] == '/'):
		return field.Required(field.NewPath("resource"), "name one, or set isNonResourceURL and path")
	case a.In != "" && len(validation.IsDNS1123Label(a.In)) > 0:
		return field.Invalid(field.NewPath("namespace"), a.In, "is not the name of a namespace")
	case a.Content != nil:
		return field.Forbidden(field.NewPath("content"), "no decision depends on an object's content; leave it out")
	}
	return nil
}

func (a *action) spec() authorizationv1.SubjectAccessReviewSpec {
	if a.IsNonResourceURL {
		return authorizationv1.SubjectAccessReviewSpec{NonResourceAttributes: &authorizationv1.NonResourceAttributes{Verb: a.Verb, Path: a.Path}}
	}
	resource, subresource, _ := strings.Cut(a.Resource, "/")
	return authorizationv1.SubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
		Namespace: a.In, Verb: a.Verb, Group: a.ResourceAPIGroup, Version: a.ResourceAPIVersion,
		Resource: resource, Subresource: subresource, Name: a.ResourceName,
	}}
}

type reviewer struct{ api *installers.Client }

func (r reviewer) resources() []installers.Resource {
	subjects := installers.Storage{Create: kit.Write(r.reviewSubject), DryRun: true}
	resources := installers.Storage{Create: kit.Write(r.reviewResource), DryRun: true}
	return []installers.Resource{
		kind[subjectReview]("SubjectAccessReview", false).Virtual(subjects),
		kind[subjectReview]("LocalSubjectAccessReview", true).Virtual(subjects),
		kind[resourceReview]("ResourceAccessReview", false).Virtual(resources),
		kind[resourceReview]("LocalResourceAccessReview", true).Virtual(resources),
	}
}

// reviewSubject is open to everyone, for questions about themselves. One about
// someone else is passed on as the caller, and so takes Kubernetes' right to ask it.
func (r reviewer) reviewSubject(ctx context.Context, req installers.Request, review *subjectReview) (*subjectResponse, error) {
	if err := review.settle(req); err != nil {
		return nil, err
	}
	subject, asker := request.User{Name: review.User, Groups: review.Groups}, r.api.AsCaller()
	if review.User == "" && len(review.Groups) == 0 {
		subject, asker = *request.UserFrom(ctx), r.api
	}
	spec := review.spec()
	spec.User, spec.UID, spec.Groups = subject.Name, subject.UID, subject.Groups
	var err error
	if spec.Extra, err = confine(subject.Extra, review.Scopes); err != nil {
		return nil, field.Invalid(field.NewPath("scopes"), review.Scopes, err.Error())
	}
	status, err := ask(ctx, asker, spec)
	if err != nil {
		return nil, err
	}
	return &subjectResponse{
		TypeMeta: responseType("SubjectAccessReviewResponse"), Namespace: review.In,
		Allowed: status.Allowed, Reason: status.Reason, EvaluationError: status.EvaluationError,
	}, nil
}

// confine returns extra with scopes in the place of its own, unless they are nil.
func confine(extra map[string][]string, scopes []string) (map[string]authorizationv1.ExtraValue, error) {
	all, err := scope.Extra(scopes)
	if all == nil {
		all = map[string][]string{}
	}
	others := maps.Clone(extra)
	if scopes != nil {
		delete(others, request.ExtraScopes)
	}
	maps.Copy(all, others)
	converted := map[string]authorizationv1.ExtraValue{}
	for key, values := range all {
		converted[key] = values
	}
	return converted, err
}

// ask makes do with the right to ask in one namespace, if the question is about that.
func ask(ctx context.Context, asker *installers.Client, spec authorizationv1.SubjectAccessReviewSpec) (*authorizationv1.SubjectAccessReviewStatus, error) {
	apiVersion := authorizationv1.SchemeGroupVersion.String()
	wide, err := installers.ClientFor[authorizationv1.SubjectAccessReview](asker, apiVersion, "subjectaccessreviews").
		Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec})
	if err == nil {
		return &wide.Status, nil
	}
	if !apierrors.IsForbidden(err) || spec.ResourceAttributes == nil || spec.ResourceAttributes.Namespace == "" {
		return nil, err
	}
	local, err := installers.ClientFor[authorizationv1.LocalSubjectAccessReview](asker, apiVersion, "localsubjectaccessreviews").
		In(spec.ResourceAttributes.Namespace).Create(ctx, &authorizationv1.LocalSubjectAccessReview{Spec: spec})
	if err != nil {
		return nil, err
	}
	return &local.Status, nil
}

func (r reviewer) reviewResource(ctx context.Context, req installers.Request, review *resourceReview) (*resourceResponse, error) {
	if err := review.settle(req); err != nil {
		return nil, err
	}
	if req.Namespace == "" && review.In != "" {
		local := schema.GroupResource{Group: kit.Group("authorization"), Resource: "localresourceaccessreviews"}
		may, err := kit.CallerMay(ctx, r.api, authorizationv1.ResourceAttributes{Verb: "create", Group: local.Group, Resource: local.Resource, Namespace: review.In})
		if err != nil {
			return nil, err
		} else if !may {
			return nil, apierrors.NewForbidden(local, "", fmt.Errorf("asking about the namespace %q takes the right to create these in it", review.In))
		}
	}
	return whoCan(ctx, r.api, &review.action)
}
