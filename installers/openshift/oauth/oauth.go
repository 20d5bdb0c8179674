// Package oauth serves oauth.openshift.io: tokens, codes, clients and consents. It
// makes the server accept those tokens, and deletes them when their time is up.
//
// It needs the identity area, whose users the tokens belong to. The login area
// hands them out; without that, only an administrator can create one.
package oauth

import (
	"context"
	"errors"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/credential"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// A plugin that holds this area must be granted an authenticator for these two.
const (
	// TokenPrefix, which is "sha256~", starts every token.
	TokenPrefix = credential.Prefix
	// GroupAuthenticated, which is "system:authenticated:oauth", has everyone who shows one.
	GroupAuthenticated = credential.Group
)

// Config has no settings yet.
type Config struct {
	_ [0]func() // not comparable, so that it can gain any field
}

// New returns the installer of the OAuth kinds, and of the authenticator for tokens.
func New(Config) installers.APIInstaller {
	return installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		c.Authenticators = append(c.Authenticators, installers.Authenticator{
			TokenPrefix: TokenPrefix, Authenticate: newAuthenticator(credential.NewRecords(c.Client)).authenticate,
		})
		c.Admission = append(c.Admission, installers.Admission{
			Name:      "own-token",
			Resources: []schema.GroupResource{credential.AccessTokens().GVR().GroupResource()},
			Validate:  func(ctx context.Context, change *installers.Change) error { return admitDeletion(ctx, c, change) },
		})
		c.Observers = append(c.Observers,
			expiry(c.Client, credential.AccessTokens(), func(t *credential.AccessToken) (*metav1.ObjectMeta, int32) { return &t.ObjectMeta, t.ExpiresIn }),
			expiry(c.Client, credential.AuthorizeTokens(), func(t *credential.AuthorizeToken) (*metav1.ObjectMeta, int32) { return &t.ObjectMeta, t.ExpiresIn }))

		withSecrets := credential.Clients().Stored(kit.Hooks[credential.Client]{Validate: validateClient})
		withSecrets.Encrypted = true
		return kit.Add(c,
			credential.AccessTokens().Stored(kit.Hooks[credential.AccessToken]{Validate: validateAccessToken}),
			credential.AuthorizeTokens().Stored(kit.Hooks[credential.AuthorizeToken]{Validate: validateAuthorizeToken}),
			withSecrets,
			credential.ClientAuthorizations().Stored(kit.Hooks[credential.ClientAuthorization]{Default: nameAuthorization, Validate: validateAuthorization}))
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
