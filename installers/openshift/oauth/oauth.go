// Package oauth lets users log in with a name and a password, and then accepts
// their tokens. New serves oauth.openshift.io and checks tokens; Login serves the
// routes that hand them out. Both need the identity area.
package oauth

import (
	"context"
	"errors"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// What a plugin that holds New must be granted, for its authenticator.
const (
	// TokenPrefix starts every token.
	TokenPrefix = "sha256~"
	// Group is a group of everyone who shows a token.
	Group = "system:authenticated:oauth"
)

// New returns the installer of the OAuth kinds, and of the authenticator for tokens.
func New() installers.APIInstaller {
	return installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		c.Authenticators = append(c.Authenticators, installers.Authenticator{
			TokenPrefix: TokenPrefix, Authenticate: newAuthenticator(newRecords(c.Client)).authenticate,
		})
		c.Admission = append(c.Admission, installers.Admission{
			Name:      "own-token",
			Resources: []schema.GroupResource{accessTokens().GVR().GroupResource()},
			Validate:  func(ctx context.Context, change *installers.Change) error { return admitDeletion(ctx, c, change) },
		})
		c.Observers = append(c.Observers,
			expiry(c.Client, accessTokens(), func(t *accessToken) (*metav1.ObjectMeta, int32) { return &t.ObjectMeta, t.ExpiresIn }),
			expiry(c.Client, authorizeTokens(), func(t *authorizeToken) (*metav1.ObjectMeta, int32) { return &t.ObjectMeta, t.ExpiresIn }))

		withSecrets := clients().Stored(kit.Hooks[client]{Validate: validateClient})
		withSecrets.Encrypted = true
		return kit.Add(c,
			accessTokens().Stored(kit.Hooks[accessToken]{Validate: validateAccessToken}),
			authorizeTokens().Stored(kit.Hooks[authorizeToken]{Validate: validateAuthorizeToken}),
			withSecrets,
			clientAuthorizations().Stored(kit.Hooks[clientAuthorization]{Default: nameAuthorization, Validate: validateAuthorization}))
	})
}

// admitDeletion narrows the right to delete tokens, which everyone needs to log out,
// to one's own. Whoever may delete them all at once may also do so one by one.
func admitDeletion(ctx context.Context, c *installers.Container, change *installers.Change) error {
	caller := request.UserFrom(ctx)
	if change.Operation != installers.Delete || caller == nil || kit.IsSelf(ctx, c) || change.Old.Object["userName"] == caller.Name {
		return nil
	}
	may, err := kit.CallerMay(ctx, c.Client, authorizationv1.ResourceAttributes{
		Verb: "deletecollection", Group: change.Resource.Group, Resource: change.Resource.Resource,
	})
	if err == nil && !may {
		return errors.New("it is another user's token, and deleting those takes the verb deletecollection")
	}
	return err
}
