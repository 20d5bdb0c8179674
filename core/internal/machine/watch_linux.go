package machine

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// watch listens to the kernel's announcements of addresses, which needs no privilege.
func watch(ctx context.Context, changed func()) error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_ROUTE)
	if err != nil {
		return os.NewSyscallError("open netlink socket", err)
	}
	socket := os.NewFile(uintptr(fd), "netlink")
	defer socket.Close()
	groups := &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: unix.RTMGRP_IPV4_IFADDR | unix.RTMGRP_IPV6_IFADDR}
	if err := unix.Bind(fd, groups); err != nil {
		return os.NewSyscallError("bind netlink socket", err)
	}
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()

	// A message only prompts a survey, so it may be cut short, or lost in a burst (ENOBUFS).
	for message := make([]byte, 64); ; {
		changed()
		if _, err := socket.Read(message); err != nil && !errors.Is(err, unix.ENOBUFS) {
			return err
		}
	}
}
