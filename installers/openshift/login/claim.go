package login

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/user"
)

const provider = "htpasswd"

// claim returns the user that a name in the htpasswd file signs in as. The first
// login writes the User and then the Identity, so the next completes one that was cut short.
func (l *login) claim(ctx context.Context, name string) (*user.User, error) {
	const attempts = 4 // another login of the same name can win each of the two writes
	for attempt := 1; ; attempt++ {
		id, err := l.Identities.Get(ctx, user.IdentityName(provider, name))
		if apierrors.IsNotFound(err) {
			id, err = l.enroll(ctx, name)
		}
		if err == nil {
			return l.userOf(ctx, id)
		}
		if lost := apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err); !lost || attempt == attempts {
			return nil, err
		}
	}
}

func (l *login) enroll(ctx context.Context, name string) (*user.Identity, error) {
	identity := user.IdentityName(provider, name)
	u, err := l.Users.Get(ctx, name)
	switch {
	case apierrors.IsNotFound(err):
		u, err = l.Users.Create(ctx, &user.User{ObjectMeta: metav1.ObjectMeta{Name: name}, Identities: []string{identity}})
	case err != nil, slices.Contains(u.Identities, identity):
	case len(u.Identities) == 0:
		u.Identities = []string{identity}
		u, err = l.Users.Update(ctx, u)
	default:
		err = refuse("access_denied", "the user %q belongs to another identity; an administrator can map %q to a user", name, identity)
	}
	if err != nil {
		return nil, err
	}
	return l.Identities.Create(ctx, &user.Identity{
		ProviderName: provider, ProviderUserName: name, User: corev1.ObjectReference{Name: u.Name, UID: u.UID},
	})
}

func (l *login) userOf(ctx context.Context, id *user.Identity) (*user.User, error) {
	if id.User.Name != "" {
		u, err := l.Users.Get(ctx, id.User.Name)
		if err == nil && id.SignsInAs(u) && u.DeletionTimestamp == nil {
			return u, nil
		} else if kit.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	return nil, refuse("access_denied", "the identity %q is mapped to no user; an administrator can map it, or delete it to start afresh", id.Name)
}
