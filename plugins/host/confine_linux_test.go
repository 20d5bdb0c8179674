package host

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// Each test here says what must happen where its restriction can be enforced,
// and where it cannot.

func hasLandlock() bool {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return errno == 0 && abi >= 3
}

func TestPolicy_KeepsAPluginToItsPaths(t *testing.T) {
	t.Parallel()
	e, readable, writable := newEnv(t), t.TempDir(), t.TempDir()
	key := filepath.Join(e.cfg.StateDir, "..", "key")
	e.must(os.MkdirAll(e.cfg.StateDir, 0o700))
	e.must(os.WriteFile(key, []byte("secret"), 0o600))
	e.must(os.WriteFile(readable+"/f", []byte("public"), 0o600))
	e.put("probe", e.binary("1"), 0o755)
	e.start().expect("read", key, "^200 secret")

	e.configure("paths: {read: [%s], write: [%s]}", readable, writable)
	if !hasLandlock() {
		e.await(stateFailed, "lacks Landlock")
		return
	}
	e.eventually(func() error { return match(fmt.Sprint(e.status().Confined), "true") })
	for _, allowed := range []string{writable + "/f", "in-working-directory", "$TMPDIR/f"} {
		e.expect("write", allowed, "^200")
	}
	for _, denied := range []string{readable + "/f", e.file("another"), key} {
		e.expect("write", denied, "permission denied")
	}
	e.expect("read", readable+"/f", "^200 public")
	e.expect("read", key, "permission denied")
	e.expect("as-self", "/", "system:plugin:probe")
	e.must(os.WriteFile(readable+"/f", nil, 0o600)) // the server itself is not confined

	if status := e.configure("").await(stateRunning, "it is empty"); !status.Confined || strings.Contains(e.log.String(), "no longer confined") {
		t.Errorf("status = %+v, want it confined still, and no warning", status)
	}
	e.configure("paths: {read: [/]}").awaitLog("WARN.*no longer confined")
	e.eventually(func() error { return match(fmt.Sprint(e.status().Confined), "false") })
}

func TestPolicy_RunsAPluginAsItsUser(t *testing.T) {
	t.Parallel()
	e := newEnv(t)
	e.put("probe", e.binary("1"), 0o755)
	e.start().configure("user: 54321:54321\nmemoryLimit: 256Mi")
	if os.Geteuid() != 0 {
		e.await(stateFailed, "must run as root")
		return
	}
	e.eventually(func() error { return match(fmt.Sprint(e.status().Confined), "true") })
	if seen, _ := e.look("/probe/", nil); seen.UID != 54321 {
		t.Errorf("uid = %d, want 54321", seen.UID)
	}
	e.awaitNote("start 1.*start 1") // it can still write what it wrote as root
	e.expect("write", "$TMPDIR/f", "^200")
	e.expect("as-self", "/", "system:plugin:probe")
	e.expect("read", "../.installed/probe/record.json", "permission denied")
	e.expect("read", "/proc/self/limits", "Max data size +268435456 +268435456")

	e.stop()
	e.must(os.Remove(e.file("probe.yaml")))
	e.start().awaitLog("WARN.*no longer confined")
}

func TestPolicy_LimitsMemory(t *testing.T) {
	t.Parallel()
	e := newEnv(t).configure("memoryLimit: 256Mi").deploy("1").start()
	e.expect("allocate", "16", "^200")
	e.must(match(e.status().Memory, `^[1-9]\d+Mi$`))
	e.expect("allocate", "300", "^(200|503)") // the kernel may let it through, and leave it to us
	e.await(stateRunning, "memoryLimit of 256Mi")
	e.must(e.serves("1"))
}

func TestHost_WaitsUntilAFileHasBeenCopied(t *testing.T) {
	t.Parallel()
	e := newEnv(t).deploy("1").start()
	whole := e.binary("2")
	file, err := os.OpenFile(e.file("probe"), os.O_WRONLY|os.O_TRUNC, 0)
	e.must(err)
	_, err = file.Write(whole[:len(whole)/2])
	e.must(err)
	e.await(stateRunning, "still being written")
	e.must(file.Close())
	e.await(stateRunning, "ends early")
	e.must(e.serves("1"))

	e.must(os.WriteFile(e.file("probe"), whole, 0))
	e.awaitVersion("2")
	if notes := e.notes(); strings.Count(notes, "start") != 2 {
		t.Errorf("notes = %q, want two starts", notes)
	}
}
