package plugins

import (
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestPlugin_ComesBackFromAKillAndAFreeze(t *testing.T) {
	t.Parallel()
	s := newSite(t, "settings: {check: true}")
	load := s.load()
	pid, child := s.pid(), s.spawnChild()
	harness.Must(t, syscall.Kill(pid, syscall.SIGKILL))
	s.plugins.Await("probe", "status: {state: Running, restarts: 1}").Mentions("signal: killed")
	s.awaitGone(child)

	pid = s.pid()
	harness.Must(t, syscall.Kill(pid, syscall.SIGSTOP))
	s.plugins.Await("probe", "status: {state: Running, restarts: 2}").Mentions("stopped answering")
	s.awaitGone(pid)

	refusals := load.finish()
	for _, refusal := range refusals {
		refusal.Fails(503, "ServiceUnavailable").Mentions(`plugin "probe" is unavailable`)
	}
	if len(refusals) == 0 {
		t.Error("no write met the plugin while it was down")
	}
	s.widgets.Await("last", `status: {by: "1", conditions: [{type: Ready, status: "True"}]}`)
}

func TestPlugin_DiesWithAKilledServer(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	doomed := []int{s.pid()}
	s.admin.Fetch("/probe/write?arg=$TMPDIR/secret").Is(200)
	secrets := filepath.Join(s.data, "plugins", ".scratch", "*", "tmp", "secret")
	if found, _ := filepath.Glob(secrets); len(found) != 1 {
		t.Fatalf("found %v, want the file that the plugin wrote", found)
	}
	if runtime.GOOS == "linux" { // where the kernel sees to it, so not even a frozen plugin or its child is left
		doomed = append(doomed, s.spawnChild())
		harness.Must(t, syscall.Kill(doomed[0], syscall.SIGSTOP))
	}
	s.Kill()
	for _, pid := range doomed {
		s.awaitGone(pid)
	}
	s.start()
	if found, _ := filepath.Glob(secrets); len(found) > 0 {
		t.Errorf("%v outlived the next start", found)
	}
	s.awaitVersion("1")
}

func TestPlugin_ThatBlocksOthersKindsCanBeDisabled(t *testing.T) {
	t.Parallel()
	s := newSite(t, "callTimeout: 2s\nsettings: {admit: [configmaps]}\ngrants: {admission: [configmaps]}")
	s.widgets.Add("kept", "spec: {}")
	s.configMaps.Create("stuck", "").Fails(503, "ServiceUnavailable").Mentions(`plugin "probe"`)
	s.admin.Resource("v1", "Secret", "secrets", "default").Add("stuck", "")

	s.Kubectl(t, "patch", "plugin", "probe", "--type=merge", "-p", `{"spec":{"disabled":true}}`).OK()
	s.configMaps.Add("stuck", "")
	s.widgets.Get("kept").Is(200)
	s.widgets.Create("new", "spec: {}").Fails(503, "ServiceUnavailable").Mentions("it is disabled")

	s.plugins.Merge("probe", "spec: {disabled: false}").Is(200)
	s.awaitVersion("1")
	s.widgets.Add("new", "spec: {}")
}

func TestPlugin_SleepsThroughReadsAndRestarts(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", "--plugin-idle-timeout=100ms")
	s.plugins.Await("probe", "status: {state: Sleeping}")
	harness.Must(t, s.Stop())
	s.start("--plugin-idle-timeout=1h")
	s.widgets.List("").Is(200)
	s.admin.Fetch("/openapi/v3/apis/probe.example.com/v1").Is(200)
	s.plugins.Get("probe").Has("status: {state: Sleeping}")
	s.widgets.Add("alarm", "spec: {}")
	s.plugins.Get("probe").Has("status: {state: Running, restarts: 0}")
}

func TestServer_RefusesAPluginFolderThatOthersCanWrite(t *testing.T) {
	t.Parallel()
	dir := harness.PluginDir(t)
	if err := os.Chmod(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	serve := harness.Outrigger.Command(t, "serve", "--data-dir", t.TempDir(), "--secure-port", "0", "--plugin-dir", dir)
	harness.Run(t, serve).Refuses("others can write.*chmod go-w")
}

func TestPlugin_IsShownAndSteeredByTheAPI(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.admin.Fetch("/probe/log?arg=hello").Is(200)
	wire.Eventually(t, func() error {
		reply := s.plugins.Get("probe")
		return wire.Holds(reply.Value("status.stderrTail") != nil, "no tail in %s", reply.Body)
	})
	s.Kubectl(t, "get", "plugins").Says(`^NAME +VERSION +STATE +PID +RESTARTS +MEMORY +CONFINED +LAST ERROR.*\nprobe +\S+ +Running +\d+ +0 .*false`)

	pid, watch := s.pid(), s.plugins.Watch("resourceVersion="+s.plugins.List("").RV())
	s.plugins.With("dryRun=All").Merge("probe", "spec: {disabled: true}").Has("spec: {disabled: true}, status: {state: Running}")
	s.plugins.Merge("probe", "spec: {restartToken: a}").Is(200)
	watch.Next("MODIFIED", "spec: {restartToken: a}")
	s.awaitGone(pid)
	s.plugins.Await("probe", "status: {state: Running, restarts: 1}")

	s.plugins.Create("shell", "spec: {}").Is(405)
	s.plugins.Put("shell", "spec: {}").Is(404)
	s.plugins.With("fieldValidation=Strict").Merge("probe", "spec: {path: /bin/true}").Mentions("unknown field")
}
