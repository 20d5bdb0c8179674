// Package serviceaccount issues and checks ServiceAccounts' tokens. They are
// JWTs with Kubernetes' claims, and none is stored.
package serviceaccount

import (
	"context"
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/cryptosigner"
	"github.com/go-jose/go-jose/v4/jwt"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/standing"
	"github.com/outrigger-project/outrigger/store"
)

// Issuer is the tokens' issuer, and the audience that stands for the server.
const Issuer = "https://kubernetes.default.svc"

// The collections of the objects that a token depends on.
const (
	accounts = "serviceaccounts"
	secrets  = "secrets"
)

// Tokens signs and verifies with one key.
type Tokens struct {
	store     store.Store
	now       func() time.Time
	signer    jose.Signer
	public    crypto.PublicKey
	algorithm jose.SignatureAlgorithm
	keyID     string
	// grounds has the objects that open streams depend on, by their keys in the store.
	grounds standing.Grounds

	mu sync.RWMutex
	// verified spares a token's later requests the signature check, and only that.
	verified map[[sha256.Size]byte]*verified
}

type claims struct {
	jwt.Claims
	Kubernetes struct {
		Namespace      string     `json:"namespace"`
		ServiceAccount objectRef  `json:"serviceaccount"`
		Secret         *objectRef `json:"secret,omitempty"`
	} `json:"kubernetes.io"`
}

type objectRef struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
}

// New takes an ECDSA, RSA or Ed25519 key.
func New(st store.Store, key crypto.Signer, now func() time.Time) (*Tokens, error) {
	opaque := cryptosigner.Opaque(key)
	der, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil || len(opaque.Algs()) == 0 {
		return nil, fmt.Errorf("use ServiceAccount key: a %T cannot sign tokens; use an ECDSA P-256 key", key)
	}
	sum := sha256.Sum256(der)
	t := &Tokens{store: st, now: now, public: key.Public(), algorithm: opaque.Algs()[0], keyID: base64.RawURLEncoding.EncodeToString(sum[:])}
	t.signer, err = jose.NewSigner(jose.SigningKey{Algorithm: t.algorithm, Key: opaque}, new(jose.SignerOptions).WithHeader("kid", t.keyID))
	if err != nil {
		return nil, fmt.Errorf("use ServiceAccount key: %w", err)
	}
	return t, nil
}

// metadata returns that of a stored object, or a NotFound.
func (t *Tokens) metadata(ctx context.Context, collection, namespace, name string) (*metav1.ObjectMeta, error) {
	record, err := t.store.Get(ctx, store.Key{Collection: collection, ID: registry.ID(namespace, name)})
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrInvalid) {
		return nil, apierrors.NewNotFound(kschema.GroupResource{Resource: collection}, name)
	} else if err != nil {
		return nil, err
	}
	return registry.MetadataOf(record)
}
