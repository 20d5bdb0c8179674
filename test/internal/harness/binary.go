// Package harness builds and runs the real programs that the suites test.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/outrigger-project/outrigger/internal/checkout"
)

// binEnv names a folder of finished programs, such as a release's. Those that it
// lacks are built on first use.
const binEnv = "OUTRIGGER_TEST_BIN"

// A Program is one that is built from this repository.
type Program struct {
	name  string
	built func() (string, error)
}

// The programs that several suites use. The server has the race detector
// whenever the test has. kubectl claims the server's version, having none of its own.
var (
	Outrigger = NewProgram("outrigger", ".", "./cmd/outrigger", raceFlag())
	Netconfig = NewProgram("netconfig", ".", "./examples/netconfig")
	Widgets   = NewProgram("widgets", "test", "./internal/widget/plugin")
	Kubectl   = NewProgram("kubectl", "test", "./internal/kubectl", "-ldflags=-w -X k8s.io/component-base/version.gitVersion=v1.34.0")
)

// NewProgram describes a main package of the module in the given folder, such
// as "test". Its name must be unique among all suites. flags go to go build.
func NewProgram(name, module, pkg string, flags ...string) Program {
	return Program{name: name, built: sync.OnceValues(func() (string, error) {
		if dir := os.Getenv(binEnv); dir != "" {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				return filepath.Abs(path)
			}
		}
		return build(name, module, pkg, flags)
	})}
}

func raceFlag() string {
	info, ok := debug.ReadBuildInfo()
	return fmt.Sprint("-race=", ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
}

// Path returns the program's executable.
func (p Program) Path(t testing.TB) string {
	t.Helper()
	path, err := p.built()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Command returns the program with these arguments, in the test's own environment.
func (p Program) Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	return command(p.Path(t), args...)
}

// Run runs the program to its end.
func (p Program) Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Run(t, p.Command(t, args...))
}

// command spares a program with the race detector its second of sleep at the end.
func command(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	return cmd
}

// Root returns the repository's top folder.
func Root() string { return checkout.Root() }

// build links into a folder that all packages share. They take turns, so the
// first does the work and the others find the executable up to date.
func build(name, module, pkg string, flags []string) (string, error) {
	dir := filepath.Join(Root(), "bin", "test", name)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("lock %s: %w", dir, err)
	}
	path := filepath.Join(dir, name)
	cmd := exec.Command("go", slices.Concat([]string{"build", "-ldflags=-w", "-o", path}, flags, []string{pkg})...)
	cmd.Dir = filepath.Join(Root(), module)
	if slices.Contains(flags, "-race=true") {
		cmd.Env = append(cmd.Environ(), "CGO_ENABLED=1")
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", name, err, out)
	}
	return path, nil
}

// PluginDir returns a new folder for --plugin-dir that holds the given plugins.
func PluginDir(t testing.TB, plugins ...Program) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "plugins")
	if err := MakePluginDir(dir, plugins...); err != nil {
		t.Fatal(err)
	}
	return dir
}

// MakePluginDir is PluginDir for a TestMain, which names the folder.
func MakePluginDir(dir string, plugins ...Program) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	for _, p := range plugins {
		path, err := p.built()
		if err != nil {
			return err
		}
		// Copying in another process keeps a concurrent fork from inheriting the
		// open file, which would make running it fail with "text file busy".
		if out, err := exec.Command("install", "-m", "700", path, filepath.Join(dir, p.name)).CombinedOutput(); err != nil {
			return fmt.Errorf("copy %s: %w\n%s", p.name, err, out)
		}
	}
	return nil
}

// Installed returns the path of a program that must be on PATH.
func Installed(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%s is not on PATH: install it, as .ci/run does", name)
	}
	return path
}
