package metrics

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/outcome"
	"github.com/outrigger-project/outrigger/internal/routine"
)

// maxSeries bounds the kinds of request that are told apart, however many
// definitions come and go between two scrapes.
const maxSeries = 2000

// durationBounds are a subset of kube-apiserver's, with two more below for how
// quickly most requests end here.
func durationBounds() []float64 {
	return []float64{0.0002, 0.001, 0.005, 0.025, 0.1, 0.4, 1, 5, 30, 60}
}

// labels hold only text of the server's own: none is cut from a request.
type labels struct {
	verb, scope, subresource string
	resource                 schema.GroupVersionResource
}

func (l labels) values(more ...string) []string {
	return append([]string{l.verb, l.resource.Group, l.resource.Version, l.resource.Resource, l.subresource, l.scope}, more...)
}

type series struct {
	codes map[int]uint64
	// buckets count the requests that were not long-running, by durationBounds and beyond.
	buckets []uint64
	seconds float64
	streams int
}

// Requests counts requests. It keeps plain numbers under one lock, which costs a
// request less than the client library's vectors do, and no allocation.
type Requests struct {
	catalog *catalog.Catalog
	bounds  []float64

	mu            sync.Mutex
	series        map[labels]*series
	reads, writes int
}

// NewRequests returns counts whose labels are the resources of a catalog.
func NewRequests(c *catalog.Catalog) *Requests {
	return &Requests{catalog: c, bounds: durationBounds(), series: map[labels]*series{}}
}

// Observe is the filter that counts. It must be one of the chain's OuterFilters.
func (m *Requests) Observe(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		info, start, returned := request.From(r.Context()), time.Now(), false
		key := m.labelsOf(r, info)
		m.mu.Lock()
		inProgress := m.gauge(key, info)
		*inProgress++
		m.mu.Unlock()
		defer func() {
			code := outcome.Code(r.Context(), w.(outcome.Reply), returned) //nolint:forcetypeassert // an observer's always is
			seconds := time.Since(start).Seconds()
			if info.Resource != "" && (info.User == nil || info.User.Name == request.Anonymous) {
				key = labels{verb: key.verb} // strangers must not use the series up
			}
			m.mu.Lock()
			defer m.mu.Unlock()
			*inProgress--
			s := m.seriesOf(key)
			s.codes[code]++
			if !info.LongRunning {
				bucket, _ := slices.BinarySearch(m.bounds, seconds)
				s.buckets[bucket]++
				s.seconds += seconds
			}
		}()
		next.ServeHTTP(w, r)
		returned = true
	})
}

func (m *Requests) gauge(key labels, info *request.Info) *int {
	switch {
	case info.LongRunning:
		return &m.seriesOf(key).streams
	case key.verb == "GET", key.verb == "LIST", key.verb == "OPTIONS":
		return &m.reads
	}
	return &m.writes
}

func (m *Requests) seriesOf(key labels) *series {
	s := m.series[key]
	if s == nil && len(m.series) >= maxSeries {
		key = labels{verb: key.verb}
		s = m.series[key]
	}
	if s == nil {
		s = &series{codes: map[int]uint64{}, buckets: make([]uint64, len(m.bounds)+1)}
		m.series[key] = s
	}
	return s
}

func (m *Requests) labelsOf(r *http.Request, info *request.Info) labels {
	key, table := labels{verb: verbOf(r, info)}, m.catalog.Table()
	if info.Resource == "" {
		key.subresource = pathOf(table, info)
		return key
	}
	v := table.Served(schema.GroupVersionResource{Group: info.Group, Version: info.Version, Resource: info.Resource})
	if v == nil {
		return key
	}
	key.resource, key.scope = v.GVR(), "cluster"
	if info.Name != "" || info.Verb == "create" {
		key.scope = "resource"
	} else if info.Namespace != "" {
		key.scope = "namespace"
	}
	if sub := v.Subresource(info.Subresource); sub != nil {
		key.subresource = sub.Name
	} else if info.Subresource != "" {
		key.subresource = oneOf(info.Subresource, "status", "scale")
	}
	return key
}

func verbOf(r *http.Request, info *request.Info) string {
	switch {
	case info.Resource != "" && info.Verb == "watch":
		return "WATCH"
	case info.LongRunning:
		return "CONNECT"
	case info.Resource != "" && info.Verb == "list":
		return "LIST"
	case info.Verb == "get":
		return "GET"
	case info.Verb == "patch" && strings.HasPrefix(r.Header.Get("Content-Type"), "application/apply-patch"):
		return "APPLY"
	}
	return oneOf(r.Method, "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
}

// pathOf returns the route that a path belongs to.
func pathOf(table *catalog.Table, info *request.Info) string {
	if !routine.Probe(info) {
		if route := table.Route(info.Path); route != nil {
			return route.Path
		}
	}
	root := info.Path
	if slash := strings.IndexByte(root[1:], '/'); slash >= 0 {
		root = root[:slash+1]
	}
	return oneOf(root, "/", "/api", "/apis", "/controllers", "/healthz", "/livez", "/openapi", "/readyz", "/swaggerapi", "/version")
}

func oneOf(text string, known ...string) string {
	if i := slices.Index(known, text); i >= 0 {
		return known[i]
	}
	return "other"
}

// collect also forgets the resources that are no longer served.
func (m *Requests) collect() (all []prometheus.Metric) {
	names := []string{"verb", "group", "version", "resource", "subresource", "scope"}
	total := describe("apiserver_request_total", "Requests that have ended.", append(slices.Clone(names), "code")...)
	duration := describe("apiserver_request_duration_seconds", "How long requests took, but for watches and streams.", names...)
	streams := describe("apiserver_longrunning_requests", "Watches and streams that are open.", names...)
	inFlight := describe("apiserver_current_inflight_requests", "Other requests that are in progress.", "request_kind")
	table := m.catalog.Table()

	m.mu.Lock()
	defer m.mu.Unlock()
	for key, s := range m.series {
		if !key.resource.Empty() && table.Served(key.resource) == nil && s.streams == 0 {
			delete(m.series, key)
			continue
		}
		for code, count := range s.codes {
			all = append(all, counter(total, count, key.values(strconv.Itoa(code))...))
		}
		if key.verb == "WATCH" || key.verb == "CONNECT" {
			all = append(all, gauge(streams, s.streams, key.values()...))
			continue
		}
		count, below := uint64(0), make(map[float64]uint64, len(m.bounds))
		for i, n := range s.buckets {
			if count += n; i < len(m.bounds) {
				below[m.bounds[i]] = count
			}
		}
		all = append(all, prometheus.MustNewConstHistogram(duration, count, s.seconds, below, key.values()...))
	}
	return append(all, gauge(inFlight, m.reads, "readOnly"), gauge(inFlight, m.writes, "mutating"))
}
