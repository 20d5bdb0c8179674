package pki

import (
	"crypto/sha256"
	"crypto/x509"
	"fmt"
)

// The names of the CAs in DIR/pki.
const (
	Serving = "serving"
	Client  = "client"
)

// Rotate takes a step in the rotation of a CA, and brings all that follows from it up
// to date. Whether or not it fails, the files are fit for the next start.
func (p *PKI) Rotate(name string, step Step) (err error) {
	p.changing.Lock()
	defer p.changing.Unlock()
	st := *p.state.Load()
	switch name {
	case Serving:
		st.servingCA, err = p.servingFiles.rotate(st.servingCA, step)
	case Client:
		st.clientCA, err = p.clientFiles.rotate(st.clientCA, step)
	default:
		err = fmt.Errorf("there is no CA named %q", name)
	}
	if err == nil {
		err = p.enforce(&st)
	}
	if err != nil {
		return err
	}
	p.rotated.Send()
	if err := p.save(&st); err != nil {
		return fmt.Errorf("the step is in force, but admin.kubeconfig is out of date until the next step or start: %w", err)
	}
	return nil
}

// Rotated returns a channel that is closed by the next step of a rotation.
func (p *PKI) Rotated() <-chan struct{} { return p.rotated.Next() }

// KeyIDs returns CA.KeyIDs for each CA, by name.
func (p *PKI) KeyIDs() map[string][]string {
	st := p.state.Load()
	return map[string][]string{Serving: st.servingCA.KeyIDs(), Client: st.clientCA.KeyIDs()}
}

// Digest identifies the key that replicas must share besides their CAs.
func (p *PKI) Digest() (string, error) {
	public, err := x509.MarshalPKIXPublicKey(p.serviceAccount.Public())
	if err != nil {
		return "", fmt.Errorf("encode the service account key: %w", err)
	}
	return fmt.Sprintf("%x", sha256.Sum256(public)), nil
}
