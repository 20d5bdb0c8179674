package etcd

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/internal/etcdtest"
)

func TestConfig_NamesWhatIsWrong(t *testing.T) {
	plain, secure := []string{"http://127.0.0.1:1"}, []string{"https://127.0.0.1:1"}
	cert, key := selfSigned(t)
	_, otherKey := selfSigned(t)
	missing := filepath.Join(t.TempDir(), "missing.pem")
	for name, tc := range map[string]struct {
		cfg  Config
		want string
	}{
		"no server":         {Config{}, "no etcd server"},
		"no scheme":         {Config{Servers: []string{"127.0.0.1:1"}}, "is not scheme://host:port"},
		"no port":           {Config{Servers: []string{"http://127.0.0.1"}}, "is not scheme://host:port"},
		"port out of range": {Config{Servers: []string{"http://127.0.0.1:70000"}}, "is not scheme://host:port"},
		"a path":            {Config{Servers: []string{"http://127.0.0.1:1/v3"}}, "is not scheme://host:port"},
		"an empty entry":    {Config{Servers: append(plain, "")}, `server "" is not`},
		"a password":        {Config{Servers: []string{"http://me:secret@127.0.0.1:1"}}, `me:xxxxx@127.0.0.1:1" names a user`},
		"mixed schemes":     {Config{Servers: append(plain, secure...)}, "mix http:// and https://"},
		"TLS file for http": {Config{Servers: plain, CAFile: cert}, cert + " is for TLS"},
		"no key":            {Config{Servers: secure, CertFile: cert}, "has no key file"},
		"no certificate":    {Config{Servers: secure, KeyFile: key}, "has no certificate file"},
		"missing CA":        {Config{Servers: secure, CAFile: missing}, missing},
		"key as CA":         {Config{Servers: secure, CAFile: key}, key + " holds no certificate"},
		"missing key":       {Config{Servers: secure, CertFile: cert, KeyFile: missing}, missing},
		"another's key":     {Config{Servers: secure, CertFile: cert, KeyFile: otherKey}, "does not match"},
		"root prefix":       {Config{Servers: plain, Prefix: "/"}, "is not a path"},
		"space in prefix":   {Config{Servers: plain, Prefix: "/a b"}, "is not a path"},
		"long prefix":       {Config{Servers: plain, Prefix: strings.Repeat("x", 128)}, "is not a path"},
		"nested prefix":     {Config{Servers: plain, Prefix: "/a/records/b"}, "among another store's keys"},
	} {
		t.Run(name, func(t *testing.T) { says(t, second(Open(t.Context(), tc.cfg)), tc.want) })
	}
}

func TestOpen_UsesMutualTLS(t *testing.T) {
	server := "https://" + must(etcdtest.FreeAddresses(1))[0]
	serverCert, serverKey := selfSigned(t)
	cert, key := selfSigned(t)
	startEtcd(t, "--listen-client-urls={client},"+server, "--cert-file="+serverCert, "--key-file="+serverKey, "--client-cert-auth", "--trusted-ca-file="+cert)

	asWindowsSavesIt := func(path string) string {
		text := "\ufeff" + strings.ReplaceAll(string(must(os.ReadFile(path))), "\n", "\r\n")
		check(t, os.WriteFile(path+".txt", []byte(text), 0o600))
		return path + ".txt"
	}
	cfg := Config{Servers: []string{" " + server + "/"}, CAFile: asWindowsSavesIt(serverCert), CertFile: asWindowsSavesIt(cert), KeyFile: asWindowsSavesIt(key)}
	commit(t, mustOpen(t, cfg), create("a"))

	anonymous := make(chan error)
	go func() { anonymous <- second(Open(t.Context(), Config{Servers: cfg.Servers, CAFile: serverCert})) }()
	distrustful := cfg
	distrustful.CAFile = cert
	says(t, second(Open(t.Context(), distrustful)), "certificate signed by unknown authority")
	says(t, receive(t, anonymous), "correct the etcd servers and their TLS files")
}

// selfSigned returns the files of a certificate for 127.0.0.1 that is its own issuer.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	template.Subject.CommonName = rand.Text()
	save := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		check(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	return save("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))),
		save("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
}
