//go:build !linux

package httpserver

import (
	"net"
	"time"
)

// limitUnacknowledged leaves it to the system's own limit.
func limitUnacknowledged(*net.TCPConn, time.Duration) error { return nil }
