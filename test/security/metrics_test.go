package security

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
)

func TestMetrics_CountWhatHappenedUnderBoundedLabels(t *testing.T) {
	onEachStore(t, func(t *testing.T, cfg core.Config) {
		s, _ := audited(t, cfg)
		admin := s.as("admin")
		admin.want(201, "POST", configMaps, named("mine"))
		watch, err := admin.http.Do(admin.request("GET", secrets+"?watch=1", nil))
		if err != nil {
			t.Fatal(err)
		}
		defer watch.Body.Close()
		for _, user := range []string{"", "ann", "admin"} {
			for _, path := range []string{"/mine", "/livez/mine", "/api/mine/secrets", "/apis/mine/v1/mine", "/api/v1/namespaces/mine/secrets/mine/mine"} {
				s.as(user).code("GET", path)
			}
			s.as(user).code("mine", "/version")
		}

		const created = `group="",resource="configmaps",scope="resource",subresource="",verb="POST",version="v1"`
		wanted := []string{
			`apiserver_request_total{code="201",` + created + "} 1\n",
			`apiserver_request_duration_seconds_bucket{` + created + `,le="60"} 1` + "\n",
			`apiserver_longrunning_requests{group="",resource="secrets",scope="namespace",subresource="",verb="WATCH",version="v1"} 1`,
			`apiserver_current_inflight_requests{request_kind="readOnly"} 1`,
			`apiserver_storage_objects{resource="configmaps"} 1`,
			`apiserver_audit_error_total{cause="failed-write"} 0`,
			`outrigger_store_commit_duration_seconds_count{result="ok"}`,
			`outrigger_plugins{state="Running"} 0`, `outrigger_peers{state="Lost"} 0`, "outrigger_connections 1", "go_goroutines", "process_cpu_seconds_total",
		}
		// A request is counted when its handler returns, and the server's own are in flight too.
		var text string
		coretest.Eventually(t, func() (lacking error) {
			text = admin.want(200, "GET", "/metrics", "")
			for _, want := range wanted {
				if !strings.Contains(text, "\n"+want) {
					lacking = errors.Join(lacking, fmt.Errorf("/metrics lacks %s", want))
				}
			}
			return lacking
		})
		for line := range strings.Lines(text) {
			failed := strings.HasPrefix(line, "outrigger_metrics_source_failed") && !strings.HasSuffix(line, " 0\n")
			if line[0] != '#' && strings.Contains(line, "mine") || strings.Contains(line, `"ann"`) || failed {
				t.Errorf("/metrics has %s", line)
			}
		}
	})
}

func TestProfiling_IsServedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	start(t, core.Config{}).as("admin").want(404, "GET", "/debug/pprof/heap", "")

	admin := start(t, core.Config{Profiling: true}).as("admin")
	const gzip = "\x1f\x8b"
	for path, start := range map[string]string{
		"": "/debug/pprof/allocs\n", "heap?gc=1": gzip, "goroutine?debug=1": "goroutine profile", "profile?seconds=1": gzip, "trace": "go 1.",
	} {
		if text := admin.want(200, "GET", "/debug/pprof/"+path, ""); !strings.HasPrefix(text, start) {
			t.Errorf("%s starts with %.20q, want %q", path, text, start)
		}
	}
	for path, code := range map[string]int{"cmdline": 404, "heap?seconds=1": 400, "heap?debug=x": 400, "profile?seconds=301": 400} {
		admin.want(code, "GET", fmt.Sprint("/debug/pprof/", path), "")
	}
	if _, pattern := http.DefaultServeMux.Handler(httptest.NewRequest(http.MethodGet, "/debug/pprof/", nil)); pattern != "" {
		t.Errorf("DefaultServeMux serves %s", pattern)
	}
}
