package peering

import (
	"bytes"
	"crypto/ed25519"
	"crypto/tls"
	"encoding/base32"
	"errors"
)

// key is a member's public key, and what tells it from all others.
type key [ed25519.PublicKeySize]byte

// lettering has neither punctuation nor case for a copy to get wrong.
func lettering() *base32.Encoding { return base32.StdEncoding.WithPadding(base32.NoPadding) }

func (k key) String() string { return lettering().EncodeToString(k[:]) }

func (k key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

func (k *key) UnmarshalText(text []byte) error {
	raw, err := lettering().AppendDecode(nil, text)
	if err != nil || len(raw) != len(k) {
		return errors.New("a key has 52 letters and digits")
	}
	*k = key(raw)
	return nil
}

func (k key) compare(other key) int { return bytes.Compare(k[:], other[:]) }

func (k key) signed(statement, signature []byte) bool {
	return ed25519.Verify(k[:], statement, signature)
}

// keyShown returns the key that the other end of a connection has shown to hold,
// or the zero key, which is nobody's.
func keyShown(state *tls.ConnectionState) key {
	if len(state.PeerCertificates) > 0 {
		if public, ok := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey); ok {
			return key(public)
		}
	}
	return key{}
}

// credential is this server's means to prove one membership.
type credential struct {
	key     key
	private ed25519.PrivateKey
	cert    tls.Certificate
}

func (c *Config) credential(label string) (*credential, error) {
	cert, err := c.Certificate(label)
	if err != nil {
		return nil, err
	}
	private, ok := cert.PrivateKey.(ed25519.PrivateKey)
	if !ok {
		return nil, errors.New("the peer certificate has no Ed25519 key")
	}
	return &credential{key: key(private[ed25519.SeedSize:]), private: private, cert: cert}, nil
}

func (c *credential) sign(statement []byte) []byte { return ed25519.Sign(c.private, statement) }
