package dist

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

const module = "github.com/outrigger-project/outrigger"

// publish returns a bare repository whose one commit holds the checkout's files, as
// they are now. It does not use the checkout's history, which may be shallow or missing.
func publish(t *testing.T) string {
	t.Helper()
	repository := filepath.Join(t.TempDir(), "outrigger.git")
	harness.Run(t, exec.Command("git", "init", "--bare", "--initial-branch=main", repository)).OK()
	for _, args := range [][]string{{"add", "--all"}, {"commit", "--message=Release"}, {"tag", "v" + version()}} {
		cmd := commandIn(harness.Root(), "git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
		cmd.Env = []string{"GIT_DIR=" + repository, "GIT_WORK_TREE=" + harness.Root()} // and none of the user's settings
		harness.Run(t, cmd).OK()
	}
	return repository
}

func TestClone_RunsAsTheREADMESays(t *testing.T) {
	clone := filepath.Join(t.TempDir(), "outrigger")
	harness.Run(t, exec.Command("git", "clone", "file://"+publish(t), clone)).OK()

	cmd := commandIn(clone, "make", "run", "FLAGS=--secure-port=0")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	t.Cleanup(func() {
		if cmd.Process != nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // whatever has outlived make
		}
	})
	s := start(t, cmd, filepath.Join(clone, "data"))
	harness.Run(t, commandIn(clone, "git", "status", "--porcelain")).Is("")
	file := applyInterface(t, kubectlOf(s))
	checkNetworkFile(t, read(t, filepath.Join(clone, "data/plugins/netconfig", filepath.Base(file))))

	s.Signal(syscall.SIGTERM)
	_ = s.Wait() // make passes the signal on, waits for the server, and then dies of it
}

func TestModule_CanBeFetchedAndImported(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/appliance")))
	// These sums stand in for the checksum database, so that the test needs no network.
	check(t, os.WriteFile(filepath.Join(dir, "go.sum"), []byte(read(t, inCheckout("go.sum"))), 0o600))
	env := fetchingFrom(t, publish(t))
	for _, args := range [][]string{
		{"mod", "init", "example.com/appliance"},
		{"get", module + "/core@v" + version(), module + "/plugins@v" + version()},
		{"build", "-ldflags=-s -w", "-o", "appliance", "./server"},
		{"build", "-ldflags=-s -w", "-o", "plugins/banner", "./banner"},
	} {
		cmd := commandIn(dir, "go", args...)
		cmd.Env = append(cmd.Environ(), env...)
		build(t, cmd)
	}
	harness.Run(t, commandIn(dir, "go", "version", "-m", "appliance")).Says(`\tdep\t` + module + `\tv` + version() + `\th1:`)
	harness.Run(t, commandIn(dir, "chmod", "-R", "go-w", "plugins")).OK()

	s := start(t, commandIn(dir, filepath.Join(dir, "appliance")), filepath.Join(dir, "data"))
	s.Kubectl(t, "apply", "-f", filepath.Join(dir, "banner.yaml")).OK()
	s.Kubectl(t, "wait", "--for=condition=Ready", "--timeout=80s", "banner/login").OK()
	if got := read(t, filepath.Join(dir, "data/plugins/banner/login.txt")); got != "Welcome" {
		t.Errorf("the plugin wrote %q, want Welcome", got)
	}
}

// fetchingFrom returns the settings with which go gets our module from repository.
//
// The version has other content at each run, so it must stay out of the user's module
// cache. That cache serves as the first proxy, for the dependencies.
func fetchingFrom(t *testing.T, repository string) []string {
	t.Helper()
	setting := func(name string) string { return harness.Run(t, exec.Command("go", "env", name)).OK() }
	return []string{
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
		"GIT_ALLOW_PROTOCOL=file",
		"GOPRIVATE=" + module, "GONOPROXY=" + module, "GOSUMDB=off", "GOWORK=off",
		"GOMODCACHE=" + t.TempDir(), "GOFLAGS=-modcacherw " + setting("GOFLAGS"),
		"GOPROXY=file://" + setting("GOMODCACHE") + "/cache/download," + setting("GOPROXY"),
	}
}
