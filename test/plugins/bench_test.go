package plugins

import (
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// BenchmarkRead alternates a GET of a plugin's stored object with one of a like
// custom resource, over one connection.
func BenchmarkRead(b *testing.B) {
	s := newSite(b, "")
	s.admin.Resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", "").Add("widgets.plain.example.com", `spec: {
		group: plain.example.com, scope: Cluster, names: {kind: Widget, plural: widgets},
		versions: [{name: v1, served: true, storage: true, subresources: {status: {}},
			schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}`)
	custom := s.admin.Resource("plain.example.com/v1", "Widget", "widgets", "")
	wire.Until(b, 201, "", func() wire.Reply { return custom.Create("w", "spec: {payload: text}") })
	s.widgets.Add("w", "spec: {payload: text}")
	status := s.widgets.Await("w", `status: {by: "1"}`).Value("status")
	custom.Merge("w/status", "status: "+wire.Encode(status)).Is(200)

	var ofPlugin, ofCRD time.Duration
	for b.Loop() {
		start := time.Now()
		s.widgets.Get("w").Is(200)
		between := time.Now()
		custom.Get("w").Is(200)
		ofPlugin, ofCRD = ofPlugin+between.Sub(start), ofCRD+time.Since(between)
	}
	b.ReportMetric(float64(ofPlugin)/float64(b.N), "plugin-ns")
	b.ReportMetric(float64(ofCRD)/float64(b.N), "crd-ns")
	b.ReportMetric(float64(ofPlugin)/float64(ofCRD), "plugin/crd")
}
