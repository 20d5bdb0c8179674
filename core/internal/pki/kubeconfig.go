package pki

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"path/filepath"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
)

const kubeconfig = `apiVersion: v1
kind: Config
current-context: outrigger
contexts:
- name: outrigger
  context:
    cluster: outrigger
    user: %[5]q
clusters:
- name: outrigger
  cluster:
    server: %[1]q
    certificate-authority-data: %[2]s
users:
- name: %[5]q
  user:
    client-certificate-data: %[3]s
    client-key-data: %[4]s
`

// WriteKubeconfig makes DIR/admin.kubeconfig lead the administrator to the URL
// server, and returns its path. trust is the PEM that verifies that server: CA's,
// unless the operator has supplied a serving certificate.
func (p *PKI) WriteKubeconfig(server string, trust []byte) (string, error) {
	text, err := encodeKubeconfig(server, trust, p.admin)
	if err != nil {
		return "", err
	}
	path := filepath.Join(p.dataDir, "admin.kubeconfig")
	return path, atomicfile.Write(path, text, private)
}

// Kubeconfig returns a file that leads the holder of a certificate to the URL server.
func (p *PKI) Kubeconfig(server string, user tls.Certificate) ([]byte, error) {
	return encodeKubeconfig(server, p.CA(), user)
}

func encodeKubeconfig(server string, trust []byte, user tls.Certificate) ([]byte, error) {
	key, err := encodeKey(user.PrivateKey)
	if err != nil {
		return nil, fmt.Errorf("encode a user's key: %w", err)
	}
	encode := base64.StdEncoding.EncodeToString
	return fmt.Appendf(nil, kubeconfig, server, encode(trust), encode(encodeCertificate(user.Certificate[0])), encode(key), "outrigger-"+user.Leaf.Subject.CommonName), nil
}
