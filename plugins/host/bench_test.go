package host

import (
	"context"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins/internal/pb"
)

// BenchmarkCall alternates an empty gRPC call with a client's Validate hook, over
// the same connection. The hook's time holds all that a plugin adds to a request:
// the lease, the deadline, the caller's handle, and JSON into the author's types.
func BenchmarkCall(b *testing.B) {
	e := newEnv(b).deploy("1").start()
	rpc := e.host.plugin("probe").serving.running.RPC
	validate := e.api().Resources[0].Hooks.Validate
	change := &installers.Change{Operation: installers.Create, Object: newWidget("w", map[string]any{"payload": "192.0.2.1"})}
	ctx := request.NewContext(context.Background(), &request.Info{
		Verb: "create", Resource: "widgets", User: &request.User{Name: "alice", Groups: []string{request.GroupAuthenticated}},
	})
	var bare, hook time.Duration
	for b.Loop() {
		start := time.Now()
		_, err := rpc.Ping(ctx, &pb.Empty{})
		between := time.Now()
		if err == nil {
			err = validate(ctx, change)
		}
		if err != nil {
			b.Fatal(err)
		}
		bare, hook = bare+between.Sub(start), hook+time.Since(between)
	}
	b.ReportMetric(float64(bare)/float64(b.N), "bare-ns")
	b.ReportMetric(float64(hook)/float64(b.N), "hook-ns")
	b.ReportMetric(float64(hook)/float64(bare), "hook/bare")
}

// BenchmarkWake times a call to a plugin that is asleep.
func BenchmarkWake(b *testing.B) {
	e := newEnv(b)
	e.cfg.IdleTimeout = time.Millisecond
	e.put("probe", e.binary("1"), 0o755)
	e.start()
	for b.Loop() {
		b.StopTimer()
		e.await(stateSleeping, "")
		e.awaitNoProcess()
		b.StartTimer()
		e.must(e.api().validate(b.Context(), nil))
	}
}
