package dist

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/test/internal/harness"
)

// announcement ends a server's start.
const announcement = "is serving at"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

// version returns Outrigger's own.
func version() string {
	_, own, _ := strings.Cut(core.Version().GitVersion, "+outrigger.")
	return own
}

func inCheckout(path string) string { return filepath.Join(harness.Root(), path) }

// released returns the path of the file of this release whose name ends in suffix.
func released(suffix string) string { return inCheckout("dist/outrigger_" + version() + "_" + suffix) }

func commandIn(dir, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	return cmd
}

// build runs a command that may take longer than harness.Run would wait.
func build(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
}

// start runs a server that keeps its data in dataDir, and waits until it serves.
func start(t *testing.T, cmd *exec.Cmd, dataDir string) *harness.Server {
	t.Helper()
	s := &harness.Server{Process: harness.Background(t, cmd), DataDir: dataDir, Kubeconfig: filepath.Join(dataDir, "admin.kubeconfig")}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("server log:\n%s", s.Output())
		}
	})
	s.AwaitOutput(t, announcement)
	return s
}

// A runner runs a program with these arguments.
type runner func(t *testing.T, args ...string) harness.Result

func kubectlOf(s *harness.Server) runner {
	return func(t *testing.T, args ...string) harness.Result {
		t.Helper()
		return s.Kubectl(t, args...)
	}
}

// applyInterface does the README's job, and returns the path of the file that the plugin has written.
func applyInterface(t *testing.T, kubectl runner) string {
	t.Helper()
	kubectl(t, "apply", "-f", harness.File(t, "lan.yaml", read(t, inCheckout("examples/netconfig/lan.yaml")))).Says("lan created")
	kubectl(t, "wait", "--for=condition=Ready", "--timeout=80s", "interface/lan").OK()
	kubectl(t, "get", "interfaces,links,plugins").Says(`lan .*/lo .*netconfig .*Running`)
	return kubectl(t, "get", "interface/lan", "-o", "jsonpath={.status.file}").OK()
}

// checkNetworkFile checks what applyInterface has led to.
func checkNetworkFile(t *testing.T, text string) {
	t.Helper()
	if !strings.Contains(text, "Address=192.0.2.1/24") || !strings.Contains(text, "MTUBytes=1500") {
		t.Errorf("the plugin's file lacks the address or the MTU:\n%s", text)
	}
}
