package httpserver

import (
	"errors"
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// limitUnacknowledged bounds how long data may wait for the other end. While any does,
// the kernel sends no keep-alive, and by default tries for a quarter of an hour.
func limitUnacknowledged(conn *net.TCPConn, limit time.Duration) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var setErr error
	err = raw.Control(func(fd uintptr) {
		setErr = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(limit.Milliseconds()))
	})
	return errors.Join(err, setErr)
}
