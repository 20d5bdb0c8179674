package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

// BenchmarkShutdown reports the time from SIGTERM to exit, with 1,000 watches, half of
// them on HTTP/1.1, and two plugins awake.
func BenchmarkShutdown(b *testing.B) {
	for _, tc := range []struct {
		name    string
		stalled int
		frozen  bool
	}{{"all-read", 0, false}, {"100-stalled", 100, false}, {"100-stalled-and-a-frozen-plugin", 100, true}} {
		b.Run(tc.name, func(b *testing.B) {
			var longest time.Duration
			for range b.N {
				longest = max(longest, timeShutdown(b, tc.stalled, tc.frozen))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(longest.Seconds(), "s-to-exit")
		})
	}
}

func timeShutdown(b *testing.B, stalled int, frozen bool) time.Duration {
	s := harness.Start(b, "--shutdown-timeout=2s", "--plugin-dir="+harness.PluginDir(b, harness.Widgets, harness.Netconfig))
	var stall atomic.Bool
	for _, protocol := range []string{"h2", "http/1.1"} {
		openWatches(b, s.Config, protocol, (1000-stalled)/2, "?watch=true&labelSelector=none", new(atomic.Bool))
		openWatches(b, s.Config, protocol, stalled/2, "?watch=true", &stall)
	}
	stall.Store(true)
	client := s.Client(b)
	for i := range 10 { // more than the kernel holds for a connection
		client.ConfigMaps("default").Add(fmt.Sprint("m", i), "data: {k: "+strings.Repeat("x", 900<<10)+"}")
	}
	if frozen {
		var pid int
		if _, err := fmt.Sscan(fmt.Sprint(client.Fetch("/apis/outrigger.io/v1/plugins/netconfig").Value("status.pid")), &pid); err != nil {
			b.Fatal(err)
		}
		if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
			b.Fatal(err)
		}
	}

	start := time.Now()
	s.Signal(syscall.SIGTERM)
	if err := s.Wait(); err != nil || strings.Contains(s.Output(), "before the shutdown is complete") {
		b.Errorf("the shutdown was not orderly: %v", err)
	}
	return time.Since(start)
}

func openWatches(b *testing.B, admin *rest.Config, protocol string, count int, query string, stall *atomic.Bool) {
	config := rest.CopyConfig(admin)
	config.NextProtos = []string{protocol}
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return stalling{conn, stall, b.Context().Done()}, err
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		b.Fatal(err)
	}
	for range count {
		resp, err := client.Get(config.Host + "/api/v1/namespaces/default/configmaps" + query) //nolint:bodyclose // its reader closes it
		if err != nil || resp.StatusCode != http.StatusOK {
			b.Fatal(resp, err)
		}
		go func() {
			defer resp.Body.Close()
			_, _ = io.Copy(io.Discard, resp.Body)
		}()
	}
}

// stalling is a connection that stops reading, as that of a suspended laptop does.
type stalling struct {
	net.Conn
	stall *atomic.Bool
	over  <-chan struct{}
}

func (c stalling) Read(p []byte) (int, error) {
	if c.stall.Load() {
		<-c.over
	}
	return c.Conn.Read(p)
}
