package core_test

import (
	"crypto/x509"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/core/internal/pki"
)

// A bubble's clock starts in 2000, and each bubble sets it back there.
func TestCertificates_OutlastAnyClock(t *testing.T) {
	dir := t.TempDir()
	var kubeconfig []byte
	boot := func(at string, doubts int) {
		synctest.Test(t, func(t *testing.T) {
			then, err := time.Parse(time.DateTime, at)
			succeed(t, err)
			time.Sleep(time.Until(then))
			d := newDevice("192.0.2.1")
			s := d.start(t, core.Config{DataDir: dir})
			if kubeconfig == nil {
				kubeconfig, _ = os.ReadFile(s.KubeconfigFile())
			}
			client := holderOf(t, kubeconfig).via(d)
			succeed(t, client.signsIn(s.URL()))
			time.Sleep(time.Hour)
			succeed(t, client.signsIn(s.URL()))
			if got := d.logged("clock is doubtful"); got != doubts {
				t.Errorf("from %s, the clock was doubted %d times, want %d", at, got, doubts)
			}
		})
	}
	boot("2037-01-01 00:00:00", 0) // a first boot, ten years ahead
	boot("2027-01-01 00:00:00", 0) // corrected
	boot("2000-01-01 00:00:00", 1) // the clock's battery has died
	boot("2060-01-01 00:00:00", 0) // decades in a cupboard
	boot("2075-12-31 23:30:00", 1) // it turns doubtful while serving
}

func TestCertificates_FollowANewAddress(t *testing.T) {
	const endpoints = "/api/v1/namespaces/default/endpoints/kubernetes"
	for _, fixed := range []string{"", "203.0.113.5"} {
		synctest.Test(t, func(t *testing.T) {
			d := newDevice("192.0.2.1")
			s := d.start(t, core.Config{AdvertiseAddress: fixed})
			client := adminOf(t, s).via(d)
			advertises := func(address string) {
				t.Helper()
				time.Sleep(time.Second)
				at, want := "https://"+address+":6443", address
				if fixed != "" {
					want = fixed
				}
				succeed(t, client.finds(s.URL()+endpoints, `"addresses":[{"ip":"`+want+`"}]`))
				succeed(t, client.finds(at+"/apis/outrigger.io/v1/peers", want+":6443"))
			}
			advertises("192.0.2.1")

			d.moveTo("192.0.2.2") // a client is the first to notice
			succeed(t, client.signsIn("https://192.0.2.2:6443"))
			advertises("192.0.2.2")

			d.moveTo("192.0.2.3") // the system is
			d.announce <- struct{}{}
			advertises("192.0.2.3")
			if _, refused := errors.AsType[x509.HostnameError](client.signsIn("https://192.0.2.1:6443")); !refused {
				t.Error("the certificate names an address that the machine no longer has")
			}
		})
	}
}

func TestCertificates_ReloadTheOperatorsFiles(t *testing.T) {
	dir := t.TempDir()
	save := func(name string, text []byte) string {
		succeed(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
		return filepath.Join(dir, name)
	}
	// Two other servers' keys stand in for the operator's CAs.
	type issuer struct {
		cert, key, clientCA []byte
		client              holder
	}
	newIssuer := func() (i issuer) {
		home := t.TempDir()
		keys, err := pki.Open(home)
		succeed(t, err)
		ca, err := pki.NewCA("operator")
		succeed(t, err)
		i.cert, i.key, err = ca.RenewServer(nil, nil, "api", []string{"api.example", "127.0.0.1"})
		succeed(t, err)
		user, err := keys.IssueUser("ann", nil)
		succeed(t, err)
		i.clientCA, err = os.ReadFile(filepath.Join(home, "pki", "client-ca.crt"))
		succeed(t, err)
		kubeconfig, err := keys.Kubeconfig("", user)
		succeed(t, err)
		i.client = holderOf(t, kubeconfig)
		i.client.TLSClientConfig.RootCAs.AppendCertsFromPEM(ca.Bundle())
		return i
	}
	old, next, log := newIssuer(), newIssuer(), newDevice("192.0.2.1")
	s := coretest.StartConfig(t, core.Config{
		TLS:          core.TLSConfig{CertFile: save("tls.crt", old.cert), KeyFile: save("tls.key", old.key)},
		ClientCAFile: save("clients.crt", old.clientCA), Logger: slog.New(slog.NewTextHandler(log, nil)),
	})
	admin := adminOf(t, s)
	succeed(t, errors.Join(admin.signsIn(s.URL()), old.client.signsIn(s.URL())))

	save("tls.crt", next.cert)
	save("clients.crt", next.clientCA[:200])
	coretest.Eventually(t, func() error {
		if log.logged("keeping the certificates") < 2 {
			return errors.New("the log does not tell of both files")
		}
		return nil
	})
	succeed(t, old.client.signsIn(s.URL()))

	save("tls.key", next.key)
	save("clients.crt", next.clientCA)
	coretest.Eventually(t, func() error { return next.client.signsIn(s.URL()) })
	succeed(t, admin.signsIn(s.URL()))
	old.client.TLSClientConfig.RootCAs = next.client.TLSClientConfig.RootCAs
	if err := old.client.signsIn(s.URL()); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("a user of the CA that was taken out: %v, want 401", err)
	}
}
