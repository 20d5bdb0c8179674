package pki

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"path/filepath"
)

// Peer returns the server's certificate for one membership of a site. It is its
// own issuer, since peers pin its Ed25519 key.
//
// The key follows from label and from peer.key, which is created on first use. So
// no two memberships share a key, and one that a crash cuts short loses none.
func (p *PKI) Peer(label string) (tls.Certificate, error) {
	root, err := openKey(filepath.Join(p.dir, "peer.key"), "the server will have to join its site again, under a new name")
	if err != nil {
		return tls.Certificate{}, err
	}
	secret, err := root.Bytes()
	if err != nil {
		return tls.Certificate{}, err
	}
	seed, err := hkdf.Key(sha256.New, secret, nil, "outrigger peer "+label, ed25519.SeedSize)
	if err != nil {
		return tls.Certificate{}, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	template := timeless(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "outrigger-peer"},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	})
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("issue peer certificate: %w", err)
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
