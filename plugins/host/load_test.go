package host

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/installers"
)

func TestHost_ServesAFileThatIsDroppedIn(t *testing.T) {
	t.Parallel()
	e := newEnv(t).start()
	e.put("probe.tmp", script("0"), 0o755)
	e.put("probe", e.binary("1"), 0o755)
	status := e.await(stateRunning, "^$")
	e.must(e.serves("1"))
	if want := fmt.Sprintf("%x", sha256.Sum256(e.binary("1"))); status.SHA256 != want || e.api().digest != want || status.PID == 0 || status.Version == "" || status.Confined {
		t.Errorf("status = %+v, want a version, a pid, the checksum %s, and unconfined", status, want)
	}
	e.awaitLog("is not run.*file=probe.tmp")
	e.must(match(e.notes(), "^start 1\n$"))
}

func TestHost_UpgradesUnderLoadWithNoFailedCall(t *testing.T) {
	t.Parallel()
	e := newEnv(t).configure("settings: {task: true}").deploy("1").start()
	finish := e.load()
	for v := 2; v <= 6; v++ {
		old := e.status().PID
		e.deploy(strconv.Itoa(v)).awaitVersion(strconv.Itoa(v))
		e.awaitGone(old)
		e.awaitNote(fmt.Sprintf("cleanup %d", v-1))
		e.awaitNote(fmt.Sprintf("task %d", v))
	}
	if failures := finish(); len(failures) > 0 {
		t.Errorf("%d calls failed, first with %v", len(failures), failures[0])
	}
	e.eventually(func() error {
		copies, _ := filepath.Glob(filepath.Join(e.host.records(), "probe", "*", "probe"))
		return match(fmt.Sprint(len(copies), len(e.scratchFolders()), e.status().Restarts), "^1 1 0$")
	})
}

func TestHost_LetsARequestSpanAnUpgrade(t *testing.T) {
	t.Parallel()
	e := newEnv(t).deploy("1").start()
	before, slow := e.api(), make(chan error)
	go func() { slow <- before.validate(t.Context(), map[string]any{"delay": "1s"}) }()
	e.awaitNote("validating")
	e.deploy("lenient").awaitVersion("lenient")
	e.must(<-slow)
	e.awaitNote("cleanup 1")

	if got, err := before.version(t.Context()); got != "lenient" {
		t.Errorf("a function from before the upgrade reached %q, %v; want the new process", got, err)
	}
	if err := before.validate(t.Context(), map[string]any{"refuse": true}); err != nil {
		t.Errorf("a hook that the upgrade dropped = %v, want no objection", err)
	}
}

func TestHost_KeepsTheOldVersionWhenTheNewIsBad(t *testing.T) {
	t.Parallel()
	e := newEnv(t).deploy("1")
	e.owners["taken.example.com"] = "another"
	e.start()
	pid, finish := e.status().PID, e.load()
	for _, bad := range []struct {
		content []byte
		mode    os.FileMode
		yaml    string
		want    string
	}{
		{script("refusing"), 0o755, "", "start: there is no such device"},
		{script("crashing"), 0o755, "", `exit status 3\): the firmware is too old`},
		{[]byte("#!/bin/sh\nexit 0\n"), 0o755, "", "exit status 0"},
		{[]byte("#!/no/such/shell\n"), 0o755, "", "interpreter"},
		{[]byte("#!/bin/sh\r\nexit 0\r\n"), 0o755, "", "CRLF"},
		{[]byte("\uFEFF#!/bin/sh\n"), 0o755, "", "byte order mark"},
		{[]byte("not a program"), 0o755, "", "built for this machine"},
		{[]byte("#!/bin/sh\necho '1|9|unix|x|grpc'; exec sleep 60\n"), 0o755, "", "speaks version 1"},
		{[]byte("#!/bin/sh\necho '1|1|tcp|127.0.0.1:1|grpc'; exec sleep 60\n"), 0o755, "", "must serve grpc on a unix socket"},
		{nil, 0o755, "", "ends early, after 0 bytes"},
		{script("2"), 0o644, "", `chmod \+x`},
		{script("2"), 0o757, "", "chmod go-w"},
		{script("1"), 0o755, "settings: {name: taken}", "install: the group taken.example.com belongs to another"},
		{script("1"), 0o755, "settings: {task: 7}", "probe.yaml: .*settings.task: expected true or false"},
		{script("1"), 0o755, "\ncallTimeout: 30", `probe.yaml: line 2: "30" is not a positive duration`},
		{script("1"), 0o755, "sha256: " + strings.Repeat("a", 64), "pins a{64}"},
	} {
		if bad.yaml != "" {
			e.configure("%s", bad.yaml)
		}
		e.put("probe", bad.content, bad.mode)
		if status := e.await(stateRunning, "("+bad.want+").*earlier version is still served"); status.PID != pid {
			t.Fatalf("after %q the pid is %d, want still %d", bad.want, status.PID, pid)
		}
	}
	e.configure("{}").await(stateRunning, "^$")
	e.must(e.serves("1"))
	if failures := finish(); len(failures) > 0 {
		t.Errorf("%d calls failed, first with %v", len(failures), failures[0])
	}
}

