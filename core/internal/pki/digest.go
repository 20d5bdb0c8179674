package pki

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"fmt"
)

// Digest identifies the keys that replicas must share, by their public halves.
func (p *PKI) Digest() (string, error) {
	tokens, err := x509.MarshalPKIXPublicKey(p.serviceAccount.Public())
	if err != nil {
		return "", fmt.Errorf("encode the service account key: %w", err)
	}
	hash := sha256.New()
	for _, key := range [][]byte{p.serving.cert.RawSubjectPublicKeyInfo, p.client.cert.RawSubjectPublicKeyInfo, tokens} {
		hash.Write(key)
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
