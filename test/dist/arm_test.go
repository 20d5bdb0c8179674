package dist

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

func TestARM_ServesKubectl(t *testing.T) {
	for _, board := range []board{
		{name: "linux_arm64", goarch: "arm64", qemu: "qemu-aarch64", processor: "cortex-a53"},
		{name: "linux_armv7", goarch: "arm", qemu: "qemu-arm", processor: "cortex-a7"},
	} {
		t.Run(board.name, board.roundTrip)
	}
}

// board is an emulated machine. Its processor is an old one, which lacks later instructions.
type board struct{ name, goarch, qemu, processor string }

func (b board) roundTrip(t *testing.T) {
	data, plugins := filepath.Join(t.TempDir(), "data"), b.pluginDir(t)
	serve := func() *harness.Server {
		return start(t, exec.Command(harness.Installed(t, b.qemu), "-cpu", b.processor, released(b.name),
			"serve", "--data-dir", data, "--plugin-dir", plugins, "--secure-port", "0", "--shutdown-timeout", "60s"), data)
	}

	s := serve()
	s.Kubectl(t, "get", "--raw", "/version").Says(`"linux/` + b.goarch + `"`)
	file := applyInterface(t, kubectlOf(s))
	checkNetworkFile(t, read(t, file))
	s.Kubectl(t, "apply", "--server-side", "-f", "testdata/counter-crd.yaml").OK()
	s.Kubectl(t, "apply", "--server-side", "-f", "testdata/counter.yaml").OK()
	s.Kubectl(t, "create", "secret", "generic", "key", "--from-literal=word=swordfish").OK()
	check(t, s.Stop())

	s = serve()
	s.Kubectl(t, "get", "secret/key", "-o", "go-template={{.data.word | base64decode}}").Is("swordfish")
	s.Kubectl(t, "get", "counter/bytes", "-o", "jsonpath={.spec.total}").Is("9007199254740993")
	s.Kubectl(t, "patch", "counter/bytes", "--type=merge", "-p", `{"spec":{"total":4294967297}}`).Refuses("only goes up")
	watch := harness.Background(t, s.Command(harness.Kubectl.Path(t), "get", "interfaces", "--watch", "--output-watch-events"))
	watch.AwaitOutput(t, `ADDED +lan`)
	s.Kubectl(t, "delete", "interface/lan").OK()
	watch.AwaitOutput(t, `DELETED +lan`)
	if _, err := os.Stat(file); !os.IsNotExist(err) {
		t.Errorf("after the deletion, Stat(%s) = %v, want no such file", file, err)
	}
	check(t, s.Stop())

	// The data can move to another architecture.
	s = start(t, exec.Command(released("linux_"+runtime.GOARCH), "serve", "--data-dir", data, "--secure-port", "0"), data)
	s.Kubectl(t, "get", "secret/key", "-o", "go-template={{.data.word | base64decode}}").Is("swordfish")
}

// pluginDir returns a folder with netconfig, built for the board. A script hands it
// to the emulator, since the kernel would need a machine-wide setting to do so.
func (b board) pluginDir(t *testing.T) string {
	t.Helper()
	dir, binary := harness.PluginDir(t), filepath.Join(t.TempDir(), "netconfig")
	build(t, crossBuild("linux", b.goarch, "-ldflags=-s -w", "-o", binary, "./examples/netconfig"))
	script := fmt.Sprintf("#!/bin/sh\nexec '%s' -cpu %s '%s'\n", harness.Installed(t, b.qemu), b.processor, binary)
	check(t, os.WriteFile(filepath.Join(dir, "netconfig"), []byte(script), 0o700))
	check(t, os.WriteFile(filepath.Join(dir, "netconfig.yaml"), []byte("callTimeout: 1m\n"), 0o600))
	return dir
}
