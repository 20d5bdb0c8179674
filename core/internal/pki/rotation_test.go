package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// shake makes a handshake in which both sides verify, at the given time, and returns the
// certificate that the client saw.
func shake(p *PKI, client *tls.Config, now time.Time) (*x509.Certificate, error) {
	client = client.Clone()
	if client.Time = func() time.Time { return now }; client.ServerName == "" {
		client.ServerName = "localhost"
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	near := tls.Client(must(net.Dial("tcp", listener.Addr().String())), client)
	far := tls.Server(must(listener.Accept()), &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		config := p.TLS(netip.MustParseAddr("127.0.0.1"), hello.ServerName)
		config.ClientAuth, config.Time = tls.RequireAndVerifyClientCert, client.Time
		return config, nil
	}})
	defer near.Close()
	defer far.Close()
	accepted := make(chan error)
	go func() { accepted <- far.Handshake() }()
	if err := errors.Join(near.Handshake(), <-accepted); err != nil {
		return nil, err
	}
	return near.ConnectionState().PeerCertificates[0], nil
}

func wantWorks(t *testing.T, who string, want bool, p *PKI, client *tls.Config) {
	t.Helper()
	for _, year := range []int{1970, 2036} {
		if _, err := shake(p, client, time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)); (err == nil) != want {
			t.Errorf("%s, in %d: %v; want it to work: %t", who, year, err, want)
		}
	}
}

func clone(t *testing.T, dir string) string {
	to := t.TempDir()
	check(os.CopyFS(to, os.DirFS(dir)))
	return to
}

func TestRotate_OverlapsUntilItIsEnded(t *testing.T) {
	for _, name := range []string{Serving, Client} {
		for _, end := range []Step{Finish, Cancel} {
			t.Run(fmt.Sprint(name, " ", end), func(t *testing.T) {
				dir := t.TempDir()
				p, _ := start(dir)
				old, before := clientOf(t, dir), p.KeyIDs()[name]
				behind, _ := start(clone(t, dir))

				check(p.Rotate(name, Begin))
				during, ids := clientOf(t, dir), p.KeyIDs()[name]
				written := files(t, dir)
				check(p.Rotate(name, Begin))
				p, _ = start(dir)
				wantUnwritten(t, dir, written)
				wantWorks(t, "an old client", true, p, old)
				wantWorks(t, "a new client", true, p, during)
				wantWorks(t, "a new client of a replica that has not begun", true, behind, during)

				check(p.Rotate(name, end))
				wantWorks(t, "an old client, afterwards", end == Cancel, p, old)
				wantWorks(t, "a new client, afterwards", true, p, during)
				wantWorks(t, "admin.kubeconfig", true, p, clientOf(t, dir))
				want := map[Step][]string{Finish: ids[1:], Cancel: before}[end]
				if got := must(Open(dir)).KeyIDs()[name]; !slices.Equal(got, want) {
					t.Errorf("keys after a restart = %v, want %v", got, want)
				}
				if err := p.Rotate(name, end); err == nil || !strings.Contains(err.Error(), "no rotation") {
					t.Errorf("a second %s = %v, want a refusal", end, err)
				}
			})
		}
	}
}

// Each file is written atomically, so a crash leaves some as they were and the others as
// they will be. This stops after each, in the order of their writing.
func TestRotate_SurvivesACrashAtAnyPoint(t *testing.T) {
	for name, stem := range map[string]string{Serving: "pki/ca", Client: "pki/client-ca"} {
		for _, step := range []Step{Begin, Finish, Cancel} {
			dir := t.TempDir()
			p, _ := start(dir)
			if step != Begin {
				check(p.Rotate(name, Begin))
			}
			crashed, client := clone(t, dir), clientOf(t, dir)
			check(p.Rotate(name, step))
			for _, file := range []string{stem + ".key", stem + ".next.key", stem + ".crt", "pki/serving.pem", "pki/admin.pem", "admin.kubeconfig"} {
				if text, err := os.ReadFile(filepath.Join(dir, file)); err == nil {
					write(t, filepath.Join(crashed, file), text)
				} else {
					remove(t, filepath.Join(crashed, file))
				}
				again := clone(t, crashed)
				restarted, _ := start(again)
				when := fmt.Sprintf("after a crash in %s %s, past %s", step, name, file)
				wantWorks(t, "a client "+when, true, restarted, client)
				wantWorks(t, "admin.kubeconfig "+when, true, restarted, clientOf(t, again))
			}
		}
	}
}

func TestRotate_TakesAKeyThatWasCopiedIn(t *testing.T) {
	dir := t.TempDir()
	first, _ := start(dir)
	other := clone(t, dir)
	second, _ := start(other)
	check(first.Rotate(Serving, Begin))
	key, path := must(os.ReadFile(filepath.Join(dir, "pki/ca.next.key"))), filepath.Join(other, "pki/ca.next.key")

	write(t, path, key[:100])
	if err := second.Rotate(Serving, Begin); err == nil || !strings.Contains(err.Error(), path+" is damaged") {
		t.Errorf("begin with half a key = %v, want the file named", err)
	}
	remove(t, path)
	check(second.Rotate(Serving, Begin)) // by mistake, with a key of its own
	write(t, path, key)
	check(second.Rotate(Serving, Begin))
	if got, want := second.KeyIDs()[Serving], first.KeyIDs()[Serving]; !slices.Equal(got, want) {
		t.Errorf("keys = %v, want %v", got, want)
	}
}

func TestRenewAdmin_ReplacesTheKeyEverywhere(t *testing.T) {
	dir := t.TempDir()
	p, _ := start(dir)
	old, pool := p.Admin().Leaf, p.ClientCAs()
	check(p.RenewAdmin())
	now := p.Admin().Leaf
	if bytes.Equal(old.RawSubjectPublicKeyInfo, now.RawSubjectPublicKeyInfo) || !clientOf(t, dir).Certificates[0].Leaf.Equal(now) || !must(Open(dir)).Admin().Leaf.Equal(now) {
		t.Error("want a new key, in admin.kubeconfig and after a restart")
	}
	if check(p.Rotate(Serving, Begin)); p.ClientCAs() != pool {
		t.Error("the pool of client CAs was replaced for nothing")
	}
}
