package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/apierr"
)

func TestSupervisor_RestartsAKilledPluginUnderLoad(t *testing.T) {
	t.Parallel()
	e := newEnv(t).configure("settings: {task: true}").deploy("1").start()
	finish := e.load()
	for round := 1; round <= 3; round++ {
		e.awaitNote(fmt.Sprintf("(task 1.*){%d}", round))
		e.signal(syscall.SIGKILL)
		e.eventually(func() error { return match(strconv.Itoa(e.status().Restarts), strconv.Itoa(round)) })
	}
	e.await(stateRunning, "signal: killed")
	for _, err := range finish() {
		e.must(match(err.Error(), `plugin \\?"probe\\?" is unavailable`))
	}
	e.must(e.serves("1"))
	e.awaitLog("after=20ms.*after=40ms.*after=80ms")
	if n := len(e.scratchFolders()); n != 1 {
		t.Errorf("%d scratch folders, want only the running process'", n)
	}
}

func TestSupervisor_RefusesAtOnceWhileThePluginIsDown(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	e.timing.minPause, e.timing.maxPause, e.timing.start = time.Hour, time.Hour, time.Hour
	e.configure("settings: {check: true}").deploy("1").start()
	e.must(os.WriteFile(e.workFile("unready"), nil, 0o600))
	ready := e.api().ReadinessChecks[0].Ready
	e.eventually(func() error { return match(fmt.Sprint(ready(t.Context())), "it is not ready") })

	child, err := strconv.Atoi(strings.TrimPrefix(e.act("spawn", ""), "200 "))
	e.must(err)
	e.expect("litter", "", "^200")
	e.expect("exit", "out of \x1b[31mcheese", "^503 .*stopped before it had answered")
	status := e.await(stateRestarting, `exit status 7\): out of  \[31mcheese`)
	if status.PID != 0 || fmt.Sprint(status.StderrTail) != "[out of  [31mcheese]" || len(e.scratchFolders()) > 0 {
		t.Errorf("status %+v, scratch %v; want no pid, its last words, and no scratch", status, e.scratchFolders())
	}
	e.awaitGone(child)
	e.unavailable(e.api().validate(t.Context(), nil), "is being restarted")
	e.must(ready(t.Context()))

	if status := e.steer(pluginSpec{RestartToken: "now"}); status.Restarts != 1 {
		t.Errorf("after a restart on request: %+v, want one restart", status)
	}
	e.must(e.serves("1"))
}

func TestSupervisor_KillsAFrozenPlugin(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	e.timing.pulse = 400 * time.Millisecond
	e.configure("callTimeout: 1h\nsettings: {check: true}").deploy("1").start()
	stuck := make(chan error)
	go func() { stuck <- e.api().validate(t.Context(), map[string]any{"delay": "1h"}) }()
	e.awaitNote("validating")
	pid := e.signal(syscall.SIGSTOP)
	e.must(e.api().ReadinessChecks[0].Ready(t.Context()))
	e.unavailable(<-stuck, "stopped before it had answered")
	e.awaitGone(pid)
	e.await(stateRunning, "stopped answering")
	e.must(e.serves("1"))
}

func TestSupervisor_BoundsEveryCall(t *testing.T) {
	t.Parallel()
	e := newEnv(t).configure("callTimeout: 200ms").deploy("1").start()
	pid, slow := e.status().PID, map[string]any{"delay": "1s"}
	e.unavailable(e.api().validate(t.Context(), slow), "did not answer within 200ms")
	e.expect("hang", "", "^503 .*did not answer within 200ms")

	hurried, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := e.api().validate(hurried, slow); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a call whose own deadline passed = %v, want that said, and not the plugin blamed", err)
	}
	if now := e.status().PID; now != pid {
		t.Errorf("pid = %d, want still %d: a slow call is no reason to restart", now, pid)
	}
}

func TestSupervisor_LetsQueuedWorkWaitForARestart(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	e.timing.minPause = 500 * time.Millisecond
	e.deploy("1").start().signal(syscall.SIGKILL)
	e.awaitLog("plugin is down")
	w := newWidget("w", nil)
	e.must(e.api().Resources[0].Hooks.Reconcile(t.Context(), w))
	e.must(match(fmt.Sprint(w.Object["status"]), "by:1"))
}

func TestSupervisor_StopsEvenAFrozenPluginAtShutdown(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	e.cfg.ShutdownGrace, e.timing.stop, e.timing.pulse = 50*time.Millisecond, time.Hour, time.Hour
	pid := e.deploy("1").start().signal(syscall.SIGSTOP)
	before := e.api()
	e.stop()
	if err := syscall.Kill(pid, 0); err == nil || len(e.scratchFolders()) > 0 {
		t.Errorf("after Run: signal 0 = %v, scratch %v; want neither a process nor a folder", err, e.scratchFolders())
	}
	e.unavailable(before.validate(t.Context(), nil), "shutting down")
}

