// Package metrics serves /metrics. Only requests and commits are counted as they
// happen; all else is read during a scrape, so a server that nobody scrapes pays nothing.
package metrics

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/outrigger-project/outrigger/core/internal/audit"
	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/connlimit"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt"
)

// readTime bounds what a scrape asks of each source. It is short of Prometheus' own
// limit, since the figures matter most when the store is out of reach.
const readTime = 2 * time.Second

// Handler serves the figures of its sources.
type Handler struct {
	Requests *Requests
	Commits  *Commits
	// Connections is nil if the server has no listener.
	Connections *connlimit.Limiter
	// Audit is nil if there is no audit log.
	Audit   *audit.Log
	Catalog *catalog.Catalog
	Store   store.Store
	// StoreStatus is nil if the store is etcd.
	StoreStatus func() bolt.Status
	Client      *installers.Client
	Version     version.Info

	scrapes chan struct{}
}

// Route returns the route /metrics.
func (h Handler) Route() installers.Route {
	h.scrapes = make(chan struct{}, 1)
	return installers.Route{Path: "/metrics", Handler: http.HandlerFunc(h.serve)}
}

func (h *Handler) serve(w http.ResponseWriter, r *http.Request) {
	if verb := request.From(r.Context()).Verb; verb != "get" {
		w.Header().Set("Allow", "GET, HEAD")
		request.Fail(w, apierrors.NewMethodNotSupported(schema.GroupResource{Resource: "metrics"}, verb))
		return
	}
	var own figures
	select {
	case h.scrapes <- struct{}{}: // one at a time, since each counts every object
		func() {
			defer func() { <-h.scrapes }()
			own = h.read(r.Context())
		}()
	case <-r.Context().Done():
		request.Fail(w, r.Context().Err())
		return
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(own, h.Commits.durations, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(w, r)
}

func (h *Handler) read(ctx context.Context) figures {
	all := append(h.Requests.collect(), h.server()...)
	failed := describe("outrigger_metrics_source_failed", "1 if this scrape could not read all figures of a source.", "source")
	for name, read := range map[string]func(context.Context) (figures, error){"store": h.store, "plugins": h.plugins, "peers": h.peers} {
		ctx, cancel := context.WithTimeout(ctx, readTime)
		some, err := read(ctx)
		cancel()
		failures := 0
		if err != nil {
			failures = 1
		}
		all = append(append(all, some...), gauge(failed, failures, name))
	}
	return all
}

// figures is a prometheus.Collector of values that have been read already.
type figures []prometheus.Metric

func (figures) Describe(chan<- *prometheus.Desc) {}

func (f figures) Collect(out chan<- prometheus.Metric) {
	for _, metric := range f {
		out <- metric
	}
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

func gauge[N int | int64](desc *prometheus.Desc, value N, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}

func counter(desc *prometheus.Desc, value uint64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
}
