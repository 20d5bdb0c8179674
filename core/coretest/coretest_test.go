package coretest_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
)

// doomed is a test that is meant to fail.
type doomed struct {
	testing.TB
	failure string
}

func (d *doomed) Fatalf(format string, args ...any) {
	d.failure = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func wantFailure(t *testing.T, want string, test func(testing.TB)) {
	t.Helper()
	d, ended := &doomed{TB: t}, make(chan struct{})
	go func() {
		defer close(ended)
		test(d)
	}()
	<-ended
	if !strings.Contains(d.failure, want) {
		t.Errorf("the failure is %q, want %q", d.failure, want)
	}
}

func TestServer_LastsAsLongAsItsTest(t *testing.T) {
	var server *coretest.Server
	dataDir := t.TempDir()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	configMaps := func() installers.ResourceClient[corev1.ConfigMap] {
		return installers.ClientFor[corev1.ConfigMap](server.Client(), "v1", "configmaps").In("default")
	}
	t.Run("first boot", func(t *testing.T) {
		server = coretest.StartConfig(t, core.Config{DataDir: dataDir, Listener: listener})
		if _, err := configMaps().Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "kept"}}); err != nil {
			t.Fatal(err)
		}
		resp, err := server.HTTPClient().Get(server.URL() + "/api/v1/secrets")
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusForbidden {
			t.Errorf("HTTPClient gets %s, want 403", resp.Status)
		}
	})
	if err := listener.Close(); !errors.Is(err, net.ErrClosed) {
		t.Error("the server has outlived its test")
	}
	server = coretest.StartConfig(t, core.Config{DataDir: server.DataDir})
	if _, err := configMaps().Get(t.Context(), "kept"); err != nil {
		t.Errorf("after a reboot: %v", err)
	}
}

func TestNew_RemovesOnlyTheFolderThatItMade(t *testing.T) {
	for _, given := range []string{"", t.TempDir()} {
		server, err := coretest.New(core.Config{DataDir: given})
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(server.Close(), server.Close()); err != nil {
			t.Error(err)
		}
		if _, err := os.Stat(server.DataDir); (err == nil) != (given != "") {
			t.Errorf("with DataDir %q, Stat after Close = %v", given, err)
		}
	}
}

func TestRESTConfig_NeedsNoListener(t *testing.T) {
	cfg := coretest.StartConfig(t, core.Config{HandlerOnly: true}).RESTConfig()
	client, err := rest.HTTPClientFor(cfg)
	if err != nil {
		t.Fatal(err)
	}
	resp, err := client.Get(cfg.Host + "/api/v1/secrets")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		t.Errorf("the administrator gets %s, want 200", resp.Status)
	}
}

type Pump struct{}

func TestStart_FailsWithTheCause(t *testing.T) {
	wantFailure(t, "needs a group and a version", func(t testing.TB) { coretest.Start(t, installers.Kind[Pump, struct{}]{}) })
}

func TestBuildPlugins_FailsWithTheCause(t *testing.T) {
	wantFailure(t, "no main packages", func(t testing.TB) { coretest.BuildPlugins(t, "errors") })
}

func TestWait_FailsWithWhatItLastSaw(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pumps := installers.Kind[Pump, struct{}]{APIVersion: "boat.example.com/v1"}
		client := pumps.Client(coretest.StartConfig(t, core.Config{HandlerOnly: true, Installers: []installers.APIInstaller{pumps}}).Client())
		if _, err := client.Create(t.Context(), &installers.Object[Pump, struct{}]{ObjectMeta: metav1.ObjectMeta{Name: "bilge"}}); err != nil {
			t.Fatal(err)
		}
		wantFailure(t, "bilge has not been reconciled", func(t testing.TB) { coretest.WaitReady(t, client, "bilge") })
		wantFailure(t, `"fuel" not found`, func(t testing.TB) { coretest.WaitReady(t, client, "fuel") })
		wantFailure(t, "bilge is still there", func(t testing.TB) { coretest.WaitGone(t, client, "bilge") })
	})
}
