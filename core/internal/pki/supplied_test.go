package pki

import (
	"bytes"
	"log/slog"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// foreignPair returns a chain of two, and its key.
func foreignPair(hosts ...string) (cert, key []byte) {
	cert, key, err := must(must(NewCA("foreign")).After(Begin)).RenewServer(nil, nil, "foreign", hosts)
	check(err)
	return cert, key
}

func TestSupply_KeepsTheLastGoodPair(t *testing.T) {
	dir := t.TempDir()
	p, _ := start(dir)
	certFile, keyFile := filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")
	supply := func(cert, key []byte) (string, error) {
		write(t, certFile, cert)
		write(t, keyFile, key)
		_, err := p.Supply(certFile, keyFile)
		return p.TLS(netip.Addr{}, "any.example").Certificates[0].Leaf.DNSNames[0], err
	}
	oldCert, oldKey := foreignPair("old.example")
	must(supply(oldCert, oldKey))
	cert, key := foreignPair("new.example")

	bad := [][2][]byte{{cert, oldKey}, {oldCert, key}, {key, cert}, {cert, nil}, {cert, key[:len(key)/2]}}
	leafEnd := bytes.LastIndex(cert, []byte("-----BEGIN"))
	for cut := range len(cert) - 1 {
		if cut != leafEnd && cut != leafEnd-1 && (cut%16 == 0 || cut > leafEnd-30 && cut < leafEnd+30) { // a whole leaf is a chain too
			bad = append(bad, [2][]byte{cert[:cut], key})
		}
	}
	for _, pair := range bad {
		if served, err := supply(pair[0], pair[1]); served != "old.example" || err == nil || !strings.Contains(err.Error(), dir) {
			t.Fatalf("with %d and %d bytes: serves %s, error %v; want the old pair, and a file named", len(pair[0]), len(pair[1]), served, err)
		}
	}

	pasted := func(text []byte) []byte {
		return append([]byte("\ufeff\r\n  "), bytes.ReplaceAll(text, []byte("\n"), []byte(" \r\n  "))...)
	}
	if served, err := supply(pasted(slices.Concat(cert, key)), pasted(key)); served != "new.example" || err != nil {
		t.Errorf("as pasted on Windows: serves %s, error %v", served, err)
	}
}

func TestTLS_ChoosesTheCertificateThatTheClientCanVerify(t *testing.T) {
	dir := t.TempDir()
	p, _ := start(dir, "192.0.2.1", "shed")
	for _, tc := range []struct{ suppliedFor, dialled, asked, want string }{
		{"api.example", "192.0.2.1", "api.example", "foreign"},
		{"api.example", "192.0.2.1", "unknown.example", "foreign"},
		{"api.example", "192.0.2.1", "shed", "outrigger"},
		{"api.example", "192.0.2.1", "", "outrigger"},
		{"shed", "192.0.2.1", "shed", "foreign"},
		{"203.0.113.5", "192.0.2.1", "", "foreign"},
		{"203.0.113.5", "127.0.0.1", "", "outrigger"},
		{"127.0.0.1", "127.0.0.1", "", "foreign"},
		{"*.internal", "127.0.0.1", ownName, "outrigger"},
	} {
		cert, key := foreignPair(tc.suppliedFor)
		path := filepath.Join(dir, "tls.pem")
		write(t, path, append(cert, key...))
		must(p.Supply(path, path))
		if got := p.TLS(netip.MustParseAddr(tc.dialled), tc.asked).Certificates[0].Leaf.Subject.CommonName; got != tc.want {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
}

func TestServiceCertificate_AuthenticatesNobodyEvenIfItsCAIsTrusted(t *testing.T) {
	dir := t.TempDir()
	p, _ := start(dir)
	ca, path := must(NewCA("service-ca")), filepath.Join(dir, "clients.crt")
	write(t, path, ca.Bundle())
	must(p.SupplyClientCAs(path))
	client := clientOf(t, dir)
	client.Certificates[0] = must(ca.issue(userTemplate("ann", nil)))
	wantWorks(t, "a user of that CA", true, p, client)
	client.Certificates[0] = must(ca.issue(serverTemplate("admin", []string{"admin.default.svc"})))
	wantWorks(t, "a Service", false, p, client)
	if p.IsClientCA(ca.current.cert) || !p.IsClientCA(p.state.Load().clientCA.current.cert) {
		t.Error("IsClientCA mistakes one CA for the other")
	}
}

func TestClockCheck_DoubtsOnce(t *testing.T) {
	for year, want := range map[int]int{1970: 1, 2000: 1, 2026: 0, 2036: 0, 2106: 1} {
		var log strings.Builder
		clock := ClockCheck{Log: slog.New(slog.NewTextHandler(&log, nil))}
		for day := range 3 {
			clock.Look(time.Date(year, 6, day, 0, 0, 0, 0, time.UTC))
		}
		if got := strings.Count(log.String(), "doubtful"); got != want {
			t.Errorf("in %d: %d warnings, want %d", year, got, want)
		}
	}
}
