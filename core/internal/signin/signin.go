// Package signin lets a browser in by a one-time link.
//
// A link holds a code. The page that it opens adds a secret of its own, and sends both
// as a bearer token. The first such token claims the code, and is the only one that ever
// works. So no route needs to be open to strangers, and a lost reply costs nothing.
//
// All is kept in memory and timed by the monotonic clock, since an appliance cannot
// trust its wall clock and must let its owner in when its disk is full.
package signin

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/identity"
	"github.com/outrigger-project/outrigger/internal/standing"
)

const (
	// LinkLifetime is how long a code can be claimed.
	LinkLifetime    = 5 * time.Minute
	sessionLifetime = 8 * time.Hour
	maxLinks        = 100
	minSecret       = 22

	tokenPrefix = "link~"
	signOutPath = "/signout"
)

// Holder is who a link signs in.
type Holder struct {
	Name   string
	Groups []string
	// Admit fails once the credential that the link stands in for has been withdrawn.
	Admit func(context.Context) error
}

// Links holds the links that can still be used, and their sessions. Its zero value is ready.
type Links struct {
	mu sync.Mutex
	// byID is keyed by the hashes of the codes.
	byID map[string]*link
	// grounds has the open streams, by the same keys.
	grounds standing.Grounds
}

type link struct {
	holder Holder
	ends   time.Time
	// secret is the hash of the one that has claimed the link, or empty.
	secret string
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// Issue returns the code of a new link.
func (l *Links) Issue(holder Holder) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.byID, func(_ string, old *link) bool { return time.Until(old.ends) <= 0 })
	if len(l.byID) >= maxLinks {
		return "", fmt.Errorf("%d links and sessions are open, which is the limit; sign out of one, or wait for one to end", maxLinks)
	}
	if l.byID == nil {
		l.byID = map[string]*link{}
	}
	code := rand.Text()
	l.byID[hash(code)] = &link{holder: holder, ends: time.Now().Add(LinkLifetime)}
	return code, nil
}

// InstallAPI adds the authenticator, and the route by which a session ends itself.
func (l *Links) InstallAPI(_ context.Context, c *installers.Container) ([]string, error) {
	c.Authenticators = append(c.Authenticators, installers.Authenticator{TokenPrefix: tokenPrefix, Authenticate: l.authenticate})
	c.Routes = append(c.Routes, installers.Route{Path: signOutPath, Handler: http.HandlerFunc(l.signOut)})
	return nil, nil
}

func (l *Links) authenticate(ctx context.Context, token string) (*request.User, error) {
	code, secret, _ := strings.Cut(strings.TrimPrefix(token, tokenPrefix), ".")
	if len(secret) < minSecret {
		return nil, fmt.Errorf("a link's token needs a secret of %d characters or more", minSecret)
	}
	id := hash(code)
	l.grounds.Note(ctx, id)
	session, err := l.claim(id, hash(secret))
	if err == nil {
		err = session.holder.Admit(ctx)
	}
	if err != nil {
		return nil, err
	}
	standing.For(ctx, time.Until(session.ends))
	return &request.User{
		Name: session.holder.Name, Groups: session.holder.Groups, Extra: map[string][]string{identity.CredentialID: {tokenPrefix + id}},
	}, nil
}

func (l *Links) claim(id, secret string) (link, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch found := l.byID[id]; {
	case found == nil || time.Until(found.ends) <= 0:
		return link{}, errors.New("the link is unknown, or has ended")
	case found.secret == "":
		found.secret, found.ends = secret, time.Now().Add(sessionLifetime)
		return *found, nil
	case found.secret != secret:
		return link{}, errors.New("the link has been used")
	default:
		return *found, nil
	}
}

func (l *Links) signOut(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		request.Fail(w, apierrors.NewGenericServerResponse(http.StatusMethodNotAllowed, r.Method, schema.GroupResource{}, "", "", 0, false))
		return
	}
	id, byLink := strings.CutPrefix(strings.Join(request.UserFrom(r.Context()).Extra[identity.CredentialID], ""), tokenPrefix)
	if !byLink {
		request.Fail(w, apierrors.NewBadRequest("only a session that began with a link can end here; withdraw another credential where it was issued"))
		return
	}
	l.mu.Lock()
	delete(l.byID, id)
	l.mu.Unlock()
	l.grounds.Changed(id)
	w.WriteHeader(http.StatusNoContent)
}
