package authn

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/standing"
)

// askAgain is how often an installer is asked about an open stream's token, since it
// has no way to say that one has ended.
const askAgain = time.Minute

// installed holds the installers' authenticators. No prefix starts with another,
// so a token is shown to one of them at most.
type installed struct {
	mu sync.RWMutex
	// list is replaced, and never changed in place.
	list []owned
	// grounds has the open streams, by owner.
	grounds standing.Grounds
}

type owned struct {
	installers.Authenticator
	owner string
}

// Set replaces the authenticators of owner, which is a name for errors. An empty
// list withdraws them. If it fails, nothing has changed.
func (a *Authenticator) Set(owner string, authenticators []installers.Authenticator) error {
	a.installed.mu.Lock()
	defer a.installed.mu.Unlock()
	list := slices.DeleteFunc(slices.Clone(a.installed.list), func(o owned) bool { return o.owner == owner })
	for _, added := range authenticators {
		if added.TokenPrefix == "" || added.Authenticate == nil {
			return fmt.Errorf("add authenticator of %s: set both TokenPrefix and Authenticate", owner)
		}
		for _, other := range list {
			if strings.HasPrefix(added.TokenPrefix, other.TokenPrefix) || strings.HasPrefix(other.TokenPrefix, added.TokenPrefix) {
				return fmt.Errorf("add authenticator of %s: its token prefix %q overlaps %q of %s; choose another",
					owner, added.TokenPrefix, other.TokenPrefix, other.owner)
			}
		}
		list = append(list, owned{added, owner})
	}
	a.installed.list = list
	a.installed.grounds.Changed(owner)
	return nil
}

func (i *installed) authenticate(ctx context.Context, token string) (*request.User, error) {
	i.mu.RLock()
	list := i.list
	at := slices.IndexFunc(list, func(o owned) bool { return strings.HasPrefix(token, o.TokenPrefix) })
	if at >= 0 {
		i.grounds.Note(ctx, list[at].owner)
	}
	i.mu.RUnlock()
	if at < 0 {
		return nil, errUnknownToken
	}
	switch user, err := list[at].Authenticate(ctx, token); {
	case err != nil:
		return nil, fmt.Errorf("check token with %s: %w", list[at].owner, err)
	case user == nil || user.Name == "":
		return nil, errUnknownToken
	default:
		standing.For(ctx, askAgain)
		return user, nil
	}
}
