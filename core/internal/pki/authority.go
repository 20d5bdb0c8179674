package pki

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"time"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
)

// authority issues certificates.
type authority struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// openAuthority loads name.key and name.crt. It never replaces a key that has
// been in use: cost tells the operator what doing so would mean.
func openAuthority(dir, name, cost string) (*authority, error) {
	keyPath, certPath := filepath.Join(dir, name+".key"), filepath.Join(dir, name+".crt")
	withRemedy := func(err error) error {
		return fmt.Errorf("%w; restore it from a backup, or delete it and %s.crt to get a new CA (%s)", err, name, cost)
	}
	text, err := readFile(certPath)
	if err != nil {
		return nil, err
	}
	key, err := readKey(keyPath)
	switch {
	case errors.Is(err, errNoKey) && len(text) == 0:
		key, err = createKey(keyPath)
	case errors.Is(err, errNoKey), errors.Is(err, errDamagedKey):
		err = withRemedy(err)
	}
	if err != nil {
		return nil, err
	}

	cert, err := x509.ParseCertificate(firstBlock(text))
	if err != nil || cert.CheckSignatureFrom(cert) != nil {
		return certifyAuthority(certPath, name, key)
	}
	if !key.PublicKey.Equal(cert.PublicKey) {
		return nil, withRemedy(fmt.Errorf("%s is not the key of %s.crt", keyPath, name))
	}
	return &authority{cert: cert, key: key}, nil
}

// certifyAuthority writes the certificate of a CA. Its subject follows from its
// key alone, so a copy that clients hold stays good when it is made again.
func certifyAuthority(path, name string, key *ecdsa.PrivateKey) (*authority, error) {
	public, err := key.PublicKey.Bytes()
	if err != nil {
		return nil, err
	}
	id := sha256.Sum256(public)
	template := &x509.Certificate{
		Subject:        pkix.Name{CommonName: fmt.Sprintf("outrigger-%s-%x", name, id[:6])},
		SubjectKeyId:   id[:20],
		KeyUsage:       x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		IsCA:           true,
		MaxPathLenZero: true,
	}
	a := &authority{cert: template, key: key}
	if a.cert, err = a.sign(template, &key.PublicKey); err != nil {
		return nil, err
	}
	return a, atomicfile.Write(path, encodeCertificate(a.cert.Raw), private)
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

// keep returns the certificate at path, which it issues unless the one there is
// its own and has the names wanted. The key shares the file, so that the two
// change together.
func (a *authority) keep(path string, want *x509.Certificate) (tls.Certificate, error) {
	text, err := readFile(path)
	if err != nil {
		return tls.Certificate{}, err
	}
	if pair, err := tls.X509KeyPair(text, text); err == nil && a.issued(pair, want) {
		return pair, nil
	}
	key, err := newKey()
	if err != nil {
		return tls.Certificate{}, err
	}
	keyText, err := encodeKey(key)
	if err != nil {
		return tls.Certificate{}, err
	}
	want.KeyUsage = x509.KeyUsageDigitalSignature
	cert, err := a.sign(want, &key.PublicKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	pair := tls.Certificate{Certificate: [][]byte{cert.Raw}, PrivateKey: key, Leaf: cert}
	return pair, atomicfile.Write(path, append(encodeCertificate(cert.Raw), keyText...), private)
}

func (a *authority) issued(pair tls.Certificate, want *x509.Certificate) bool {
	got := pair.Leaf
	return got != nil && got.CheckSignatureFrom(a.cert) == nil &&
		got.Subject.String() == want.Subject.String() &&
		slices.Equal(got.DNSNames, want.DNSNames) &&
		slices.EqualFunc(got.IPAddresses, want.IPAddresses, net.IP.Equal)
}

func (a *authority) issue(want *x509.Certificate) (tls.Certificate, error) {
	key, err := newKey()
	if err != nil {
		return tls.Certificate{}, err
	}
	want.KeyUsage = x509.KeyUsageDigitalSignature
	cert, err := a.sign(want, &key.PublicKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.Certificate{Certificate: [][]byte{cert.Raw}, PrivateKey: key, Leaf: cert}, nil
}
