package host

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/leaktest"
	"github.com/outrigger-project/outrigger/internal/testlog"
	"github.com/outrigger-project/outrigger/plugins"
)

const patience = 30 * time.Second

// probePath is the built plugins/internal/probe.
var probePath string

// Banner is the kind of ExampleHost's plugin.
type Banner struct {
	Text string `json:"text"`
}

func TestMain(m *testing.M) {
	if slices.Equal(os.Args[1:], []string{"banner"}) {
		plugins.Serve(installers.Kind[Banner, struct{}]{APIVersion: "login.example.com/v1"})
	}
	dir, err := os.MkdirTemp("", "probe")
	if err == nil {
		probePath = filepath.Join(dir, "probe")
		build := exec.Command("go", "build", "-ldflags=-s -w", "-o", probePath, "../internal/probe")
		build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
		err = build.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "build the probe:", err)
		os.Exit(1)
	}
	status := leaktest.Run(m)
	os.RemoveAll(dir)
	os.Exit(status)
}

// env is a Host with real folders and processes. In the server's place it keeps
// what is installed, so that tests can call those functions as the server would.
type env struct {
	testing.TB
	cfg    Config
	timing timing
	host   *Host
	stop   func()
	log    testlog.Buffer

	mu        sync.Mutex
	installed map[string]*served
	owners    map[string]string
}

type served struct {
	installers.Container
	digest      string
	unprotected []string
	endTasks    func()
}

func newEnv(t testing.TB) *env {
	root := t.TempDir()
	e := &env{TB: t, timing: defaultTiming(), installed: map[string]*served{}, owners: map[string]string{}}
	e.timing.scan, e.timing.settle, e.timing.linger, e.timing.minPause = 20*time.Millisecond, 20*time.Millisecond, 50*time.Millisecond, 20*time.Millisecond
	e.timing.start, e.timing.stop, e.timing.heed = patience, patience, patience
	e.cfg = Config{
		Dir:      filepath.Join(root, "plugins"),
		StateDir: filepath.Join(root, "data", "plugins"),
		Log:      slog.New(slog.NewTextHandler(&e.log, nil)),
		Server:   Server{Install: e.install, Uninstall: e.uninstall, Owners: e.groupOwners, Release: e.release, Handler: whoAmI},
	}
	e.must(os.Mkdir(e.cfg.Dir, 0o700))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(e.log.String())
		}
	})
	return e
}

// start runs a Host until stop, and waits for it to settle.
func (e *env) start() *env {
	e.Helper()
	h, err := New(e.cfg)
	e.must(err)
	h.timing, e.host = e.timing, h
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- h.Run(ctx) }()
	e.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			e.Error(err)
		}
		for name := range maps.Clone(e.installed) {
			e.replace(name, nil)
		}
	})
	e.Cleanup(e.stop)
	<-h.Settled()
	return e
}

func (e *env) install(ctx context.Context, in Installation) error {
	name, s := in.Name, &served{digest: in.SHA256, unprotected: in.Unprotected}
	if _, err := in.Installer.InstallAPI(ctx, &s.Container); err != nil {
		return err
	}
	group := s.Resources[0].Group
	e.mu.Lock()
	owner, taken := e.owners[group]
	if !taken {
		e.owners[group] = name
	}
	e.mu.Unlock()
	if taken && owner != name {
		return fmt.Errorf("the group %s belongs to %s", group, owner)
	}
	ctx, cancel := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	s.endTasks = func() { cancel(); tasks.Wait() }
	for _, task := range s.Tasks {
		tasks.Go(func() {
			if err := task.Run(ctx); err != nil && ctx.Err() == nil {
				e.Errorf("task %s: %v", task.Name, err)
			}
		})
	}
	e.replace(name, s)
	return nil
}

func (e *env) uninstall(_ context.Context, name string) error {
	e.replace(name, nil)
	return nil
}

func (e *env) replace(name string, s *served) {
	e.mu.Lock()
	old := e.installed[name]
	e.installed[name] = s
	e.mu.Unlock()
	if old != nil {
		old.endTasks()
	}
}

func (e *env) groupOwners() map[string]string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return maps.Clone(e.owners)
}

func (e *env) release(_ context.Context, name string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.owners, func(_, owner string) bool { return owner == name })
	return nil
}

// whoAmI answers every call to the API with the name that it would be made under.
func whoAmI(name string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user := "system:plugin:" + name
		if r.Header.Get("Outrigger-As-Caller") == "true" {
			user = request.UserFrom(r.Context()).Name
		}
		_ = json.NewEncoder(w).Encode(user)
	})
}

// api returns what the plugin called probe has installed, or nil.
func (e *env) api() *served {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.installed["probe"]
}

func (e *env) file(name string) string { return filepath.Join(e.cfg.Dir, name) }

// put replaces a file in the plugin folder, atomically.
func (e *env) put(name string, content []byte, mode os.FileMode) {
	e.Helper()
	// A child that another test forks meanwhile would hold the file open for writing.
	syscall.ForkLock.RLock()
	err := os.WriteFile(e.file(".new"), content, mode)
	syscall.ForkLock.RUnlock()
	e.must(err)
	e.must(os.Chmod(e.file(".new"), mode))
	e.must(os.Rename(e.file(".new"), e.file(name)))
}

// script is a release of the probe that is quick to copy.
func script(version string) []byte {
	return fmt.Appendf(nil, "#!/bin/sh\nexec %s %s\n", probePath, version)
}

// binary is a release of the probe that stands alone.
func (e *env) binary(version string) []byte {
	e.Helper()
	data, err := os.ReadFile(probePath)
	e.must(err)
	return append(data, "#version="+version...)
}

func (e *env) deploy(version string) *env {
	e.Helper()
	e.put("probe", script(version), 0o755)
	return e
}

func (e *env) configure(format string, args ...any) *env {
	e.Helper()
	e.put("probe.yaml", fmt.Appendf(nil, format, args...), 0o600)
	return e
}

func (e *env) workFile(name string) string { return filepath.Join(e.cfg.StateDir, "probe", name) }

func (e *env) notes() string {
	data, _ := os.ReadFile(e.workFile("notes"))
	return string(data)
}

func (e *env) must(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

func (e *env) eventually(check func() error) {
	e.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(2 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			e.Fatal(err)
		}
	}
}

func match(text, pattern string) error {
	if !regexp.MustCompile("(?s)" + pattern).MatchString(text) {
		return fmt.Errorf("got %q, want a match for %q", text, pattern)
	}
	return nil
}

func (e *env) awaitNote(pattern string) {
	e.Helper()
	e.eventually(func() error { return match(e.notes(), pattern) })
}

func (e *env) awaitLog(pattern string) {
	e.Helper()
	e.eventually(func() error { return match(e.log.String(), pattern) })
}
