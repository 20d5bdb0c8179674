package pki

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
)

const private = 0o600

var (
	errNoKey      = errors.New("is missing or empty")
	errDamagedKey = errors.New("is damaged")
)

// readFile returns nothing for a file that is missing or blank.
func readFile(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))), err
}

func readKey(path string) (*ecdsa.PrivateKey, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	if len(data) == 0 {
		return nil, fmt.Errorf("%s %w", path, errNoKey)
	}
	if block, _ := pem.Decode(data); block != nil {
		if key := parseKey(block.Bytes); key != nil {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%s %w: it holds no P-256 key in PKCS #8", path, errDamagedKey)
}

// openKey reads a key, or creates it if there is none. cost tells the operator what
// losing it means.
func openKey(path, cost string) (*ecdsa.PrivateKey, error) {
	key, err := readKey(path)
	switch {
	case errors.Is(err, errNoKey):
		return createKey(path)
	case errors.Is(err, errDamagedKey):
		return nil, fmt.Errorf("%w; restore it from a backup, or delete it to get a new one (%s)", err, cost)
	}
	return key, err
}

// parseKey returns nil for anything but a key of the kind that newKey makes.
func parseKey(der []byte) *ecdsa.PrivateKey {
	parsed, _ := x509.ParsePKCS8PrivateKey(der) // nil fails the next test
	if key, ok := parsed.(*ecdsa.PrivateKey); ok && key.Curve == elliptic.P256() {
		return key
	}
	return nil
}

func newKey() (*ecdsa.PrivateKey, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) }

func createKey(path string) (*ecdsa.PrivateKey, error) {
	key, err := newKey()
	if err != nil {
		return nil, err
	}
	return key, writeKey(path, key)
}

func writeKey(path string, key *ecdsa.PrivateKey) error {
	text, err := encodeKey(key)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, text, private)
}

// readPair returns the certificate and key that share a file, so that the two change
// together. It returns none if they cannot be read, since they can be made again.
func readPair(path string) tls.Certificate {
	text, _ := readFile(path)
	pair, _ := tls.X509KeyPair(text, text)
	return pair
}

func writePair(path string, pair tls.Certificate) error {
	cert, key, err := encodePair(pair)
	if err != nil {
		return err
	}
	return atomicfile.WriteDerived(path, append(cert, key...), private)
}

func encodePair(pair tls.Certificate) (cert, key []byte, err error) {
	key, err = encodeKey(pair.PrivateKey)
	return encodeCertificates(pair.Certificate...), key, err
}

func encodeKey(key crypto.PrivateKey) ([]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), nil
}

const certificateBlock = "CERTIFICATE"

func encodeCertificates(chain ...[]byte) (text []byte) {
	for _, der := range chain {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: certificateBlock, Bytes: der})...)
	}
	return text
}

// rootsIn returns the intact, self-signed certificates in text.
func rootsIn(text []byte) (roots []*x509.Certificate) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if cert, err := x509.ParseCertificate(block.Bytes); err == nil && cert.CheckSignatureFrom(cert) == nil {
			roots = append(roots, cert)
		}
	}
	return roots
}
