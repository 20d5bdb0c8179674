package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"

	"github.com/outrigger-project/outrigger/internal/textfile"
)

// Supply has the operator's certificate served. It returns that certificate, or nil if it
// is the one in use. After an error, the one before stays in use.
func (p *PKI) Supply(certFile, keyFile string) (*x509.Certificate, error) {
	cert, err := readPEM(certFile)
	if err != nil {
		return nil, fmt.Errorf("load the serving certificate: %w", err)
	}
	if _, err := parseCertificates(cert); err != nil {
		return nil, fmt.Errorf("load the serving certificate %s: %w", certFile, err)
	}
	key, err := readPEM(keyFile)
	if err != nil {
		return nil, fmt.Errorf("load the serving certificate's key: %w", err)
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("load the key %s: %w; give the key of the first certificate in %s, as PEM without a passphrase", keyFile, err, certFile)
	}
	if old := p.supplied.Swap(&pair); old != nil && slices.EqualFunc(old.Certificate, pair.Certificate, bytes.Equal) {
		return nil, nil
	}
	return pair.Leaf, nil
}

// Supplied returns the operator's certificate, or nil.
func (p *PKI) Supplied() *x509.Certificate {
	if pair := p.supplied.Load(); pair != nil {
		return pair.Leaf
	}
	return nil
}

// SupplyClientCAs has the issuers in a file trusted, in place of those that it held
// before, and reports whether they differ. After an error, those stay trusted.
func (p *PKI) SupplyClientCAs(path string) (changed bool, err error) {
	text, err := readPEM(path)
	if err != nil {
		return false, fmt.Errorf("load client CA file: %w", err)
	}
	p.changing.Lock()
	defer p.changing.Unlock()
	st := *p.state.Load()
	before := st.clientCAs
	if st.foreignCAs, err = parseCertificates(text); err != nil {
		return false, fmt.Errorf("load client CA file %s: %w", path, err)
	}
	err = p.enforce(&st)
	return st.clientCAs != before, err
}

// readPEM also takes text that was pasted with spaces around its lines.
func readPEM(path string) (plain []byte, _ error) {
	text, err := textfile.Read(path)
	for line := range bytes.Lines(text) {
		plain = append(append(plain, bytes.TrimSpace(line)...), '\n')
	}
	return plain, err
}

// parseCertificates refuses a broken block, which pem would pass over. So a chain that is half
// written does not count as a shorter one.
func parseCertificates(text []byte) (certs []*x509.Certificate, _ error) {
	unread := bytes.Count(text, []byte("-----BEGIN"))
	block, rest := pem.Decode(text)
	for ; block != nil; block, rest = pem.Decode(rest) {
		if unread--; block.Type != certificateBlock {
			continue
		}
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("certificate %d is damaged: %w", len(certs)+1, err)
		}
		certs = append(certs, cert)
	}
	switch {
	case unread > 0 || bytes.HasPrefix(bytes.TrimSpace(rest), []byte("-")):
		return nil, errors.New("a PEM block is cut short or damaged; copy the file again")
	case len(certs) == 0:
		return nil, errors.New("it holds no certificate; it must be PEM, with a line -----BEGIN CERTIFICATE-----")
	}
	return certs, nil
}
