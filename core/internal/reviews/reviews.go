// Package reviews serves the kinds by which clients ask who someone is and what
// they may do. A review is created, answered and forgotten.
package reviews

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
)

// Config holds the functions that answer. They are those that requests go through.
type Config struct {
	// Token returns a token's owner and the audiences that it is good for, or an error.
	Token     func(ctx context.Context, token string, audiences []string) (*request.User, []string, error)
	Authorize filters.Authorizer
	// Rules returns what a user may do in a namespace, and what could not be resolved.
	Rules func(user *request.User, namespace string) (rules []rbacv1.PolicyRule, missing []string, incomplete bool)
}

// New returns the installer of authentication.k8s.io/v1 and authorization.k8s.io/v1.
func New(cfg Config) installers.APIInstaller {
	return installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		const who, what = authenticationv1.GroupName, authorizationv1.GroupName
		local := describe(what, "LocalSubjectAccessReview", "localsubjectaccessreviews", cfg.localAccess)
		local.Namespaced = true
		c.Resources = append(c.Resources,
			describe(who, "TokenReview", "tokenreviews", cfg.token),
			describe(who, "SelfSubjectReview", "selfsubjectreviews", self),
			describe(what, "SubjectAccessReview", "subjectaccessreviews", cfg.access),
			describe(what, "SelfSubjectAccessReview", "selfsubjectaccessreviews", cfg.selfAccess),
			describe(what, "SelfSubjectRulesReview", "selfsubjectrulesreviews", cfg.selfRules),
			local,
		)
		return []string{"authentication reviews at /apis/" + who + "/v1", "authorization reviews at /apis/" + what + "/v1"}, nil
	})
}

// pointer is a *T that is an API object.
type pointer[T any] interface {
	*T
	runtime.Object
}

// describe returns the resource of a review whose status answer fills in.
func describe[T any, P pointer[T]](group, kind, plural string, answer func(context.Context, installers.Request, P) error) installers.Resource {
	create := func(ctx context.Context, req installers.Request, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		review, err := native.Decode[T](obj)
		if err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
		if err := answer(ctx, req, review); err != nil {
			return nil, err
		}
		return native.Encode(P(review))
	}
	return installers.Resource{
		Group: group, Kind: kind, Plural: plural,
		Versions: []installers.Version{{Name: "v1", Format: native.Format[T]()}},
		Virtual:  &installers.Storage{Create: create, DryRun: true}, // nothing is stored either way
	}
}

// caller returns the user whom a self review is about.
func caller(ctx context.Context) (*request.User, error) {
	if user := request.UserFrom(ctx); user != nil {
		return user, nil
	}
	return nil, apierrors.NewBadRequest("no user present on request")
}

// convertExtra converts between the types that User.Extra has in the API groups.
func convertExtra[To, From ~[]string](extra map[string]From) map[string]To {
	if len(extra) == 0 {
		return nil
	}
	converted := make(map[string]To, len(extra))
	for key, values := range extra {
		converted[key] = To(values)
	}
	return converted
}
