package kit

import (
	"context"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

// IgnoreNotFound returns err, or nil if that says only that an object is missing.
func IgnoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// IsSelf reports whether the request that ctx belongs to came from c's own client.
func IsSelf(ctx context.Context, c *installers.Container) bool {
	user := request.UserFrom(ctx)
	return user != nil && user.Name == c.ClientUser
}

// CallerMay reports whether the sender of the request that ctx belongs to may do
// something. Outside a request, nobody may.
func CallerMay(ctx context.Context, c *installers.Client, what authorizationv1.ResourceAttributes) (bool, error) {
	user := request.UserFrom(ctx)
	if user == nil {
		return false, nil
	}
	return May(ctx, c, user, what)
}

// May reports whether user, with just the groups and scopes that it has, may do something.
func May(ctx context.Context, c *installers.Client, user *request.User, what authorizationv1.ResourceAttributes) (bool, error) {
	spec := authorizationv1.SubjectAccessReviewSpec{
		User: user.Name, UID: user.UID, Groups: user.Groups, ResourceAttributes: &what, Extra: map[string]authorizationv1.ExtraValue{},
	}
	for key, values := range user.Extra {
		spec.Extra[key] = values
	}
	reviews := installers.ClientFor[authorizationv1.SubjectAccessReview](c, "authorization.k8s.io/v1", "subjectaccessreviews")
	review, err := reviews.Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec})
	if err != nil {
		return false, fmt.Errorf("review the access of %q: %w", user.Name, err)
	}
	if !review.Status.Allowed && review.Status.EvaluationError != "" { // no answer is not a no
		return false, apierrors.NewServiceUnavailable(fmt.Sprintf("the access of %q cannot be reviewed for now; try again", user.Name))
	}
	return review.Status.Allowed, nil
}
