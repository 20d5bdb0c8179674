package host

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

func (e *env) get(name string) (*pluginObject, error) {
	return e.host.get(e.Context(), installers.Request{Name: name})
}

func (e *env) status() pluginStatus {
	e.Helper()
	obj, err := e.get("probe")
	e.must(err)
	return obj.Status
}

// await waits for the probe to be in a state, with a last error that matches.
func (e *env) await(want state, lastError string) (status pluginStatus) {
	e.Helper()
	e.eventually(func() error {
		obj, err := e.get("probe")
		if err != nil {
			return err
		}
		if status = obj.Status; status.State != want {
			return fmt.Errorf("status is %+v, want %s", status, want)
		}
		return match(status.LastError, lastError)
	})
	return status
}

func (e *env) steer(spec pluginSpec) pluginStatus {
	e.Helper()
	obj, err := e.host.update(e.Context(), installers.Request{Name: "probe"}, &pluginObject{Spec: spec})
	e.must(err)
	return obj.Status
}

func newWidget(name string, spec map[string]any) *object {
	return &object{Object: map[string]any{
		"apiVersion": "probe.example.com/v1", "kind": "Widget", "metadata": map[string]any{"name": name}, "spec": spec,
	}}
}

func (s *served) validate(ctx context.Context, spec map[string]any) error {
	return s.Resources[0].Hooks.Validate(ctx, &installers.Change{Operation: installers.Create, Object: newWidget("w", spec)})
}

// version asks the plugin which version it is.
func (s *served) version(ctx context.Context) (string, error) {
	obj, err := s.Resources[1].Virtual.Get(ctx, installers.Request{Version: "v1", Name: "only"})
	if err != nil {
		return "", err
	}
	status, _ := obj.Object["status"].(map[string]any)
	return fmt.Sprint(status["by"]), nil
}

func (e *env) serves(want string) error {
	api := e.api()
	if api == nil {
		return fmt.Errorf("nothing is installed, want version %s", want)
	}
	if got, err := api.version(e.Context()); err != nil || got != want {
		return fmt.Errorf("version = %q, %w; want %s", got, err, want)
	}
	return nil
}

func (e *env) awaitVersion(want string) {
	e.Helper()
	e.eventually(func() error { return e.serves(want) })
}

// unavailable checks that err is a 503 that names the plugin and the cause.
func (e *env) unavailable(err error, cause string) {
	e.Helper()
	if !apierrors.IsServiceUnavailable(err) {
		e.Fatalf("got %v, want a 503", err)
	}
	e.must(match(request.StatusOf(err).Message, `^plugin "probe" is unavailable: .*`+cause))
}

// ServeHTTP routes a request of the user alice to the probe.
func (e *env) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	info := &request.Info{Path: r.URL.Path, User: &request.User{Name: "alice"}}
	mux := http.NewServeMux()
	for _, route := range e.api().Routes {
		mux.Handle(route.Path, route.Handler)
	}
	mux.ServeHTTP(w, r.WithContext(request.NewContext(r.Context(), info)))
}

// act has the probe do something, and returns the reply's code and body.
func (e *env) act(action, arg string) string {
	w := httptest.NewRecorder()
	e.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/probe/"+action+"?arg="+url.QueryEscape(arg), nil))
	return fmt.Sprint(w.Code, " ", strings.TrimSpace(w.Body.String()))
}

func (e *env) expect(action, arg, pattern string) {
	e.Helper()
	if err := match(e.act(action, arg), pattern); err != nil {
		e.Errorf("%s %s: %v", action, arg, err)
	}
}

// inside is what the probe sees.
type inside struct {
	UID         int
	Env         []string
	Dir, Remote string
	Header      http.Header
}

func (e *env) look(path string, header http.Header) (seen inside, reply http.Header) {
	e.Helper()
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)
	if header != nil {
		r.Header = header
	}
	e.ServeHTTP(w, r)
	if err := json.Unmarshal(w.Body.Bytes(), &seen); err != nil || w.Code != http.StatusOK {
		e.Fatalf("GET %s = %d %s", path, w.Code, w.Body)
	}
	return seen, w.Header()
}

// load keeps calling the plugin, by hook and by route, until finish. That
// returns the failures, after each caller has made one more round.
func (e *env) load() (finish func() []error) {
	var (
		callers  sync.WaitGroup
		stopped  atomic.Bool
		mu       sync.Mutex
		failures []error
	)
	for range 4 {
		callers.Go(func() {
			for last := false; !last; {
				last = stopped.Load()
				err := e.api().validate(context.Background(), map[string]any{"delay": "2ms"})
				if reply := e.act("read", os.DevNull); err == nil && reply != "200 " {
					err = fmt.Errorf("route: %s", reply)
				}
				if err != nil {
					mu.Lock()
					failures = append(failures, err)
					mu.Unlock()
					time.Sleep(time.Millisecond) // a refusal is so quick that it would take a whole core
				}
			}
		})
	}
	finish = func() []error {
		stopped.Store(true)
		callers.Wait()
		return failures
	}
	e.Cleanup(func() { finish() })
	return finish
}

// awaitGone waits until a process has ended. A zombie has.
func (e *env) awaitGone(pid int) {
	e.Helper()
	e.eventually(func() error {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ") {
			return fmt.Errorf("process %d is still there", pid)
		}
		return nil
	})
}

// signal signals the probe's process, and returns its id.
func (e *env) signal(sig syscall.Signal) int {
	e.Helper()
	pid := e.await(stateRunning, "").PID
	e.must(syscall.Kill(pid, sig))
	return pid
}

func (e *env) scratchFolders() []os.DirEntry {
	entries, _ := os.ReadDir(e.host.scratchParent())
	return entries
}

// awaitNoProcess waits until every process has been cleaned up after.
func (e *env) awaitNoProcess() {
	e.Helper()
	e.eventually(func() error { return match(fmt.Sprint(e.scratchFolders()), `^\[\]$`) })
}
