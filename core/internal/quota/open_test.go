package quota_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/filters/request"
)

func TestQuota_WarnsOfWhatLimitsNothing(t *testing.T) {
	test(t, func(e *env) {
		e.Create("{apiVersion: v1, kind: Namespace, metadata: {name: a}}")
		for spec, want := range map[string][]string{
			"hard: {secrets: 1, count/links.net.test: 1}": nil,
			"hard: {secrets: 1, memory: 1Gi, cpu: 1}":     {"spec.hard[cpu]", "spec.hard[memory]"},
			"hard: {pods: 1}, scopes: [BestEffort]":       {"spec.hard[pods]"},
		} {
			q, info := e.Parse(manifest("ResourceQuota", "generateName: q", "spec: {"+spec+"}")), &request.Info{}
			_, err := e.Registry.Create(request.NewContext(e.Context(), info), e.Ref(q), q, registry.Options{})
			e.Must(err)
			var got []string
			for _, warning := range info.Warnings() {
				name, _, _ := strings.Cut(warning, " limits nothing")
				got = append(got, name)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				e.Errorf("the warnings for %s (-want +got):\n%s", spec, diff)
			}
		}
	})
}
