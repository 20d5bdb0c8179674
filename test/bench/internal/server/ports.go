package server

import (
	"fmt"
	"strconv"
	"syscall"
)

const loopback = "127.0.0.1"

// ports are where a server, its store and that store's peers are reached.
type ports struct {
	api, store, peer string
	holders          []int
}

// reservePorts keeps each port bound by a socket that does not listen. Linux then gives it to
// nobody who asks for a free one, even across a restart, yet lets the server listen there.
func reservePorts() (p ports, err error) {
	for _, port := range []*string{&p.api, &p.store, &p.peer} {
		if *port, err = p.reserve(); err != nil {
			p.release()
			return ports{}, fmt.Errorf("reserve a port: %w", err)
		}
	}
	return p, nil
}

func (p *ports) reserve() (string, error) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return "", err
	}
	syscall.CloseOnExec(fd)
	p.holders = append(p.holders, fd)
	if err := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return "", err
	}
	if err := syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return "", err
	}
	bound, err := syscall.Getsockname(fd)
	if address, ok := bound.(*syscall.SockaddrInet4); ok {
		return strconv.Itoa(address.Port), nil
	}
	return "", err
}

func (p *ports) release() {
	for _, fd := range p.holders {
		_ = syscall.Close(fd) // it has nothing to flush
	}
	p.holders = nil
}
