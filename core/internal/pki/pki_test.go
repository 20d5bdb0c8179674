package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// start does what a server does, and returns its serving certificate.
func start(dir string, names ...string) (*PKI, tls.Certificate) {
	p := must(Open(dir))
	check(p.Serve("https://127.0.0.1:6443", names))
	return p, p.state.Load().serving
}

// clientOf returns the TLS settings that dir's kubeconfig gives a client.
func clientOf(t *testing.T, dir string) *tls.Config {
	t.Helper()
	var config struct {
		Clusters []struct {
			Cluster struct {
				CA []byte `json:"certificate-authority-data"`
			}
		}
		Users []struct {
			User struct {
				Cert []byte `json:"client-certificate-data"`
				Key  []byte `json:"client-key-data"`
			}
		}
	}
	if err := yaml.Unmarshal(must(os.ReadFile(filepath.Join(dir, "admin.kubeconfig"))), &config); err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(config.Clusters[0].Cluster.CA)
	user := config.Users[0].User
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{must(tls.X509KeyPair(user.Cert, user.Key))}}
}

// wantAdmin connects at the given time, and checks whom the server sees.
func wantAdmin(t *testing.T, p *PKI, cert tls.Certificate, client *tls.Config, now time.Time) {
	t.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.TLS.PeerCertificates[0].Subject.String())
	}))
	client = client.Clone()
	client.Time = func() time.Time { return now }
	server.TLS = &tls.Config{Certificates: []tls.Certificate{cert}, ClientCAs: p.ClientCAs(), ClientAuth: tls.RequireAndVerifyClientCert, Time: client.Time}
	server.Config.ErrorLog = log.New(t.Output(), "", 0)
	server.StartTLS()
	defer server.Close()
	resp, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: client}}).Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if got, want := string(must(io.ReadAll(resp.Body))), "CN=admin,O=system:masters"; got != want {
		t.Errorf("server saw %q, want %q", got, want)
	}
}

func files(t *testing.T, dir string) map[string]fs.FileInfo {
	t.Helper()
	found := map[string]fs.FileInfo{}
	for _, path := range append(must(filepath.Glob(dir+"/pki/*")), dir+"/pki", dir+"/admin.kubeconfig") {
		found[path] = must(os.Stat(path))
	}
	return found
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

func remove(t *testing.T, path string) {
	t.Helper()
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
}

var harms = map[string]func(*testing.T, string){
	"missing":   remove,
	"empty":     func(t *testing.T, path string) { write(t, path, nil) },
	"cut short": func(t *testing.T, path string) { write(t, path, must(os.ReadFile(path))[:100]) },
}

func TestPKI_KubeconfigWorksAtAnyDate(t *testing.T) {
	dir := t.TempDir()
	p, cert := start(dir)
	for _, now := range []time.Time{time.Unix(0, 0), someDay(), time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)} {
		wantAdmin(t, p, cert, clientOf(t, dir), now)
	}
}

func TestPKI_FilesArePrivateAndARestartWritesNone(t *testing.T) {
	dir := t.TempDir()
	start(dir, "a.example", "192.0.2.1")
	before := files(t, dir)
	start(dir, "::ffff:192.0.2.1", "A.example.", "localhost", "0.0.0.0")
	wantUnwritten(t, dir, before)
}

func wantUnwritten(t *testing.T, dir string, before map[string]fs.FileInfo) {
	t.Helper()
	for path, info := range files(t, dir) {
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		if !os.SameFile(info, before[path]) || !info.ModTime().Equal(before[path].ModTime()) {
			t.Errorf("%s was written again", path)
		}
	}
}

func TestPKI_ServingCertificateFollowsItsNames(t *testing.T) {
	dir := t.TempDir()
	start(dir, "old.example")
	client := clientOf(t, dir)
	p, cert := start(dir, "new.example", "fe80::1%eth0", "", "(none)", "a..b", "bücher.example", "host:443")
	wantAdmin(t, p, cert, client, someDay())
	for name, want := range map[string]bool{"new.example": true, "fe80::1": true, "localhost": true, "old.example": false} {
		if err := cert.Leaf.VerifyHostname(name); (err == nil) != want {
			t.Errorf("VerifyHostname(%s) = %v, want it valid: %t", name, err, want)
		}
	}
	if got, want := fmt.Sprint(cert.Leaf.DNSNames), "[localhost new.example outrigger.internal]"; got != want {
		t.Errorf("host names = %s, want %s", got, want)
	}

	before := files(t, dir)
	check(p.Rename([]string{"192.0.2.7"}))
	renamed := p.state.Load().serving
	wantAdmin(t, p, renamed, client, someDay())
	if err := renamed.Leaf.VerifyHostname("192.0.2.7"); err != nil {
		t.Error(err)
	}
	if check(p.Rename([]string{"192.0.2.7", "localhost"})); p.state.Load().serving.Leaf != renamed.Leaf {
		t.Error("the same names gave another certificate")
	}
	wantUnwritten(t, dir, before)
}

