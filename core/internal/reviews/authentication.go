package reviews

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

func (c Config) token(ctx context.Context, _ installers.Request, review *authenticationv1.TokenReview) error {
	if review.Spec.Token == "" {
		return apierrors.NewBadRequest("token is required for TokenReview in authentication")
	}
	if user, audiences, err := c.Token(ctx, review.Spec.Token, review.Spec.Audiences); err != nil {
		review.Status = authenticationv1.TokenReviewStatus{Error: err.Error()}
	} else {
		review.Status = authenticationv1.TokenReviewStatus{Authenticated: true, User: UserInfo(user), Audiences: audiences}
	}
	return nil
}

func self(ctx context.Context, _ installers.Request, review *authenticationv1.SelfSubjectReview) error {
	user, err := caller(ctx)
	if err != nil {
		return err
	}
	review.ObjectMeta = metav1.ObjectMeta{CreationTimestamp: metav1.Now()}
	review.Status.UserInfo = UserInfo(user)
	return nil
}

// UserInfo returns user as reviews spell it.
func UserInfo(user *request.User) authenticationv1.UserInfo {
	return authenticationv1.UserInfo{
		Username: user.Name, UID: user.UID, Groups: user.Groups, Extra: convertExtra[authenticationv1.ExtraValue](user.Extra),
	}
}
