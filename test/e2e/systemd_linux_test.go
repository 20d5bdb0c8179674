package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// activate returns the server as systemd would start it, with these sockets.
func activate(t *testing.T, config string, sockets ...*os.File) *exec.Cmd {
	t.Helper()
	cmd := exec.Command("/bin/sh", "-c", `LISTEN_PID=$$ WATCHDOG_PID=$$ exec "$@"`, "sh", harness.Outrigger.Path(t), "serve", "--config", config)
	cmd.Env, cmd.ExtraFiles = []string{fmt.Sprint("LISTEN_FDS=", len(sockets)), "GORACE=atexit_sleep_ms=0"}, sockets
	return cmd
}

func listeningSocket(t *testing.T) (*os.File, string) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	harness.Must(t, err)
	defer listener.Close()
	socket, err := listener.File()
	harness.Must(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	return socket, listener.Addr().String()
}

func TestSystemd_IsToldOfEachStepAndPluginsOfNothing(t *testing.T) {
	t.Parallel()
	config := harness.File(t, "config.yaml", "data-dir: data\nplugin-dir: plugins\nshutdown-timeout: 20s")
	dir := filepath.Dir(config)
	harness.Must(t, os.Mkdir(filepath.Join(dir, "plugins"), 0o700))
	harness.Must(t, os.WriteFile(filepath.Join(dir, "plugins", "curious"), []byte("#!/bin/sh\n[ -e seen ] || { env; ls -l /proc/self/fd; } >seen\n"), 0o700))
	// An abstract name, since a path may be too long.
	notify, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: fmt.Sprint("@outrigger-test-", os.Getpid(), time.Now().UnixNano())})
	harness.Must(t, err)
	defer notify.Close()
	await := func(want string) {
		t.Helper()
		harness.Must(t, notify.SetReadDeadline(time.Now().Add(wire.Patience)))
		for message, n := make([]byte, 1024), 0; string(message[:n]) != want; {
			if n, err = notify.Read(message); err != nil {
				t.Fatalf("systemd was not told %q: %v", want, err)
			}
		}
	}

	socket, address := listeningSocket(t)
	cmd := activate(t, config, socket)
	cmd.Env = append(cmd.Env, "NOTIFY_SOCKET="+notify.LocalAddr().String(), "WATCHDOG_USEC=3000000")
	process := harness.Background(t, cmd)
	await("READY=1\nSTATUS=Serving at https://" + address)
	admin, err := harness.LoadConfig(filepath.Join(dir, "data", "admin.kubeconfig"))
	harness.Must(t, err)
	wire.New(t, admin).Fetch("/api/v1/namespaces/default").Is(200)
	await("WATCHDOG=1\nSTATUS=Serving at https://" + address)

	// The first attempt can find the script still open, in a child that another test is starting.
	var seen []byte
	wire.Eventually(t, func() error {
		seen, err = os.ReadFile(filepath.Join(dir, "data", "plugins", "curious", "seen"))
		return errors.Join(err, wire.Holds(strings.Contains(string(seen), "socket:["), "want a plugin to have its own socket; it has:\n%s", seen))
	})
	var stat syscall.Stat_t
	harness.Must(t, syscall.Fstat(int(socket.Fd()), &stat))
	leak := regexp.MustCompile(fmt.Sprintf(`(?m)^(NOTIFY|WATCHDOG|LISTEN)_|socket:\[%d\]`, stat.Ino))
	if leak.Match(seen) {
		t.Errorf("want a plugin to have only its own socket, and nothing of systemd's; it has:\n%s", seen)
	}

	process.Signal(syscall.SIGTERM)
	await("STOPPING=1\nSTATUS=Stopping")
	harness.Must(t, process.Wait())
}

func TestSystemd_IsRefusedSocketsThatCannotBeServed(t *testing.T) {
	t.Parallel()
	socket, address := listeningSocket(t)
	config := harness.File(t, "config.yaml", "data-dir: data\nsecure-port: 1")
	file, err := os.Open(config)
	harness.Must(t, err)
	defer file.Close()
	harness.Run(t, activate(t, config, socket)).Refuses("secure-port is 1, but systemd's socket listens on " + address)
	harness.Run(t, activate(t, config, socket, socket)).Refuses("2 sockets; keep one ListenStream")
	harness.Run(t, activate(t, config, file)).Refuses("not a listening socket")
}
