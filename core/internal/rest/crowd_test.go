package rest

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestPacer_RestsOnlyInACrowdAndABurst(t *testing.T) {
	for name, tc := range map[string]struct {
		watches, others int
		gap, want       time.Duration
	}{
		"a few watches":               {watches: leastCrowd - 1},
		"a crowd on another resource": {watches: 1, others: 200},
		"a crowd after a lull":        {watches: 200, gap: 20 * time.Millisecond},
		"a crowd in a burst":          {watches: 200, gap: time.Millisecond, want: 20 * time.Millisecond},
		"a huge crowd":                {watches: 5000, want: longestRest},
	} {
		synctest.Test(t, func(t *testing.T) {
			var all crowds
			var p pacer
			for range tc.others {
				all.join("others")
			}
			for range tc.watches {
				p, _ = all.join("knots")
			}
			_, leave := all.join("knots")
			leave()

			start := time.Now()
			p.rest(t.Context())
			time.Sleep(tc.gap)
			p.rest(t.Context())
			if got := time.Since(start) - tc.gap; got != tc.want {
				t.Errorf("%s: rested %s, want %s", name, got, tc.want)
			}
		})
	}
}

func TestWatch_InACrowdSeesEveryChangeInOrder(t *testing.T) {
	e := newEnv(t)
	e.Describe("knots", knot(""))
	var watches []func() (string, *unstructured.Unstructured)
	for range 2 * leastCrowd {
		watches = append(watches, e.watch(knots+"?watch=true"))
	}
	var want []string
	for i := range shortHistory / 2 {
		e.expect(http.StatusCreated, http.MethodPost, knots, yamlType, fmt.Sprintf("%smetadata: {name: k%d, annotations: {a: x%05000d}}", knotType, i, 0))
		want = append(want, fmt.Sprint("ADDED k", i))
	}
	for _, next := range watches {
		sees(t, next, want...)
	}
}
