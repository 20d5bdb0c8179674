package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"
)

// The files that a server finds in its folder.
const (
	tokenFile = "tokens.csv"
	certFile  = "serving.crt"
	keyFile   = "serving.key"
)

// writeCredentials gives the peers a P-256 key, like Outrigger's. Left alone, kube-apiserver would spend its first start on RSA keys.
func writeCredentials(dir string, tokens map[string]string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return err
	}
	template := &x509.Certificate{IPAddresses: []net.IP{net.ParseIP(loopback)}, NotAfter: time.Now().AddDate(1, 0, 0)}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	write := func(name string, content []byte) error { return os.WriteFile(filepath.Join(dir, name), content, 0o600) }
	return errors.Join(
		write(keyFile, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER})),
		write(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})),
		write(tokenFile, fmt.Appendf(nil, "%s,%s,1,system:masters\n%s,%s,2\n", tokens[Admin], Admin, tokens[User], User)),
	)
}
