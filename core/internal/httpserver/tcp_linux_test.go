package httpserver

import (
	"net"
	"testing"

	"golang.org/x/sys/unix"
)

func TestProbing_HasTheKernelGiveUpAfterAMinute(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	defer client.Close()
	conn, err := probing{listener}.Accept()
	must(t, err)
	defer conn.Close()
	socket, _ := conn.(*net.TCPConn)
	file, err := socket.File()
	must(t, err)
	defer file.Close()

	option := func(level, name int) int {
		value, err := unix.GetsockoptInt(int(file.Fd()), level, name)
		must(t, err)
		return value
	}
	tcp := func(name int) int { return option(unix.IPPROTO_TCP, name) }
	silent := tcp(unix.TCP_KEEPIDLE) + tcp(unix.TCP_KEEPINTVL)*tcp(unix.TCP_KEEPCNT)
	if on, waiting := option(unix.SOL_SOCKET, unix.SO_KEEPALIVE), tcp(unix.TCP_USER_TIMEOUT); on == 0 || silent != 60 || waiting != 60_000 {
		t.Errorf("keep-alive %d gives up after %d s, and unacknowledged data after %d ms; want a minute each", on, silent, waiting)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