func TestHost_WakesTheOldVersionWhileTheNewHangs(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	e.cfg.IdleTimeout, e.timing.start = 20*time.Millisecond, time.Hour
	e.deploy("1").start().await(stateSleeping, "")
	e.deploy("hanging").awaitNote("hanging")
	e.must(e.serves("1"))
}

func TestHost_ComesBackToTheOldVersionAfterARestart(t *testing.T) {
	t.Parallel()
	e := newEnv(t).deploy("1").start()
	e.stop()
	e.deploy("crashing").start().await(stateRunning, "firmware.*still served")
	e.must(e.serves("1"))
}

func TestHost_SettlesDespiteBadPlugins(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	e.timing.start = 300 * time.Millisecond
	e.put("silent", []byte("#!/bin/sh\nexec sleep 60\n"), 0o755)
	e.deploy("hanging").start()
	e.await(stateFailed, "not ready after 300ms")
	silent, err := e.get("silent")
	e.must(err)
	e.must(match(silent.Status.LastError, "printed no handshake"))
	if e.stop(); len(e.scratchFolders()) > 0 {
		t.Errorf("scratch folders are left: %v", e.scratchFolders())
	}
}

func TestHost_TriesAFailedPluginAgain(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	e.put("probe", fmt.Appendf(nil, "#!/bin/sh\n[ -e device ] || exit 1\nexec %s 1\n", probePath), 0o755)
	e.start().await(stateFailed, "exit status 1")
	e.must(os.WriteFile(e.workFile("device"), nil, 0o600))
	e.await(stateRunning, "^$")
}

func TestHost_RunsOnlyThePinnedExecutable(t *testing.T) {
	t.Parallel()
	pin := func(version string) [32]byte { return sha256.Sum256(script(version)) }
	e := newEnv(t).configure("sha256: %X", pin("1")).deploy("altered").start()
	e.await(stateFailed, "replace the file or the pin")
	e.deploy("1").await(stateRunning, "^$")

	e.configure("sha256: %x", pin("2")).await(stateRunning, "pins")
	e.must(e.serves("1"))
	e.stop()
	e.start().await(stateFailed, "pins")
	e.deploy("2").awaitVersion("2")
	e.must(match(e.notes(), "^start 1\ncleanup 1\nstart 2\n$"))
}

func TestHost_MendsADamagedCopy(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	e.cfg.IdleTimeout = 20 * time.Millisecond
	status := e.deploy("1").start().await(stateSleeping, "")
	e.must(os.Remove(e.host.plugin("probe").copies.Path(status.SHA256)))
	e.awaitVersion("1")

	e.stop()
	e.must(os.WriteFile(e.host.plugin("probe").recordPath(), []byte(`{"good":`), 0o600))
	e.start().must(e.serves("1"))
	e.awaitLog("is damaged")
}