func TestPKI_ServingCertificateAuthenticatesNobody(t *testing.T) {
	p, cert := start(t.TempDir())
	if _, err := cert.Leaf.Verify(x509.VerifyOptions{Roots: p.ClientCAs(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}); err == nil {
		t.Error("the client CA vouches for the serving certificate")
	}
}

func TestPKI_RemakesDerivedFilesAndKeepsOldClients(t *testing.T) {
	for _, file := range []string{"pki/ca.crt", "pki/client-ca.crt", "pki/serving.pem", "pki/admin.pem", "admin.kubeconfig"} {
		for name, harm := range harms {
			t.Run(file+" "+name, func(t *testing.T) {
				dir := t.TempDir()
				start(dir)
				old := clientOf(t, dir)
				harm(t, filepath.Join(dir, file))
				p, cert := start(dir)
				wantAdmin(t, p, cert, old, someDay())
				wantAdmin(t, p, cert, clientOf(t, dir), someDay())
			})
		}
	}
}

func TestPKI_FinishesAnInterruptedFirstStart(t *testing.T) {
	order := []string{"ca.key", "ca.crt", "client-ca.key", "client-ca.crt", "admin.pem", "service-account.key", "serving.pem"}
	for written := range order {
		dir := t.TempDir()
		start(dir)
		for _, file := range order[written:] {
			remove(t, filepath.Join(dir, "pki", file))
		}
		p, cert := start(dir)
		wantAdmin(t, p, cert, clientOf(t, dir), someDay())
	}
}

func TestPKI_NeverReplacesACAKeyUnasked(t *testing.T) {
	harms := map[string]func(*testing.T, string){
		"missing": harms["missing"], "empty": harms["empty"], "cut short": harms["cut short"],
		"another key": func(_ *testing.T, path string) { must(createKey(path)) },
	}
	for _, ca := range []string{"ca", "client-ca"} {
		for name, harm := range harms {
			t.Run(ca+" "+name, func(t *testing.T) {
				dir := t.TempDir()
				start(dir)
				key := filepath.Join(dir, "pki", ca+".key")
				harm(t, key)
				_, err := Open(dir)
				if err == nil || !strings.Contains(err.Error(), key) || !strings.Contains(err.Error(), "delete it and "+ca+".crt") || strings.Contains(err.Error(), "\n") {
					t.Fatalf("Open = %v, want one line with the file and the remedy", err)
				}

				os.Remove(key)
				remove(t, filepath.Join(dir, "pki", ca+".crt"))
				p, cert := start(dir)
				wantAdmin(t, p, cert, clientOf(t, dir), someDay())
			})
		}
	}
}

func TestPKI_KeepsTheServiceAccountKey(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "pki", "service-account.key")
	first := must(encodeKey(must(Open(dir)).ServiceAccountKey()))
	write(t, path, append([]byte("\ufeff"), bytes.ReplaceAll(first, []byte("\n"), []byte("\r\n"))...))
	if again := must(encodeKey(must(Open(dir)).ServiceAccountKey())); !bytes.Equal(first, again) {
		t.Error("the key changed")
	}
	harms["cut short"](t, path)
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), path+" is damaged") {
		t.Errorf("Open = %v, want the damaged key named", err)
	}
}

func TestPeer_HasOneKeyForEachLabelAndDirectory(t *testing.T) {
	dir := t.TempDir()
	keyOf := func(dir, label string) string {
		return string(must(must(Open(dir)).Peer(label)).Leaf.RawSubjectPublicKeyInfo)
	}
	first := keyOf(dir, "a")
	if keyOf(dir, "a") != first || keyOf(dir, "b") == first || keyOf(t.TempDir(), "a") == first {
		t.Error("want the same key after a restart, and another for another label or directory")
	}
	p := must(Open(dir))
	cert := must(p.Peer("a")).Leaf
	if cert.NotBefore.Year() != 1970 || cert.NotAfter.Year() != 9999 {
		t.Errorf("valid from %s to %s", cert.NotBefore, cert.NotAfter)
	}
	if _, err := cert.Verify(x509.VerifyOptions{Roots: p.ClientCAs(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}); err == nil {
		t.Error("a peer's certificate passes for a client's")
	}
}

func someDay() time.Time { return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC) }
