package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
)

// asAppliance makes the test binary run main, which spares linking a second server.
const asAppliance = "EMBEDDED_TEST_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asAppliance) != "" {
		main()
		return
	}
	m.Run()
}

func TestEmbedded_ServesUntilItIsTerminated(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	appliance := exec.CommandContext(t.Context(), self, "-port=-1")
	appliance.Dir, appliance.Env, appliance.Stderr = t.TempDir(), append(os.Environ(), asAppliance+"=1"), t.Output()
	if err := appliance.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = appliance.Wait() }) // if the test fails first, its context kills the process

	var admin *remote
	coretest.Eventually(t, func() (err error) {
		admin, err = connect(filepath.Join(appliance.Dir, "data", "admin.kubeconfig"))
		return err
	})
	banners := installers.ClientFor[installers.Object[banner, struct{}]](installers.NewClient(admin), "login.example.com/v1", "banners")
	welcome := &installers.Object[banner, struct{}]{Spec: banner{Text: "Welcome aboard"}}
	welcome.Kind, welcome.Name = "Banner", "welcome"
	if _, err := banners.Create(t.Context(), welcome); err != nil {
		t.Fatal(err)
	}
	coretest.WaitReady(t, banners, "welcome")
	if text, err := os.ReadFile(filepath.Join(appliance.Dir, "welcome.txt")); string(text) != "Welcome aboard\n" {
		t.Errorf("welcome.txt holds %q, %v", text, err)
	}

	admin.transport.CloseIdleConnections()
	if err := errors.Join(appliance.Process.Signal(syscall.SIGTERM), appliance.Wait()); err != nil {
		t.Errorf("after SIGTERM: %v", err)
	}
}

// remote reaches the server that a kubeconfig names.
type remote struct {
	server    *url.URL
	transport *http.Transport
}

func (r *remote) RoundTrip(req *http.Request) (*http.Response, error) {
	req.URL.Scheme, req.URL.Host = r.server.Scheme, r.server.Host
	return r.transport.RoundTrip(req)
}

func connect(kubeconfig string) (*remote, error) {
	var config struct {
		Clusters [1]struct {
			Cluster struct {
				Server string
				CA     []byte `json:"certificate-authority-data"`
			}
		}
		Users [1]struct{ User map[string][]byte }
	}
	text, err := os.ReadFile(kubeconfig)
	if err := errors.Join(err, yaml.Unmarshal(text, &config)); err != nil {
		return nil, err
	}
	cluster, user := config.Clusters[0].Cluster, config.Users[0].User
	server, urlErr := url.Parse(cluster.Server)
	cert, certErr := tls.X509KeyPair(user["client-certificate-data"], user["client-key-data"])
	security := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{cert}}
	security.RootCAs.AppendCertsFromPEM(cluster.CA)
	return &remote{server, &http.Transport{TLSClientConfig: security}}, errors.Join(urlErr, certErr)
}
