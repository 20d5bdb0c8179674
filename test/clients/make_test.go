package clients

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

func TestMakeRun_PrintsAKubectlLineThatWorks(t *testing.T) {
	t.Parallel()
	inRoot := func(path string, args ...string) *exec.Cmd {
		cmd := exec.Command(path, args...)
		cmd.Dir = harness.Root()
		return cmd
	}
	makePath, kubectl, home := harness.Installed(t, "make"), harness.Kubectl.Path(t), t.TempDir()
	// A first build can outlast the harness's patience.
	if out, err := inRoot(makePath, "build").CombinedOutput(); err != nil {
		t.Fatalf("make build: %v\n%s", err, out)
	}
	run := harness.Background(t, inRoot(makePath, "run", "DATA_DIR="+filepath.Join(home, "data"), "FLAGS=--secure-port=0"))
	t.Cleanup(func() {
		run.Signal(syscall.SIGTERM) // make passes this on, which it cannot do with SIGKILL
		_ = run.Wait()
	})

	const line = `kubectl (--kubeconfig \S+) ([^\n]+)\n`
	run.AwaitOutput(t, line)
	printed := regexp.MustCompile(line).FindStringSubmatch(run.Output())
	try := func(args string) harness.Result {
		t.Helper()
		return harness.Run(t, inRoot(kubectl, strings.Fields(printed[1]+" --cache-dir "+home+" "+args)...))
	}
	try(printed[2]).OK()
	try("apply -f examples/netconfig/lan.yaml").Says("lan created")
	try("wait --for=condition=Ready interface/lan").Says("condition met")
}
