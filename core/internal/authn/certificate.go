package authn

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/identity"
	"github.com/outrigger-project/outrigger/internal/standing"
)

const (
	// maxVerified bounds the memory of verified certificates.
	maxVerified = 1024
	// timeless is the year in which a certificate ends that is not meant to.
	timeless = 9999
)

// certificates authenticates client certificates. The TLS handshake has shown
// that the client holds the key, but has not looked at who signed for it.
type certificates struct {
	roots   func() *x509.CertPool
	admit   func(ctx context.Context, leaf, root *x509.Certificate) error
	now     func() time.Time
	grounds standing.Grounds

	mu sync.RWMutex
	// verified spares later requests the signature checks, though not the clock.
	verified map[[sha256.Size]byte]verified
}

// verified is a certificate's owner, and the time in which its whole chain is valid.
type verified struct {
	user                *request.User
	notBefore, notAfter time.Time
	// root is the one of roots that vouches for it.
	root  *x509.Certificate
	roots *x509.CertPool
}

func (c *certificates) authenticate(ctx context.Context, chain []*x509.Certificate) (*request.User, error) {
	c.grounds.Note(ctx, "")
	now := c.now()
	v, err := c.recall(chain, now)
	if err == nil && c.admit != nil {
		err = c.admit(ctx, chain[0], v.root)
	}
	if err != nil {
		return nil, fmt.Errorf("verify client certificate %q: %w", chain[0].Subject, err)
	}
	if v.notAfter.Year() < timeless {
		standing.Until(ctx, now, v.notAfter)
	}
	return v.user, nil
}

// recall is verify, from memory if it can.
func (c *certificates) recall(chain []*x509.Certificate, now time.Time) (verified, error) {
	sum, roots := sha256.Sum256(chain[0].Raw), c.roots()
	c.mu.RLock()
	v := c.verified[sum]
	c.mu.RUnlock()
	if v.roots == roots && !now.Before(v.notBefore) && !now.After(v.notAfter) {
		return v, nil
	}

	v, err := verify(chain, roots, now)
	if err != nil {
		return verified{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.verified == nil || len(c.verified) >= maxVerified {
		c.verified = map[[sha256.Size]byte]verified{}
	}
	c.verified[sum] = v
	return v, nil
}

func verify(chain []*x509.Certificate, roots *x509.CertPool, now time.Time) (verified, error) {
	leaf, intermediates := chain[0], x509.NewCertPool()
	for _, cert := range chain[1:] {
		intermediates.AddCert(cert)
	}
	paths, err := leaf.Verify(x509.VerifyOptions{
		Roots:         roots,
		Intermediates: intermediates,
		CurrentTime:   now,
		KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	if err != nil {
		return verified{}, err
	}
	if leaf.Subject.CommonName == "" {
		return verified{}, errors.New("it has no common name, which would be the user's")
	}
	return verified{
		user:      ownerOf(leaf),
		root:      paths[0][len(paths[0])-1],
		roots:     roots,
		notBefore: slices.MaxFunc(paths[0], func(a, b *x509.Certificate) int { return a.NotBefore.Compare(b.NotBefore) }).NotBefore,
		notAfter:  slices.MinFunc(paths[0], func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }).NotAfter,
	}, nil
}

// ownerOf reads a subject as Kubernetes does.
func ownerOf(cert *x509.Certificate) *request.User {
	user := &request.User{
		Name:   cert.Subject.CommonName,
		Groups: cert.Subject.Organization,
		Extra:  map[string][]string{identity.CredentialID: {fmt.Sprintf("X509SHA256=%x", sha256.Sum256(cert.Raw))}},
	}
	kubernetesUID := asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57683, 2}
	for _, attribute := range cert.Subject.Names {
		if attribute.Type.Equal(kubernetesUID) {
			user.UID, _ = attribute.Value.(string)
		}
	}
	return identity.Complete(user)
}
