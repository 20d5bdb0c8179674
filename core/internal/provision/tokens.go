package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/core/internal/serviceaccount"
)

// fillToken keeps a token Secret current, and deletes it with its account. One that never
// had an account waits for it, since manifests come in any order.
func (p *Provisioner) fillToken(ctx context.Context, secret *stored[corev1.Secret]) error {
	s := secret.typed
	name, uid := s.Annotations[corev1.ServiceAccountNameKey], s.Annotations[corev1.ServiceAccountUIDKey]
	account, err := get[corev1.ServiceAccount](ctx, p, keyOf(accounts, s.Namespace, name))
	switch gone := errors.Is(err, errGone); {
	case err != nil && !gone:
		return err
	case gone && uid == "":
		return p.warn(ctx, secret.raw, fmt.Sprintf("there is no ServiceAccount %.80q; the Secret is filled in once there is", name))
	case gone || uid != "" && uid != string(account.typed.UID):
		return p.remove(ctx, secret)
	}

	token, err := p.tokenFor(ctx, account.typed, s)
	if err != nil {
		return err
	}
	serviceCA, err := p.cfg.ServiceCA.get(ctx)
	if err != nil {
		return err
	}
	servingCA := p.cfg.Keys.CA()
	changed := setData(s, map[string][]byte{
		corev1.ServiceAccountTokenKey: []byte(token), corev1.ServiceAccountNamespaceKey: []byte(s.Namespace),
		corev1.ServiceAccountRootCAKey: servingCA, bundleKey: slices.Concat(servingCA, serviceCA.Bundle()),
	})
	if !changed && uid != "" {
		return nil
	}
	s.Annotations[corev1.ServiceAccountUIDKey] = string(account.typed.UID)
	return p.write(ctx, secret.ref, s, secret.raw)
}

// tokenFor returns the Secret's token if that signs the account in, and else a new one.
func (p *Provisioner) tokenFor(ctx context.Context, account *corev1.ServiceAccount, secret *corev1.Secret) (string, error) {
	token := string(secret.Data[corev1.ServiceAccountTokenKey])
	switch user, _, err := p.cfg.Tokens.Verify(ctx, token, []string{serviceaccount.Issuer}); {
	case apierrors.IsServiceUnavailable(err):
		return "", err
	case user != nil && user.UID == string(account.UID):
		return token, nil
	}
	return p.cfg.Tokens.ForSecret(account, secret)
}
