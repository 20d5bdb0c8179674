package oauth

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/credential"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/scope"
)

// authenticator reads the store for each request, so that a logout or a change of
// groups is in force once its write has returned. It writes nothing.
type authenticator struct {
	credential.Records
	activity activity
}

func newAuthenticator(stored credential.Records) *authenticator {
	return &authenticator{Records: stored, activity: activity{idleAt: map[types.UID]time.Time{}}}
}

func (a *authenticator) authenticate(ctx context.Context, secret string) (*request.User, error) {
	token, err := a.Tokens.Get(ctx, credential.NameOf(secret))
	if err != nil {
		return nil, kit.IgnoreNotFound(err)
	}
	if now := time.Now(); !credential.InForce(&token.ObjectMeta, token.ExpiresIn, now) || !a.activity.use(token, now) {
		return nil, nil
	}
	owner, err := a.Users.Get(ctx, token.UserName)
	if err != nil || string(owner.UID) != token.UserUID || owner.DeletionTimestamp != nil {
		return nil, kit.IgnoreNotFound(err)
	}
	caller := &request.User{Name: owner.Name, UID: token.UserUID}
	if caller.Extra, err = scope.Extra(token.Scopes); err != nil {
		return nil, err
	}
	for group, err := range a.Groups.List(ctx) {
		if err != nil {
			return nil, err
		}
		if slices.Contains(group.Users, owner.Name) {
			caller.Groups = append(caller.Groups, group.Name)
		}
	}
	caller.Groups = append(caller.Groups, GroupAuthenticated)
	return caller, nil
}

// activity holds when each token that has an inactivity timeout will have been
// idle for too long. What it forgets ends sooner, never later.
type activity struct {
	mu     sync.Mutex
	idleAt map[types.UID]time.Time
}

// use reports whether token may still be used, and notes that it was.
func (a *activity) use(token *credential.AccessToken, now time.Time) bool {
	if token.InactivityTimeoutSeconds == 0 {
		return true
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !now.Before(a.idleAt[token.UID]) {
		if !credential.InForce(&token.ObjectMeta, token.InactivityTimeoutSeconds, now) {
			return false
		}
		maps.DeleteFunc(a.idleAt, func(_ types.UID, end time.Time) bool { return end.Before(now) })
	}
	a.idleAt[token.UID] = now.Add(credential.Seconds(token.InactivityTimeoutSeconds))
	return true
}
