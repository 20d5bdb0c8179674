package openapi_test

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	openapiv2 "github.com/google/gnostic-models/openapiv2"
	"google.golang.org/protobuf/proto"
	"k8s.io/kube-openapi/pkg/spec3"
	kubeproto "k8s.io/kube-openapi/pkg/util/proto"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/openapi"
	"github.com/outrigger-project/outrigger/installers"
)

const acceptProtobuf = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf"

type fixture struct {
	testing.TB
	catalog *catalog.Catalog
	handler *openapi.Handler
}

func newFixture(tb testing.TB, resources ...installers.Resource) *fixture {
	f := &fixture{TB: tb, catalog: catalog.New(nil)}
	f.handler = openapi.New(f.catalog, "v1.34.0", slog.New(slog.DiscardHandler))
	f.set(resources...)
	return f
}

func (f *fixture) set(resources ...installers.Resource) {
	f.Helper()
	if err := f.catalog.Set(map[catalog.Source]catalog.Entry{{Origin: catalog.Installer}: {Resources: resources}}); err != nil {
		f.Fatal(err)
	}
}

// resource describes a namespaced kind at v1, with the given schema for its spec.
func resource(group, kind, spec string) installers.Resource {
	format := installers.Format{Schema: func() ([]byte, error) {
		return []byte(`{"type":"object","properties":{"spec":` + spec + `}}`), nil
	}}
	return installers.Resource{
		Group: group, Kind: kind, Plural: strings.ToLower(kind) + "s", Namespaced: true,
		Versions: []installers.Version{{Name: "v1", Format: format}},
	}
}

func (f *fixture) get(path string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodGet, path, nil)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	f.handler.ServeHTTP(w, r)
	return w
}

func (f *fixture) decode(path string, into any) {
	f.Helper()
	w := f.get(path)
	if err := json.Unmarshal(w.Body.Bytes(), into); err != nil || w.Code != http.StatusOK {
		f.Fatalf("GET %s = %d %.500s (%v)", path, w.Code, w.Body, err)
	}
}

// url returns where the index says that a group version's document is.
func (f *fixture) url(name string) string {
	f.Helper()
	var index struct {
		Paths map[string]struct{ ServerRelativeURL string }
	}
	f.decode("/openapi/v3", &index)
	return index.Paths[name].ServerRelativeURL
}

func (f *fixture) v3(name string) *spec3.OpenAPI {
	f.Helper()
	var doc spec3.OpenAPI
	f.decode(f.url(name), &doc)
	return &doc
}

// v2 reads the document as kubectl does.
func (f *fixture) v2() (*openapiv2.Document, kubeproto.Models) {
	f.Helper()
	var doc openapiv2.Document
	w := f.get("/openapi/v2", "Accept", acceptProtobuf)
	if err := proto.Unmarshal(w.Body.Bytes(), &doc); err != nil || w.Code != http.StatusOK {
		f.Fatalf("GET /openapi/v2 = %d %.500s (%v)", w.Code, w.Body, err)
	}
	models, err := kubeproto.NewOpenAPIData(&doc)
	if err != nil {
		f.Fatal(err)
	}
	return &doc, models
}
