package pki

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"time"
)

// authority is one key of a CA, with its certificate.
type authority struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// certify returns the authority of a key, with its certificate among known or else a
// new one. The subject follows from the key alone, so a copy that clients hold stays
// good when the certificate is made again.
func certify(name string, key *ecdsa.PrivateKey, known []*x509.Certificate) (*authority, error) {
	if cert := certificateOf(key, known); cert != nil {
		return &authority{cert: cert, key: key}, nil
	}
	public, err := key.PublicKey.Bytes()
	if err != nil {
		return nil, err
	}
	id := sha256.Sum256(public)
	// The path has room for one more CA: the successor, during a rotation.
	a := &authority{key: key, cert: caTemplate(fmt.Sprintf("outrigger-%s-%x", name, id[:6]), id[:20], 1)}
	a.cert, err = a.sign(a.cert, &key.PublicKey)
	return a, err
}

func certificateOf(key *ecdsa.PrivateKey, known []*x509.Certificate) *x509.Certificate {
	for _, cert := range known {
		if key.PublicKey.Equal(cert.PublicKey) {
			return cert
		}
	}
	return nil
}

func caTemplate(name string, keyID []byte, pathLength int) *x509.Certificate {
	return &x509.Certificate{
		Subject:      pkix.Name{CommonName: name},
		SubjectKeyId: keyID,
		KeyUsage:     x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		IsCA:         true,
		MaxPathLen:   pathLength, MaxPathLenZero: pathLength == 0,
	}
}

// vouchFor returns a certificate that leads those who trust only a to its successor.
func (a *authority) vouchFor(next *authority) (*x509.Certificate, error) {
	return a.sign(caTemplate(next.cert.Subject.CommonName, next.cert.SubjectKeyId, 0), &next.key.PublicKey)
}

// timeless makes a certificate hold at any time, since a device's clock can be
// wrong by decades.
func timeless(template *x509.Certificate) *x509.Certificate {
	template.NotBefore = time.Unix(0, 0)
	template.NotAfter = time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)
	template.BasicConstraintsValid = true
	return template
}

func (a *authority) sign(template *x509.Certificate, public *ecdsa.PublicKey) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, timeless(template), a.cert, public, a.key)
	if err != nil {
		return nil, fmt.Errorf("issue certificate for %s: %w", template.Subject.CommonName, err)
	}
	return x509.ParseCertificate(der)
}
