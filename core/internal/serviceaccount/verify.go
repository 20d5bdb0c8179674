package serviceaccount

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/identity"
	"github.com/outrigger-project/outrigger/internal/standing"
	"github.com/outrigger-project/outrigger/store"
)

const (
	// maxVerified bounds the memory of verified tokens.
	maxVerified = 1024
	// leeway is how early a token may be used, since clocks get adjusted, and how
	// long it outlives the deletion of an object that finalizers still hold.
	leeway = time.Minute
)

// verified is a token that carries our signature.
type verified struct {
	claims
	user *request.User
}

// Verify is an authn.TokenVerifier. A token ends when it expires, and with its
// account or the Secret that it is bound to.
func (t *Tokens) Verify(ctx context.Context, token string, audiences []string) (*request.User, []string, error) {
	v, err := t.checkSignature(token)
	if v == nil {
		return nil, nil, err
	}
	switch now := t.now(); {
	case v.Expiry != nil && !now.Before(v.Expiry.Time()):
		return nil, nil, errors.New("service account token has expired")
	case v.NotBefore != nil && now.Add(leeway).Before(v.NotBefore.Time()):
		return nil, nil, errors.New("service account token is not valid yet; check the server's clock")
	}
	matched := slices.DeleteFunc(slices.Clone(audiences), func(audience string) bool { return !v.Audience.Contains(audience) })
	if len(matched) == 0 {
		return nil, nil, fmt.Errorf("token audiences %q is invalid for the target audiences %q", []string(v.Audience), audiences)
	}
	if err := t.checkAlive(ctx, accounts, v.Kubernetes.Namespace, v.Kubernetes.ServiceAccount); err != nil {
		return nil, nil, err
	}
	if secret := v.Kubernetes.Secret; secret != nil {
		if err := t.checkAlive(ctx, secrets, v.Kubernetes.Namespace, *secret); err != nil {
			return nil, nil, err
		}
	}
	if v.Expiry != nil {
		standing.Until(ctx, t.now(), v.Expiry.Time())
	}
	return v.user, matched, nil
}

// Run has streams checked again when their account or Secret changes, until ctx ends.
func (t *Tokens) Run(ctx context.Context) error {
	resync := func(context.Context) error {
		t.grounds.ChangedAll()
		return nil
	}
	return controller.OnChange(t.store, resync, func(e *store.Event) {
		if e.Key.Collection == accounts || e.Key.Collection == secrets {
			t.grounds.Changed(e.Key.String())
		}
	})(ctx)
}

// checkSignature returns nil and no error for a token that does not name our key.
func (t *Tokens) checkSignature(token string) (*verified, error) {
	sum := sha256.Sum256([]byte(token))
	t.mu.RLock()
	v := t.verified[sum]
	t.mu.RUnlock()
	if v != nil {
		return v, nil
	}

	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{t.algorithm})
	if err != nil || parsed.Headers[0].KeyID != t.keyID {
		return nil, nil // another issuer's token need not be a JWT
	}
	v = &verified{}
	if err := parsed.Claims(t.public, &v.claims); err != nil {
		return nil, fmt.Errorf("verify service account token: %w", err)
	}
	namespace, account := v.Kubernetes.Namespace, v.Kubernetes.ServiceAccount
	v.user = identity.Complete(&request.User{
		Name:   identity.ServiceAccountName(namespace, account.Name),
		UID:    string(account.UID),
		Groups: identity.ServiceAccountGroups(namespace),
		Extra:  map[string][]string{identity.CredentialID: {"JTI=" + v.ID}},
	})

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.verified == nil || len(t.verified) >= maxVerified {
		t.verified = map[[sha256.Size]byte]*verified{}
	}
	t.verified[sum] = v
	return v, nil
}

// checkAlive goes by UID, so that a new object of the same name revives no token.
func (t *Tokens) checkAlive(ctx context.Context, collection, namespace string, ref objectRef) error {
	t.grounds.Note(ctx, store.Key{Collection: collection, ID: registry.ID(namespace, ref.Name)}.String())
	meta, err := t.metadata(ctx, collection, namespace, ref.Name)
	if err != nil && !apierrors.IsNotFound(err) {
		return apierrors.NewServiceUnavailable(fmt.Sprintf("check service account token: %v", err))
	}
	if meta == nil || meta.UID != ref.UID || meta.DeletionTimestamp != nil && t.now().After(meta.DeletionTimestamp.Add(leeway)) {
		return fmt.Errorf("service account token has been invalidated: %s %q has been deleted", collection, ref.Name)
	}
	if meta.DeletionTimestamp != nil {
		standing.Until(ctx, t.now(), meta.DeletionTimestamp.Add(leeway))
	}
	return nil
}
