package pki

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"
)

// CA is a certificate authority. It is immutable.
//
// During a rotation it has two keys. Both are trusted, the new one signs, and what it
// signs comes with a bridge: the new key's certificate, signed by the old. So whoever
// knows either key can talk to whoever knows either, and nothing needs an order.
type CA struct {
	name    string
	current *authority
	// next and bridge are set during a rotation.
	next   *authority
	bridge *x509.Certificate
}

// NewCA returns a CA with a new key. The name goes into its subject.
func NewCA(name string) (*CA, error) {
	key, err := newKey()
	if err != nil {
		return nil, err
	}
	return assemble(name, key, nil, nil)
}

// assemble takes the keys' certificates from known, if they are there. next may be nil.
func assemble(name string, current, next *ecdsa.PrivateKey, known []*x509.Certificate) (ca *CA, err error) {
	ca = &CA{name: name}
	if ca.current, err = certify(name, current, known); err != nil {
		return nil, err
	}
	if next != nil && !next.Equal(current) {
		if ca.next, err = certify(name, next, known); err != nil {
			return nil, err
		}
		if ca.bridge, err = ca.current.vouchFor(ca.next); err != nil {
			return nil, err
		}
	}
	return ca, nil
}

// Marshal returns the CA as PEM, private keys included.
func (c *CA) Marshal() ([]byte, error) {
	text := c.Bundle()
	for _, a := range c.authorities() {
		key, err := encodeKey(a.key)
		if err != nil {
			return nil, err
		}
		text = append(text, key...)
	}
	return text, nil
}

// ParseCA undoes Marshal.
func ParseCA(name string, text []byte) (*CA, error) {
	var keys []*ecdsa.PrivateKey
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if key := parseKey(block.Bytes); key != nil {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("it holds no key")
	}
	return assemble(name, keys[0], keys[len(keys)-1], rootsIn(text))
}

// Step is a step of a rotation.
type Step string

// The steps.
const (
	// Begin adds a new key, unless there is one already.
	Begin Step = "begin"
	// Finish drops the old key, and Cancel the new one.
	Finish Step = "finish"
	Cancel Step = "cancel"
)

// After returns the CA as it is after a step.
func (c *CA) After(step Step) (*CA, error) {
	switch {
	case step != Begin && step != Finish && step != Cancel:
		return nil, fmt.Errorf("a rotation has no step %q; choose begin, finish or cancel", string(step))
	case step == Begin && c.next == nil:
		key, err := newKey()
		if err != nil {
			return nil, err
		}
		return assemble(c.name, c.current.key, key, c.roots())
	case step == Begin:
		return c, nil
	case c.next == nil:
		return nil, fmt.Errorf("there is no rotation to %s; outrigger certs rotate begin starts one", step)
	case step == Finish:
		return assemble(c.name, c.next.key, nil, c.roots())
	}
	return assemble(c.name, c.current.key, nil, c.roots())
}

func (c *CA) authorities() []*authority {
	if c.next == nil {
		return []*authority{c.current}
	}
	return []*authority{c.current, c.next}
}

func (c *CA) roots() (roots []*x509.Certificate) {
	for _, a := range c.authorities() {
		roots = append(roots, a.cert)
	}
	return roots
}

// Bundle returns, as PEM, the certificates to trust.
func (c *CA) Bundle() (text []byte) {
	for _, root := range c.roots() {
		text = append(text, encodeCertificates(root.Raw)...)
	}
	return text
}

// KeyIDs identifies the key and, during a rotation, its successor.
func (c *CA) KeyIDs() (ids []string) {
	for _, root := range c.roots() {
		ids = append(ids, hex.EncodeToString(root.SubjectKeyId))
	}
	return ids
}

func (c *CA) signer() *authority {
	if c.next != nil {
		return c.next
	}
	return c.current
}

// issue returns a certificate like want, with a new key and a random serial.
func (c *CA) issue(want *x509.Certificate) (tls.Certificate, error) {
	key, err := newKey()
	if err != nil {
		return tls.Certificate{}, err
	}
	want.KeyUsage = x509.KeyUsageDigitalSignature
	cert, err := c.signer().sign(want, &key.PublicKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	return c.bridged(tls.Certificate{PrivateKey: key, Leaf: cert}), nil
}

// bridged returns pair with the chain that its leaf needs.
func (c *CA) bridged(pair tls.Certificate) tls.Certificate {
	pair.Certificate = [][]byte{pair.Leaf.Raw}
	if c.bridge != nil {
		pair.Certificate = append(pair.Certificate, c.bridge.Raw)
	}
	return pair
}

// renew changes as little of old as it takes to get what issue would make.
func (c *CA) renew(old tls.Certificate, want *x509.Certificate) (tls.Certificate, error) {
	switch {
	case !c.issued(old.Leaf, want):
		return c.issue(want)
	case !c.bridges(old.Certificate[1:]):
		return c.bridged(old), nil
	}
	return old, nil
}

func (c *CA) issued(got, want *x509.Certificate) bool {
	return got != nil && got.CheckSignatureFrom(c.signer().cert) == nil &&
		got.Subject.String() == want.Subject.String() &&
		slices.Equal(got.DNSNames, want.DNSNames) &&
		slices.EqualFunc(got.IPAddresses, want.IPAddresses, net.IP.Equal)
}

// bridges reports whether chain is what must follow a leaf. Any signature of the bridge
// will do, since each differs.
func (c *CA) bridges(chain [][]byte) bool {
	if c.bridge == nil || len(chain) != 1 {
		return c.bridge == nil && len(chain) == 0
	}
	bridge, err := x509.ParseCertificate(chain[0])
	return err == nil && bridge.CheckSignatureFrom(c.current.cert) == nil &&
		bytes.Equal(bridge.RawSubjectPublicKeyInfo, c.bridge.RawSubjectPublicKeyInfo)
}

// RenewServer returns a certificate and its key, as PEM, that are good for serving the
// host names and for nothing else. It keeps what is current of those given.
func (c *CA) RenewServer(cert, key []byte, commonName string, hosts []string) (newCert, newKey []byte, err error) {
	old, _ := tls.X509KeyPair(cert, key) // what cannot be read is replaced
	pair, err := c.renew(old, serverTemplate(commonName, hosts))
	if err != nil {
		return nil, nil, err
	}
	return encodePair(pair)
}
