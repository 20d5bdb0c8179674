package reviews

import (
	"context"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

func (c Config) access(ctx context.Context, _ installers.Request, review *authorizationv1.SubjectAccessReview) error {
	spec := &review.Spec
	if err := invalid(review.Kind, validateAttributes(spec.ResourceAttributes, spec.NonResourceAttributes), validateSubject(spec), validateMetadata(review.ObjectMeta)); err != nil {
		return err
	}
	review.Status = c.decide(ctx, subject(spec), spec.ResourceAttributes, spec.NonResourceAttributes)
	return nil
}

func (c Config) localAccess(ctx context.Context, req installers.Request, review *authorizationv1.LocalSubjectAccessReview) error {
	spec, meta := &review.Spec, review.ObjectMeta
	if meta.Namespace != "" && meta.Namespace != req.Namespace {
		return apierrors.NewBadRequest("the namespace of the provided object does not match the namespace sent on the request")
	}
	meta.Namespace, review.Namespace = "", req.Namespace
	if err := invalid(review.Kind, validateAttributes(spec.ResourceAttributes, spec.NonResourceAttributes), validateSubject(spec), validateMetadata(meta), validateLocal(spec, req.Namespace)); err != nil {
		return err
	}
	review.Status = c.decide(ctx, subject(spec), spec.ResourceAttributes, nil)
	return nil
}

func (c Config) selfAccess(ctx context.Context, _ installers.Request, review *authorizationv1.SelfSubjectAccessReview) error {
	user, err := caller(ctx)
	if err != nil {
		return err
	}
	spec := &review.Spec
	if err := invalid(review.Kind, validateAttributes(spec.ResourceAttributes, spec.NonResourceAttributes), validateMetadata(review.ObjectMeta)); err != nil {
		return err
	}
	review.Status = c.decide(ctx, user, spec.ResourceAttributes, spec.NonResourceAttributes)
	return nil
}

func (c Config) selfRules(ctx context.Context, _ installers.Request, review *authorizationv1.SelfSubjectRulesReview) error {
	user, err := caller(ctx)
	if err != nil {
		return err
	}
	if review.Spec.Namespace == "" {
		return apierrors.NewBadRequest("no namespace on request; set spec.namespace")
	}
	rules, missing, incomplete := c.Rules(user, review.Spec.Namespace)
	status := authorizationv1.SubjectRulesReviewStatus{
		ResourceRules:    []authorizationv1.ResourceRule{},
		NonResourceRules: []authorizationv1.NonResourceRule{},
		Incomplete:       incomplete,
		EvaluationError:  strings.Join(missing, ", "),
	}
	for _, rule := range rules {
		if len(rule.Resources) > 0 {
			status.ResourceRules = append(status.ResourceRules, authorizationv1.ResourceRule{
				Verbs: rule.Verbs, APIGroups: rule.APIGroups, Resources: rule.Resources, ResourceNames: rule.ResourceNames,
			})
		}
		if len(rule.NonResourceURLs) > 0 {
			status.NonResourceRules = append(status.NonResourceRules, authorizationv1.NonResourceRule{Verbs: rule.Verbs, NonResourceURLs: rule.NonResourceURLs})
		}
	}
	review.Status = status
	return nil
}

// decide needs one of resource and path.
func (c Config) decide(ctx context.Context, user *request.User, resource *authorizationv1.ResourceAttributes, path *authorizationv1.NonResourceAttributes) authorizationv1.SubjectAccessReviewStatus {
	var access filters.Access
	if resource != nil {
		access = filters.Access{
			User: user, Verb: resource.Verb, Group: resource.Group, Version: resource.Version,
			Resource: resource.Resource, Subresource: resource.Subresource, Namespace: resource.Namespace, Name: resource.Name,
		}
	} else {
		access = filters.Access{User: user, Verb: path.Verb, Path: path.Path}
	}
	decision, err := c.Authorize(ctx, access)
	if err != nil {
		return authorizationv1.SubjectAccessReviewStatus{EvaluationError: err.Error()}
	}
	return authorizationv1.SubjectAccessReviewStatus{Allowed: decision.Allowed, Denied: decision.Denied, Reason: decision.Reason}
}

func subject(spec *authorizationv1.SubjectAccessReviewSpec) *request.User {
	return &request.User{Name: spec.User, UID: spec.UID, Groups: spec.Groups, Extra: convertExtra[[]string](spec.Extra)}
}
