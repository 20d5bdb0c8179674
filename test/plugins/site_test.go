package plugins

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

var probe = harness.NewProgram("probe", ".", "./plugins/internal/probe", "-ldflags=-s -w")

// site is a server with the probe as its plugin.
type site struct {
	*harness.Server
	t                                    testing.TB
	dir, data                            string
	admin                                wire.Client
	plugins, widgets, gauges, configMaps wire.Resource
}

// newSite deploys version 1, with the given NAME.yaml, if any.
func newSite(t testing.TB, yaml string, flags ...string) *site {
	// Its path is too long for a socket's.
	s := &site{t: t, dir: harness.PluginDir(t), data: filepath.Join(t.TempDir(), strings.Repeat("data", 30))}
	if yaml != "" {
		harness.Must(s.t, os.WriteFile(s.file()+".yaml", []byte(yaml), 0o600))
	}
	s.deploy(s.release("1"))
	s.start(flags...)
	// The first attempt can find the file still open, in a child that another test is starting.
	s.awaitVersion("1")
	return s
}

func (s *site) start(flags ...string) {
	s.Server = harness.StartIn(s.t, s.data, append(flags, "--plugin-dir", s.dir)...)
	s.admin = s.Client(s.t)
	s.plugins = s.admin.Resource("outrigger.io/v1", "Plugin", "plugins", "")
	s.widgets = s.admin.Resource("probe.example.com/v1", "Widget", "widgets", "")
	s.gauges = s.admin.Resource("probe.example.com/v1", "Gauge", "gauges", "")
	s.configMaps = s.admin.ConfigMaps("default")
}

func (s *site) file() string { return filepath.Join(s.dir, "probe") }

func (s *site) release(version string) []byte {
	data, err := os.ReadFile(probe.Path(s.t))
	harness.Must(s.t, err)
	return append(data, "#version="+version...)
}

// deploy overwrites the executable in place, as cp does.
func (s *site) deploy(content []byte) { harness.Must(s.t, os.WriteFile(s.file(), content, 0o755)) }

func (s *site) awaitVersion(version string) {
	s.t.Helper()
	s.gauges.Await("only", fmt.Sprintf("status: {by: %q}", version))
}

func (s *site) awaitError(text string) wire.Reply {
	s.t.Helper()
	var reply wire.Reply
	wire.Eventually(s.t, func() error {
		reply = s.plugins.Get("probe")
		return wire.Holds(strings.Contains(fmt.Sprint(reply.Value("status.lastError")), text), "want a last error with %q: %s", text, reply.Body)
	})
	return reply
}

func (s *site) pid() int {
	s.t.Helper()
	pid, _ := s.plugins.Await("probe", "status: {state: Running}").Value("status.pid").(int64)
	if pid <= 1 {
		s.t.Fatalf("status.pid = %v", pid)
	}
	return int(pid)
}

func (s *site) spawnChild() int {
	s.t.Helper()
	pid, err := strconv.Atoi(string(s.admin.Fetch("/probe/spawn").Is(http.StatusOK).Body))
	harness.Must(s.t, err)
	return pid
}

// awaitGone waits until a process has ended. A zombie has.
func (s *site) awaitGone(pid int) {
	s.t.Helper()
	wire.Eventually(s.t, func() error {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return wire.Holds(syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z "), "process %d is still there", pid)
	})
}

// load creates widgets, which needs the plugin, and meanwhile checks all that
// must not depend on it.
type load struct {
	*site
	watch   wire.Watch
	workers sync.WaitGroup
	stopped atomic.Bool

	mu      sync.Mutex
	created map[string]bool
	refused []wire.Reply
}

func (s *site) load() *load {
	first := s.widgets.Add("first", "spec: {}")
	l := &load{site: s, watch: s.widgets.Watch("resourceVersion=" + first.RV()), created: map[string]bool{}}
	var serial atomic.Int64
	for range 3 {
		l.repeat(func() { l.create(fmt.Sprint("w", serial.Add(1))) })
	}
	l.repeat(func() {
		for _, path := range []string{s.widgets.Path + "/first", "/apis/probe.example.com/v1", "/readyz", s.configMaps.Path} {
			if err := s.admin.Fetch(path).Check(http.StatusOK, ""); err != nil {
				s.t.Error(err)
			}
		}
	})
	s.t.Cleanup(l.stop)
	return l
}

// repeat makes one more round after stop, and leaves the server time to breathe.
func (l *load) repeat(round func()) {
	l.workers.Go(func() {
		for last := false; !last && !l.t.Failed(); time.Sleep(20 * time.Millisecond) {
			last = l.stopped.Load()
			round()
		}
	})
}

func (l *load) create(name string) {
	reply := l.widgets.Create(name, "spec: {delay: 10ms}")
	l.mu.Lock()
	defer l.mu.Unlock()
	if reply.Code == http.StatusCreated {
		l.created[name] = true
	} else {
		l.refused = append(l.refused, reply)
	}
}

func (l *load) stop() {
	l.stopped.Store(true)
	l.workers.Wait()
}

// finish checks that the one watch saw exactly what was created, and returns the refusals.
func (l *load) finish() []wire.Reply {
	l.t.Helper()
	l.stop()
	l.widgets.Add("last", "spec: {}")
	for name := ""; name != "last"; {
		kind, object, err := l.watch.Read()
		if err != nil || kind == "ERROR" {
			l.t.Fatalf("the watch broke: %v %s", err, object.Body)
		}
		if kind != "ADDED" {
			continue
		}
		if name = object.String("metadata.name"); name != "last" && !l.created[name] {
			l.t.Errorf("the watch saw %s twice, or though it was refused", name)
		}
		delete(l.created, name)
	}
	if len(l.created) > 0 {
		l.t.Errorf("the watch missed %v", l.created)
	}
	return l.refused
}
