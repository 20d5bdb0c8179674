package etcdtest

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"
)

// FreeAddresses returns loopback addresses that refuse connections until a server
// listens there. On Linux they stay reserved for as long as this process lives: nobody
// who asks for any free port gets one, even while that server is down.
func FreeAddresses(n int) (addresses []string, err error) {
	for range n {
		socket, port, err := reserve()
		if err != nil {
			return nil, fmt.Errorf("reserve a port: %w", err)
		}
		if runtime.GOOS != "linux" { // where the socket would keep the server out too
			defer syscall.Close(socket)
		}
		addresses = append(addresses, fmt.Sprint("127.0.0.1:", port))
	}
	return addresses, nil
}

// reserve binds a socket that never listens, and that lets another bind its port by number.
func reserve() (socket, port int, err error) {
	syscall.ForkLock.RLock()
	if socket, err = syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0); err == nil {
		syscall.CloseOnExec(socket)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return 0, 0, err
	}
	bindErr := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	shareErr := syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	bound, err := syscall.Getsockname(socket)
	if err := errors.Join(bindErr, shareErr, err); err != nil {
		return 0, 0, errors.Join(err, syscall.Close(socket))
	}
	return socket, bound.(*syscall.SockaddrInet4).Port, nil //nolint:forcetypeassert // that is its family
}
