// Package httpserver serves HTTPS to clients that may stall or vanish, and lets none
// of them hold up a shutdown.
package httpserver

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/connlimit"
)

// A client that has sent nothing for quietTime is asked for a sign of life, and has
// answerTime to give one. client-go speaks every 30 seconds, and so is never asked.
const (
	quietTime  = 45 * time.Second
	answerTime = 15 * time.Second
	deadTime   = quietTime + answerTime
)

// Config describes a server. Every field is required.
type Config struct {
	Listener net.Listener
	Limiter  *connlimit.Limiter
	TLS      *tls.Config
	Handler  http.Handler
	// DrainTime is how long requests in progress may take once shutdown has begun.
	DrainTime time.Duration
	Log       *slog.Logger
}

// Run answers until ctx ends, and returns once every connection is closed.
func Run(ctx context.Context, cfg Config) error {
	requests, abandon := context.WithCancel(context.Background())
	defer abandon()
	server := &http.Server{
		Handler:   withStack(connlimit.Drain(cfg.Handler)),
		TLSConfig: cfg.TLS,
		// There is no WriteTimeout, which would cut watches. Each request has its own deadline.
		ReadHeaderTimeout: 10 * time.Second, // and for the handshake
		MaxHeaderBytes:    64 << 10,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ConnContext:       connlimit.ConnContext,
		ConnState:         connlimit.ConnState,
		IdleTimeout:       2 * time.Minute,
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: 1000, MaxReadFrameSize: 256 << 10, MaxReceiveBufferPerStream: 256 << 10,
			SendPingTimeout: quietTime, PingTimeout: answerTime, WriteByteTimeout: deadTime,
		},
		// Anyone can cause a failed handshake, so those are not worth the flash.
		ErrorLog: slog.NewLogLogger(cfg.Log.Handler(), slog.LevelDebug),
	}
	ended := make(chan error, 1)
	go func() { ended <- server.ServeTLS(cfg.Limiter.Listener(probing{cfg.Listener}), "", "") }()
	select {
	case err := <-ended:
		cfg.Limiter.CloseAll()
		return fmt.Errorf("accept connections: %w", err)
	case <-ctx.Done():
	}

	drain(server, &cfg)
	if err := <-ended; !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("accept connections: %w", err)
	}
	return nil
}

// drain closes the last connections below TLS. Left to itself, net/http would wait five
// seconds for each stalled client to take a parting message, whatever its context says.
func drain(server *http.Server, cfg *Config) {
	ctx, cancel := context.WithTimeout(context.Background(), cfg.DrainTime)
	defer cancel()
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_ = server.Shutdown(ctx) // its error is ctx's, or that of a listener which is closed either way
	}()
	select {
	case <-drained:
	case <-ctx.Done():
	}
	if left := cfg.Limiter.CloseAll(); left > 0 {
		cfg.Log.Info("closed the last connections", "connections", left, "after", cfg.DrainTime)
	}
	<-drained
}

// probing has the kernel end a connection whose other end has gone without a word.
// HTTP/1.1 has no ping of its own.
type probing struct{ net.Listener }

func (l probing) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		const probes = 3
		// These fail only for a connection that has ended already.
		_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: true, Idle: quietTime, Interval: answerTime / probes, Count: probes})
		_ = limitUnacknowledged(tcp, deadTime)
	}
	return conn, err
}