func TestSupervisor_SleepsAndWakesWithNoFailedCall(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	e.cfg.IdleTimeout = time.Nanosecond
	e.deploy("1").start()
	for range 5 {
		e.await(stateSleeping, "^$")
		e.must(errors.Join(e.load()()...))
	}
	if status := e.await(stateSleeping, "^$"); status.PID != 0 || status.Restarts != 0 {
		t.Errorf("asleep: %+v, want no pid and no restarts", status)
	}
	e.awaitNote("(cleanup 1.*){6}")
}

func TestSupervisor_StaysAwakeForStreamsTasksAndChecks(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	e.cfg.IdleTimeout = 300 * time.Millisecond
	for _, name := range []string{"task", "check"} {
		e.put(name+".yaml", fmt.Appendf(nil, "settings: {name: %s, %[1]s: true}", name), 0o600)
		e.put(name, script("1"), 0o755)
	}
	e.deploy("1").start()
	ctx, cancel := context.WithCancel(t.Context())
	opened, ended := make(chan struct{}), make(chan error)
	go func() {
		ended <- e.api().Resources[1].Virtual.Watch(ctx, installers.Request{Version: "v1"}, func(installers.WatchEvent) error { close(opened); return nil })
	}()
	<-opened

	// One that came later and has nothing to do shows that the time has passed.
	e.put("idle.yaml", []byte("settings: {name: idle}"), 0o600)
	e.put("idle", script("1"), 0o755)
	e.eventually(func() error {
		objs, _ := e.host.roster.list()
		var states []string
		for _, obj := range objs {
			states = append(states, obj.Name+" "+string(obj.Status.State))
		}
		return match(strings.Join(states, ", "), "^check Running, idle Sleeping, probe Running, task Running$")
	})
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("the watch ended with %v, want it open until cancelled", err)
	}
	e.await(stateSleeping, "^$")
}

func TestHost_RemembersADescriptionAndWritesNothing(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	e.cfg.IdleTimeout = 20 * time.Millisecond
	e.configure("settings: {name: probe, note: <&>}").deploy("1").start().await(stateSleeping, "")
	e.stop()
	before := e.snapshot()
	if status := e.start().status(); status.State != stateSleeping || len(e.api().Resources) != 2 {
		t.Fatalf("after a restart: %+v, want its kinds served while it sleeps", status)
	}
	e.put("marker.tmp", nil, 0o755)
	e.awaitLog("marker.tmp")
	if diff := cmp.Diff(before, e.snapshot()); diff != "" {
		t.Errorf("the start wrote to the data folder:\n%s", diff)
	}
	e.must(e.serves("1"))

	e.stop()
	e.configure("settings: {namespaced: true}").start()
	if !e.api().Resources[0].Namespaced {
		t.Error("new settings were served with the old description")
	}
}

func TestHost_NoticesThatADescriptionHasChanged(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	e.cfg.IdleTimeout = 20 * time.Millisecond
	e.deploy("1").start().await(stateSleeping, "")
	e.must(os.WriteFile(e.workFile("extra"), nil, 0o600))
	e.must(e.serves("1"))
	e.eventually(func() error { return match(e.api().Routes[len(e.api().Routes)-1].Path, "/extra") })
}

// snapshot returns when each file and folder of the host's was last written.
func (e *env) snapshot() map[string]time.Time {
	e.Helper()
	times := map[string]time.Time{}
	e.must(filepath.WalkDir(e.cfg.StateDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			times[path] = info.ModTime()
		}
		return err
	}))
	return times
}

func TestHost_TellsAPluginThatIsAwayFromOneThatIsSlow(t *testing.T) {
	t.Parallel()
	e := newEnv(t).configure("callTimeout: 200ms").deploy("1").start()
	if err := e.api().validate(t.Context(), map[string]any{"delay": "1s"}); err == nil || errors.Is(err, apierr.ErrPluginUnavailable) {
		t.Errorf("a slow call = %v, want a failure of its own", err)
	}
	e.steer(pluginSpec{Disabled: true})
	if err := e.api().Resources[0].Hooks.Reconcile(t.Context(), newWidget("waiting", nil)); !errors.Is(err, apierr.ErrPluginUnavailable) {
		t.Errorf("a reconcile while disabled = %v, want it marked as unavailable", err)
	}
}

func TestHost_NamesThePluginInA500(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"failing", "panicking"} {
		e := newEnv(t).deploy(version).start()
		_, getErr := e.api().version(t.Context())
		_, listErr := e.api().Resources[1].Virtual.List(t.Context(), installers.Request{Version: "v1"})
		for _, err := range []error{getErr, listErr} {
			status := request.StatusOf(err)
			e.must(match(fmt.Sprint(status.Code, " ", status.Message), `^500 .*plugin "probe": .*the bus is stuck$`))
		}
	}
}
