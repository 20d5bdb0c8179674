package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

// serving returns a catalog of the resources r0, r1 and so on.
func serving(t testing.TB, count int) *catalog.Catalog {
	var entry catalog.Entry
	for i := range count {
		entry.Resources = append(entry.Resources, installers.Resource{
			Group: "example.com", Kind: fmt.Sprint("R", i), Plural: fmt.Sprint("r", i),
			Versions: []installers.Version{{Name: "v1", Format: installers.Format{Schema: func() ([]byte, error) { return nil, nil }}}},
		})
	}
	c := catalog.New(nil)
	if err := c.Set(map[catalog.Source]catalog.Entry{{}: entry}); err != nil {
		t.Fatal(err)
	}
	return c
}

func behind(observer filters.Filter) http.Handler {
	ann := &request.User{Name: "ann"}
	return filters.Context(filters.ContextConfig{})(observer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		request.From(r.Context()).User = ann
	})))
}

func TestRequests_StayBoundedAndForgetWhatIsNoLongerServed(t *testing.T) {
	const resources = maxSeries + 50
	m := NewRequests(serving(t, resources))
	h := behind(m.Observe)
	for i := range resources {
		h.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, fmt.Sprint("/apis/example.com/v1/r", i), nil))
	}
	if rest := m.series[labels{verb: "LIST"}]; len(m.series) != maxSeries+1 || rest.codes[http.StatusOK] != 50 {
		t.Errorf("%d series, of which the last is %+v", len(m.series), rest)
	}
	if err := m.catalog.Set(map[catalog.Source]catalog.Entry{{}: {}}); err != nil {
		t.Fatal(err)
	}
	if m.collect(); len(m.series) != 1 || m.reads != 0 {
		t.Errorf("%d series and %d reads are left, want 1 and 0", len(m.series), m.reads)
	}
}

func BenchmarkRequests(b *testing.B) {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/apis/example.com/v1/r0/a", nil)
	for name, observer := range map[string]filters.Filter{
		"bare": func(h http.Handler) http.Handler { return h }, "counted": NewRequests(serving(b, 1)).Observe,
	} {
		b.Run(name, func(b *testing.B) {
			for h := behind(observer); b.Loop(); {
				h.ServeHTTP(w, r)
			}
		})
	}
}
