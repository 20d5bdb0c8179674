package rest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/registry/registrytest"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store/bolt"
)

const (
	knots        = "/apis/example.com/v1/knots"
	knotType     = "apiVersion: example.com/v1\nkind: Knot\n"
	shortHistory = 16
)

// env serves the built-in kinds over HTTP, to a user who may do all but the verb
// that is withheld.
type env struct {
	*registrytest.Env
	t        *testing.T
	url      string
	withheld string
}

func newEnv(t *testing.T) *env {
	e := &env{Env: registrytest.NewWith(t, bolt.Options{HistoryChanges: shortHistory}), t: t}
	authorize := func(_ context.Context, a filters.Access) (filters.Decision, error) {
		return filters.Decision{Allowed: a.Verb != e.withheld}, nil
	}
	chain, err := filters.Chain(filters.Config{
		Authenticate: func(*http.Request) (*request.User, error) { return &request.User{Name: "ann"}, nil },
		Authorize:    authorize,
	}, &Handler{Catalog: e.Catalog, Registry: e.Registry, Authorize: authorize, Log: e.Log})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(chain)
	t.Cleanup(server.Close)
	e.url = server.URL
	return e
}

// knot describes a cluster-scoped kind whose spec has the given properties.
func knot(properties string) installers.Resource {
	schema := func() ([]byte, error) {
		return []byte(`{"type":"object","properties":{"spec":{"type":"object","properties":{` + properties + `}}}}`), nil
	}
	return installers.Resource{
		Group: "example.com", Kind: "Knot", Plural: "knots",
		Versions: []installers.Version{{Name: "v1", Format: installers.Format{Schema: schema}}},
	}
}

func (e *env) open(method, path, contentType, body string) *http.Response {
	e.t.Helper()
	req, err := http.NewRequestWithContext(e.t.Context(), method, e.url+path, strings.NewReader(body))
	if err != nil {
		e.t.Fatal(err)
	}
	req.Header.Set("Content-Type", contentType)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		e.t.Fatal(err)
	}
	e.t.Cleanup(func() { _ = resp.Body.Close() })
	return resp
}

// expect sends a request, and returns its reply if that has the code.
func (e *env) expect(code int, method, path, contentType, body string) *unstructured.Unstructured {
	e.t.Helper()
	resp := e.open(method, path, contentType, body) //nolint:bodyclose // the cleanup does
	text, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != code {
		e.t.Fatalf("%s %s = %d %s, %v; want %d", method, path, resp.StatusCode, text, err, code)
	}
	return decoded(e.t, text)
}

func (e *env) get(path string) *unstructured.Unstructured {
	e.t.Helper()
	return e.expect(http.StatusOK, http.MethodGet, path, "", "")
}

// outlive changes the knot "a" until the store has forgotten the present.
func (e *env) outlive() {
	for i := range 4 * shortHistory {
		e.expect(http.StatusOK, http.MethodPatch, knots+"/a", mergePatch, fmt.Sprintf(`{"metadata":{"labels":{"n":"%d"}}}`, i))
	}
}

// watch returns a function that gives each event as "TYPE name", with its object,
// and then "end".
func (e *env) watch(path string) func() (string, *unstructured.Unstructured) {
	lines := bufio.NewScanner(e.open(http.MethodGet, path+"&timeoutSeconds=60", "", "").Body) //nolint:bodyclose // the cleanup does
	return func() (string, *unstructured.Unstructured) {
		if !lines.Scan() {
			return "end", nil
		}
		event := decoded(e.t, lines.Bytes())
		content, _ := event.Object["object"].(map[string]any)
		obj := &unstructured.Unstructured{Object: content}
		return fmt.Sprint(event.Object["type"], " ", obj.GetName()), obj
	}
}

func sees(t *testing.T, next func() (string, *unstructured.Unstructured), want ...string) (last *unstructured.Unstructured) {
	t.Helper()
	for _, event := range want {
		var got string
		if got, last = next(); got != event {
			t.Fatalf("the next event is %q with %v, want %q", got, last, event)
		}
	}
	return last
}

func decoded(t *testing.T, text []byte) *unstructured.Unstructured {
	t.Helper()
	content, err := object.Decode(text)
	if err != nil {
		t.Fatalf("decode %s: %v", text, err)
	}
	return &unstructured.Unstructured{Object: content}
}

func count(list *unstructured.Unstructured) int {
	items, _ := list.Object["items"].([]any)
	return len(items)
}
