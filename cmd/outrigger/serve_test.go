package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestWithinTimeout_WaitsForAShutdownButNotForEver(t *testing.T) {
	own := errors.New("its own result")
	for takes, want := range map[time.Duration]struct {
		waited time.Duration
		err    error
	}{1500 * time.Millisecond: {1500 * time.Millisecond, own}, time.Minute: {1900 * time.Millisecond, nil}} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			var log strings.Builder
			err := withinTimeout(ctx, 2*time.Second, slog.New(slog.NewTextHandler(&log, nil)), func(ctx context.Context) error {
				<-ctx.Done()
				time.Sleep(takes)
				return own
			})
			signal, _ := ctx.Deadline()
			if waited := time.Since(signal); waited != want.waited || !errors.Is(err, want.err) || (log.Len() > 0) != (err == nil) {
				t.Errorf("a shutdown of %v: %v after %v, with the log %q; want %v", takes, err, waited, &log, want)
			}
			time.Sleep(takes)
		})
	}
}

type listenerAt struct {
	net.Listener
	address net.Addr
}

func (l listenerAt) Addr() net.Addr { return l.address }

func TestOnSocket_RefusesOnlyAnotherAddress(t *testing.T) {
	listener := listenerAt{address: &net.TCPAddr{IP: net.IPv6unspecified, Port: 443}}
	for content, refused := range map[string]bool{
		"": false, "secure-port: 443\nbind-address: 0.0.0.0": false, "secure-port: 6443": true, "bind-address: 127.0.0.1": true,
	} {
		s, _ := configured(t, configFile(t, "data-dir: d\n"+content))
		cfg, err := onSocket(s.cfg, listener, s.settings)
		if err == nil {
			_, err = cfg.Complete()
		}
		if (err != nil) != refused {
			t.Errorf("%q: error = %v", content, err)
		}
	}
}
