// Package pki keeps the server's own keys and certificates, in DIR/pki.
//
// Four files cannot be replaced without loss: ca.key, client-ca.key,
// service-account.key and peer.key. Every other is derived from them, and is made
// again when it is missing, damaged or out of date. Each is written atomically,
// after those it depends on, so a first start can be cut short anywhere.
package pki

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
)

// PKI is the keys and certificates of one data directory.
type PKI struct {
	dataDir, dir    string
	serving, client *authority
	clientCAs       *x509.CertPool
	admin           tls.Certificate
	serviceAccount  crypto.Signer
}

// Open loads dataDir/pki, and creates what is missing. The caller must have the
// directory to itself, as it does once the store is open.
func Open(dataDir string) (*PKI, error) {
	p := &PKI{dataDir: dataDir, dir: filepath.Join(dataDir, "pki")}
	if err := p.load(); err != nil {
		return nil, fmt.Errorf("load certificates: %w", err)
	}
	return p, nil
}

func (p *PKI) load() (err error) {
	if err = os.Mkdir(p.dir, 0o700); err == nil {
		err = atomicfile.SyncDir(p.dataDir)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if p.serving, err = openAuthority(p.dir, "ca", "clients will need the new ca.crt"); err != nil {
		return err
	}
	if p.client, err = openAuthority(p.dir, "client-ca", "client certificates issued so far will stop working"); err != nil {
		return err
	}
	p.clientCAs = x509.NewCertPool()
	p.clientCAs.AddCert(p.client.cert)
	p.admin, err = p.client.keep(filepath.Join(p.dir, "admin.pem"), &x509.Certificate{
		Subject:     pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	if err != nil {
		return err
	}
	p.serviceAccount, err = openServiceAccountKey(filepath.Join(p.dir, "service-account.key"))
	return err
}

// CA returns, as PEM, the certificate that clients trust.
func (p *PKI) CA() []byte { return encodeCertificate(p.serving.cert.Raw) }

// ClientCAs returns the issuers of client certificates: the same pool until they change.
func (p *PKI) ClientCAs() *x509.CertPool { return p.clientCAs }

// IssueUser returns a client certificate that holds at any time, with a random serial.
func (p *PKI) IssueUser(name string, groups []string) (tls.Certificate, error) {
	return p.client.issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: name, Organization: groups},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
}

// Admin returns the client certificate of user admin, in group system:masters.
func (p *PKI) Admin() tls.Certificate { return p.admin }

// ServiceAccountKey returns the P-256 key that signs service account tokens.
func (p *PKI) ServiceAccountKey() crypto.Signer { return p.serviceAccount }

func openServiceAccountKey(path string) (crypto.Signer, error) {
	key, err := readKey(path)
	switch {
	case errors.Is(err, errNoKey):
		return createKey(path)
	case errors.Is(err, errDamagedKey):
		return nil, fmt.Errorf("%w; restore it from a backup, or delete it to get a new one (service account tokens issued so far will stop working)", err)
	}
	return key, err
}
