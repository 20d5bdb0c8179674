// Package systemd is the server's end of systemd's protocols: notification, the
// watchdog and socket activation. Without systemd, all of it does nothing.
package systemd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/activation"
	"github.com/coreos/go-systemd/v22/daemon"
)

const (
	// meals is how often the watchdog is fed within its time, so that one check may fail.
	meals = 3
	// startPulse is how often a server that is live but not ready asks for more time.
	startPulse = 10 * time.Second
)

// Manager is whoever has started this process.
type Manager struct {
	// send is nil if nobody listens.
	send     func(message string) error
	watchdog time.Duration
	socket   *os.File
}

// Adopt takes over what systemd has handed to this process, and leaves nothing of it in
// the environment or open across an exec. It must come before any child is started.
func Adopt() (*Manager, error) {
	m := &Manager{}
	if address := os.Getenv("NOTIFY_SOCKET"); address != "" {
		m.send = func(message string) error { return send(address, message) }
	}
	sockets := activation.Files(true)
	var err error
	if m.watchdog, err = daemon.SdWatchdogEnabled(true); err != nil {
		return nil, fmt.Errorf("read the watchdog's time from systemd: %w", err)
	}
	switch {
	case len(sockets) > 1:
		return nil, fmt.Errorf("systemd has passed %d sockets; keep one ListenStream, which as a port alone takes both IPv4 and IPv6", len(sockets))
	case len(sockets) == 1:
		m.socket = sockets[0]
	}
	return m, os.Unsetenv("NOTIFY_SOCKET")
}

// send is daemon.SdNotify, which cannot do without the environment and has no deadline.
func send(address, message string) error {
	conn, err := net.DialUnix("unixgram", nil, &net.UnixAddr{Net: "unixgram", Name: address})
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetWriteDeadline(time.Now().Add(time.Second)); err != nil {
		return err
	}
	_, err = conn.Write([]byte(message))
	return err
}

// Listener returns a new listener on the socket that systemd has passed, or nil if it has
// passed none. Between two listeners, connections wait.
func (m *Manager) Listener() (net.Listener, error) {
	if m.socket == nil {
		return nil, nil
	}
	raw, err := m.socket.SyscallConn()
	if err != nil {
		return nil, err
	}
	var listening int
	_ = raw.Control(func(fd uintptr) { // if either fails, it is no listener
		listening, _ = syscall.GetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_ACCEPTCONN) //nolint:gosec // a descriptor fits
	})
	if listening == 0 {
		return nil, errors.New("what systemd has passed is not a listening socket; use ListenStream, with Accept=no")
	}
	return net.FileListener(m.socket)
}

// Service is a running server.
type Service struct {
	Ready <-chan struct{}
	// Status describes it once it is ready.
	Status string
	// Live fails, or does not return in time, if only a restart can help.
	Live func(context.Context) error
	Log  *slog.Logger
}

// Attend keeps systemd informed of s until ctx ends.
func (m *Manager) Attend(ctx context.Context, s Service) {
	if m.send == nil || !m.awaitReady(ctx, s) {
		return
	}
	if err := m.tell(s.Status, daemon.SdNotifyReady); err != nil {
		s.Log.Warn("cannot tell systemd that the server is ready", "error", err)
	}
	if m.watchdog > 0 {
		m.feed(ctx, s)
	}
}

// awaitReady has the start's time limit put off while the server is live. One that cannot
// finish its start, as on a full disk, still serves reads and deletions.
func (m *Manager) awaitReady(ctx context.Context, s Service) bool {
	for {
		select {
		case <-s.Ready:
			return true
		case <-ctx.Done():
			return false
		case <-time.After(startPulse):
		}
		if check(ctx, s, startPulse) == nil {
			_ = m.tell("Not ready yet; outrigger status says why", fmt.Sprint("EXTEND_TIMEOUT_USEC=", (meals*startPulse).Microseconds()))
		}
	}
}

func (m *Manager) feed(ctx context.Context, s Service) {
	interval := max(m.watchdog/meals, time.Millisecond)
	tick := time.NewTicker(interval)
	defer tick.Stop()
	for failing := false; ; {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return
		}
		switch err := check(ctx, s, interval); {
		case ctx.Err() != nil:
			return
		case err == nil:
			failing = false
			_ = m.tell(s.Status, daemon.SdNotifyWatchdog) // systemd sees to a failure
		case !failing:
			failing = true
			s.Log.Error("the server is not live, so systemd's watchdog goes unfed", "error", err)
			_ = m.tell("Not live: " + err.Error())
		}
	}
}

func check(ctx context.Context, s Service, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return s.Live(ctx)
}

// Say sets the text that systemctl status shows.
func (m *Manager) Say(status string) { _ = m.tell(status) } // it is only a courtesy

// Stopping says that the shutdown has begun.
func (m *Manager) Stopping() { _ = m.tell("Stopping", daemon.SdNotifyStopping) } // the exit says it too

// tell keeps the status to one line, since a second would be a command.
func (m *Manager) tell(status string, commands ...string) error {
	if m.send == nil {
		return nil
	}
	status = fmt.Sprintf("STATUS=%.300s", strings.Join(strings.Fields(status), " "))
	return m.send(strings.Join(append(commands, status), "\n"))
}
