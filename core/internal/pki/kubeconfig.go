package pki

import (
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
    user: outrigger-admin
clusters:
- name: outrigger
  cluster:
    server: %q
    certificate-authority-data: %s
users:
- name: outrigger-admin
  user:
    client-certificate-data: %s
    client-key-data: %s
`

// WriteKubeconfig makes DIR/admin.kubeconfig lead the administrator to the URL
// server, and returns its path. trust is the PEM that verifies that server: CA's,
// unless the operator has supplied a serving certificate.
func (p *PKI) WriteKubeconfig(server string, trust []byte) (string, error) {
	key, err := encodeKey(p.admin.PrivateKey)
	if err != nil {
		return "", fmt.Errorf("encode admin key: %w", err)
	}
	encode := base64.StdEncoding.EncodeToString
	text := fmt.Appendf(nil, kubeconfig, server, encode(trust), encode(encodeCertificate(p.admin.Certificate[0])), encode(key))
	path := filepath.Join(p.dataDir, "admin.kubeconfig")
	return path, atomicfile.Write(path, text, private)
}