func TestHost_KeepsTheGroupsOfARemovedPluginUntilReleased(t *testing.T) {
	t.Parallel()
	e := newEnv(t).deploy("1").start()
	release := func() error { return e.host.delete(t.Context(), installers.Request{Name: "probe"}) }
	if err := release(); !apierrors.IsConflict(err) {
		t.Fatalf("release while present = %v, want a conflict", err)
	}
	pid, before := e.status().PID, e.api()
	e.must(os.Remove(e.file("probe")))
	e.await(stateAbsent, "^$")
	e.awaitGone(pid)
	e.unavailable(before.validate(t.Context(), nil), "removed")

	e.stop()
	if status := e.start().await(stateAbsent, "^$"); fmt.Sprint(status.Groups) != "[probe.example.com]" || e.api() != nil {
		t.Errorf("after a restart: %+v, installed: %v; want its group, and nothing installed", status, e.api() != nil)
	}
	e.must(release())
	if _, err := e.get("probe"); !apierrors.IsNotFound(err) || len(e.groupOwners()) > 0 {
		t.Errorf("after the release: %v, owners %v; want no trace", err, e.groupOwners())
	}
	e.must(match(e.notes(), "^start 1\ncleanup 1\n$"))
	e.deploy("2").awaitVersion("2")
}

func TestHost_TakesAQuickRemoveAndAddForAnUpgrade(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	e.timing.linger = time.Hour
	e.deploy("1").start()
	e.must(os.Remove(e.file("probe")))
	e.put("marker.tmp", nil, 0o755)
	e.awaitLog("marker.tmp") // so the gap has been seen
	e.must(e.serves("1"))
	e.deploy("2").awaitVersion("2")
}

func TestHost_LeavesPluginsAloneWhileOthersCanWriteTheFolder(t *testing.T) {
	t.Parallel()
	e := newEnv(t).deploy("1").start()
	e.must(os.Chmod(e.cfg.Dir, 0o777))
	e.awaitLog("others can write")
	e.deploy("2").must(e.serves("1"))
	e.must(os.Chmod(e.cfg.Dir, 0o755))
	e.awaitVersion("2")
}

func TestHost_LogsOnceWhatHasNoEffect(t *testing.T) {
	t.Parallel()
	e := newEnv(t).deploy("1").configure(`settings: {admit: [secrets]}
grants:
  unprotectedRoutes: [/probe-login, /login]
  authenticators: [{prefix: probe_}, {prefix: acme_}]
  admission: [secrets, "*", secret]`)
	e.put("prove.yaml", []byte("{}"), 0o600)
	e.must(os.Symlink("nowhere", e.file("lost")))
	e.start().put("marker.tmp", nil, 0o755)
	e.awaitLog("marker.tmp") // so the folder has been read again
	for text, want := range map[string]int{
		"matches nothing": 3, `"unprotectedRoutes: /login"`: 1, `"authenticators: acme_"`: 1, `"admission: secret"`: 1,
		"file=prove.yaml": 1, "file=lost": 1, "file=probe": 0,
	} {
		if got := strings.Count(e.log.String(), text); got != want {
			t.Errorf("%s is logged %d times, want %d", text, got, want)
		}
	}
}

func TestNew_RefusesABadFolder(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(*env){
		"no such file.*mkdir":   func(e *env) { e.cfg.Dir += "-typo" },
		"not a directory; name": func(e *env) { e.cfg.Dir = e.deploy("1").file("probe") },
		"others can write":      func(e *env) { e.must(os.Chmod(e.cfg.Dir, 0o703)) },
		"keep their own files":  func(e *env) { e.cfg.StateDir = e.cfg.Dir },
		"all of Server":         func(e *env) { e.cfg.Server.Owners = nil },
	} {
		e := newEnv(t)
		spoil(e)
		_, err := New(e.cfg)
		e.must(match(fmt.Sprint(err), want))
	}
}
