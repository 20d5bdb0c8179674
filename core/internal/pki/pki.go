// Package pki keeps the server's own keys and certificates, in DIR/pki.
//
// The files named *.key cannot be replaced without loss. Every other is derived from
// them, and is made again when it is missing, damaged or out of date. Each is written
// atomically, after those it depends on, so a first start or a rotation can be cut
// short anywhere.
package pki

import (
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
	"github.com/outrigger-project/outrigger/internal/broadcast"
)

// PKI is the keys and certificates of one data directory. It is safe for concurrent use.
type PKI struct {
	dataDir, dir              string
	servingFiles, clientFiles caFiles
	serviceAccount            crypto.Signer

	// changing is held from reading the state to replacing it.
	changing sync.Mutex
	state    atomic.Pointer[state]
	rotated  broadcast.Signal

	// supplied is the operator's serving certificate, if there is one.
	supplied atomic.Pointer[tls.Certificate]
}

// state is what changes while the server runs. It is immutable once it is in force.
type state struct {
	servingCA, clientCA *CA
	admin               tls.Certificate
	// clientCAs holds clientCA's certificates, and foreignCAs, which are the operator's.
	clientCAs  *x509.CertPool
	foreignCAs []*x509.Certificate
	// These are set by Serve.
	url     string
	names   []string
	serving tls.Certificate
}

// Open loads dataDir/pki, and creates what is missing. The caller must have the
// directory to itself, as it does once the store is open.
func Open(dataDir string) (*PKI, error) {
	dir := filepath.Join(dataDir, "pki")
	p := &PKI{
		dataDir: dataDir, dir: dir,
		servingFiles: filesOf(dir, "ca", "clients will need the new ca.crt"),
		clientFiles:  filesOf(dir, "client-ca", "client certificates issued so far will stop working"),
	}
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
	st := &state{}
	// Side by side, since on a first start each waits for the disk several times.
	var opening sync.WaitGroup
	var errs [3]error
	opening.Go(func() { st.servingCA, errs[0] = p.servingFiles.open() })
	opening.Go(func() { st.clientCA, errs[1] = p.clientFiles.open() })
	p.serviceAccount, errs[2] = openKey(filepath.Join(p.dir, "service-account.key"), "service account tokens issued so far will stop working")
	opening.Wait()
	if err = cmp.Or(errs[:]...); err != nil {
		return err
	}
	st.admin = readPair(p.adminPath())
	if err = p.enforce(st); err != nil {
		return err
	}
	return unlessFull(writePair(p.adminPath(), st.admin))
}

// unlessFull lets a server start without room for a derived file. Save makes up for it.
func unlessFull(err error) error {
	if atomicfile.NoSpace(err) {
		return nil
	}
	return err
}

// Save writes the derived files that are out of date.
func (p *PKI) Save() error {
	p.changing.Lock()
	defer p.changing.Unlock()
	st := p.state.Load()
	return errors.Join(p.servingFiles.writeBundle(st.servingCA), p.clientFiles.writeBundle(st.clientCA), p.save(st))
}

func (p *PKI) adminPath() string   { return filepath.Join(p.dir, "admin.pem") }
func (p *PKI) servingPath() string { return filepath.Join(p.dir, "serving.pem") }

// enforce renews those of st's certificates that need it, and puts st into force.
func (p *PKI) enforce(st *state) (err error) {
	if st.admin, err = st.clientCA.renew(st.admin, adminTemplate()); err != nil {
		return err
	}
	if st.names != nil {
		if st.serving, err = st.servingCA.renew(st.serving, serverTemplate("outrigger", st.names)); err != nil {
			return err
		}
	}
	pool := x509.NewCertPool()
	for _, root := range slices.Concat(st.clientCA.roots(), st.foreignCAs) {
		pool.AddCert(root)
	}
	if !pool.Equal(st.clientCAs) {
		st.clientCAs = pool
	}
	p.state.Store(st)
	return nil
}

// save writes the files that follow from st.
func (p *PKI) save(st *state) error {
	if st.names != nil {
		// It is kept only to look the same after a restart, so a full disk is no obstacle.
		_ = writePair(p.servingPath(), st.serving)
	}
	if err := writePair(p.adminPath(), st.admin); err != nil || st.url == "" {
		return err
	}
	text, err := p.Kubeconfig(st.url, st.admin)
	if err != nil {
		return err
	}
	return atomicfile.WriteDerived(p.AdminKubeconfig(), text, private)
}

// CA returns, as PEM, the certificates that clients trust.
func (p *PKI) CA() []byte { return p.state.Load().servingCA.Bundle() }

// ClientCAs returns the issuers of client certificates, the operator's included. The pool
// is shared, and is the same one until they change.
func (p *PKI) ClientCAs() *x509.CertPool { return p.state.Load().clientCAs }

// IsClientCA reports whether a certificate has a key of the server's own client CA.
func (p *PKI) IsClientCA(cert *x509.Certificate) bool {
	return slices.ContainsFunc(p.state.Load().clientCA.authorities(), func(a *authority) bool { return a.key.PublicKey.Equal(cert.PublicKey) })
}

// IssueUser returns a client certificate that holds at any time, with a random serial.
func (p *PKI) IssueUser(name string, groups []string) (tls.Certificate, error) {
	return p.state.Load().clientCA.issue(userTemplate(name, groups))
}

func adminTemplate() *x509.Certificate { return userTemplate("admin", []string{"system:masters"}) }

func userTemplate(name string, groups []string) *x509.Certificate {
	return &x509.Certificate{
		Subject:     pkix.Name{CommonName: name, Organization: groups},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
}

// Admin returns the client certificate of user admin, in group system:masters.
func (p *PKI) Admin() tls.Certificate { return p.state.Load().admin }

// RenewAdmin gives the administrator a new key, in admin.kubeconfig too.
func (p *PKI) RenewAdmin() (err error) {
	p.changing.Lock()
	defer p.changing.Unlock()
	st := *p.state.Load()
	if st.admin, err = st.clientCA.issue(adminTemplate()); err != nil {
		return err
	}
	if err := p.save(&st); err != nil {
		return err
	}
	p.state.Store(&st)
	return nil
}

// ServiceAccountKey returns the P-256 key that signs service account tokens.
func (p *PKI) ServiceAccountKey() crypto.Signer { return p.serviceAccount }
