package main

import (
	"errors"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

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

	var admin *installers.Client
	coretest.Eventually(t, func() (err error) {
		admin, err = connect(filepath.Join(appliance.Dir, "data", "admin.kubeconfig"))
		return err
	})
	banners := installers.ClientFor[installers.Object[banner, struct{}]](admin, "login.example.com/v1", "banners")
	welcome := &installers.Object[banner, struct{}]{Spec: banner{Text: "Welcome aboard"}}
	welcome.Kind, welcome.Name = "Banner", "welcome"
	if _, err := banners.Create(t.Context(), welcome); err != nil {
		t.Fatal(err)
	}
	coretest.WaitReady(t, banners, "welcome")
	if text, err := os.ReadFile(filepath.Join(appliance.Dir, "welcome.txt")); string(text) != "Welcome aboard\n" {
		t.Errorf("welcome.txt holds %q, %v", text, err)
	}

	if err := errors.Join(appliance.Process.Signal(syscall.SIGTERM), appliance.Wait()); err != nil {
		t.Errorf("after SIGTERM: %v", err)
	}
}

// connect returns a client for the server that a kubeconfig names.
func connect(kubeconfig string) (*installers.Client, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	server, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(config)
	return installers.NewClient(remote{server, transport}), err
}

// remote sends each request to one server.
type remote struct {
	server    *url.URL
	transport http.RoundTripper
}

func (r remote) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.URL.Scheme, req.URL.Host = r.server.Scheme, r.server.Host
	return r.transport.RoundTrip(req)
}
