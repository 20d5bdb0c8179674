package pki

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"path/filepath"
)

const kubeconfig = `apiVersion: v1
kind: Config
current-context: outrigger
contexts:
- name: outrigger
  context:
    cluster: outrigger
    user: %[1]q
clusters:
- name: outrigger
  cluster:
    server: %[2]q%[3]s
    certificate-authority-data: %[4]s
users:
- name: %[1]q
  user:
    client-certificate-data: %[5]s
    client-key-data: %[6]s
`

// AdminKubeconfig returns the path of the file that Serve writes.
func (p *PKI) AdminKubeconfig() string { return filepath.Join(p.dataDir, "admin.kubeconfig") }

// Kubeconfig returns a file that leads the holder of a certificate to the URL server.
// It relies on the server's own CA, whatever becomes of a certificate of the operator's.
func (p *PKI) Kubeconfig(server string, user tls.Certificate) ([]byte, error) {
	cert, key, err := encodePair(user)
	if err != nil {
		return nil, fmt.Errorf("encode a user's key: %w", err)
	}
	serverName := ""
	if p.supplied.Load() != nil {
		serverName = "\n    tls-server-name: " + ownName
	}
	encode := base64.StdEncoding.EncodeToString
	return fmt.Appendf(nil, kubeconfig, "outrigger-"+user.Leaf.Subject.CommonName, server, serverName, encode(p.CA()), encode(cert), encode(key)), nil
}
