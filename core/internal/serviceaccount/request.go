package serviceaccount

import (
	"context"
	"fmt"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/identity"
	"github.com/outrigger-project/outrigger/internal/native"
)

// A token's lifetime, in seconds.
const (
	defaultLifetime int64 = 60 * 60
	minLifetime     int64 = 10 * 60
	maxLifetime     int64 = 1 << 32
)

const requestKind = "TokenRequest"

// Subresource returns serviceaccounts/token, where a TokenRequest gets a token.
func (t *Tokens) Subresource() installers.Subresource {
	return installers.Subresource{
		Name:    "token",
		Kind:    authenticationv1.SchemeGroupVersion.WithKind(requestKind),
		Format:  native.Format[authenticationv1.TokenRequest](),
		Storage: installers.Storage{Create: t.create, DryRun: true}, // nothing is stored either way
	}
}

func (t *Tokens) create(ctx context.Context, req installers.Request, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	asked, err := native.Decode[authenticationv1.TokenRequest](obj)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	spec := &asked.Spec
	if spec.ExpirationSeconds == nil {
		spec.ExpirationSeconds = new(defaultLifetime)
	}
	if len(spec.Audiences) == 0 {
		spec.Audiences = []string{Issuer}
	}
	if errs := validate(asked, req); len(errs) > 0 {
		return nil, apierrors.NewInvalid(kschema.GroupKind{Group: authenticationv1.GroupName, Kind: requestKind}, req.Name, errs)
	}

	now := t.now()
	expiry := now.Add(time.Duration(*spec.ExpirationSeconds) * time.Second)
	c := claims{Claims: jwt.Claims{
		Issuer: Issuer, Subject: identity.ServiceAccountName(req.Namespace, req.Name), Audience: spec.Audiences, ID: string(uuid.NewUUID()),
		IssuedAt: jwt.NewNumericDate(now), NotBefore: jwt.NewNumericDate(now), Expiry: jwt.NewNumericDate(expiry),
	}}
	c.Kubernetes.Namespace = req.Namespace
	if c.Kubernetes.ServiceAccount, err = t.resolve(ctx, accounts, req.Namespace, req.Name, asked.UID); err != nil {
		return nil, err
	}
	if c.Kubernetes.Secret, err = t.resolveBound(ctx, req.Namespace, spec.BoundObjectRef); err != nil {
		return nil, err
	}
	token, err := t.sign(c)
	if err != nil {
		return nil, err
	}

	asked.ObjectMeta = metav1.ObjectMeta{Namespace: req.Namespace, Name: req.Name, UID: c.Kubernetes.ServiceAccount.UID, CreationTimestamp: metav1.NewTime(now)}
	asked.Status = authenticationv1.TokenRequestStatus{Token: token, ExpirationTimestamp: metav1.NewTime(expiry)}
	return native.Encode(asked)
}

// ForSecret returns a token to be kept in secret. It does not depend on the clock,
// and ends with the Secret or the account. Both must have been stored.
func (t *Tokens) ForSecret(account, secret metav1.Object) (string, error) {
	namespace := account.GetNamespace()
	if account.GetUID() == "" || secret.GetUID() == "" || secret.GetNamespace() != namespace {
		return "", fmt.Errorf("issue token for Secret %q: it and its ServiceAccount must be stored, in one namespace", secret.GetName())
	}
	c := claims{Claims: jwt.Claims{
		Issuer: Issuer, Subject: identity.ServiceAccountName(namespace, account.GetName()), Audience: []string{Issuer}, ID: string(uuid.NewUUID()),
	}}
	c.Kubernetes.Namespace = namespace
	c.Kubernetes.ServiceAccount = objectRef{Name: account.GetName(), UID: account.GetUID()}
	c.Kubernetes.Secret = &objectRef{Name: secret.GetName(), UID: secret.GetUID()}
	return t.sign(c)
}

func (t *Tokens) sign(c claims) (string, error) {
	token, err := jwt.Signed(t.signer).Claims(c).Serialize()
	if err != nil {
		return "", fmt.Errorf("sign token: %w", err)
	}
	return token, nil
}

func validate(asked *authenticationv1.TokenRequest, req installers.Request) (errs field.ErrorList) {
	if asked.Name != "" && asked.Name != req.Name {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), asked.Name, "must match the service account name if specified"))
	}
	if asked.Namespace != "" && asked.Namespace != req.Namespace {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "namespace"), asked.Namespace, "must match the service account namespace if specified"))
	}
	switch seconds, path := *asked.Spec.ExpirationSeconds, field.NewPath("spec", "expirationSeconds"); {
	case seconds < minLifetime:
		errs = append(errs, field.Invalid(path, seconds, "may not specify a duration less than 10 minutes"))
	case seconds > maxLifetime:
		errs = append(errs, field.Invalid(path, seconds, "may not specify a duration larger than 2^32 seconds"))
	}
	return errs
}

func (t *Tokens) resolveBound(ctx context.Context, namespace string, bound *authenticationv1.BoundObjectReference) (*objectRef, error) {
	if bound == nil {
		return nil, nil
	}
	if kind := kschema.FromAPIVersionAndKind(bound.APIVersion, bound.Kind); kind.GroupKind() != (kschema.GroupKind{Kind: "Secret"}) {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("cannot bind token to object of type %s; bind it to a Secret", kind))
	}
	if bound.Name == "" {
		return nil, apierrors.NewBadRequest("cannot bind token to a Secret without a name; set spec.boundObjectRef.name")
	}
	ref, err := t.resolve(ctx, secrets, namespace, bound.Name, bound.UID)
	return &ref, err
}

// resolve finds a stored object, which must have the given UID if there is one.
func (t *Tokens) resolve(ctx context.Context, collection, namespace, name string, uid types.UID) (objectRef, error) {
	meta, err := t.metadata(ctx, collection, namespace, name)
	if err != nil {
		return objectRef{}, err
	}
	if uid != "" && uid != meta.UID {
		return objectRef{}, apierrors.NewConflict(kschema.GroupResource{Resource: collection}, name,
			fmt.Errorf("the UID in the token request (%s) does not match the UID in record; the object might have been deleted and then recreated", uid))
	}
	return objectRef{Name: name, UID: meta.UID}, nil
}
