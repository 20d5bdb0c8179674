package openapi_test

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/outrigger-project/outrigger/installers"
)

const text = `{"type":"string"}`

// counted makes r count how often its schema is loaded.
func counted(r installers.Resource, loads *int) installers.Resource {
	load := r.Versions[0].Schema
	r.Versions[0].Schema = func() ([]byte, error) {
		*loads++
		return load()
	}
	return r
}

func TestHandler_HashFollowsTheContent(t *testing.T) {
	other := resource("other.com", "Other", text)
	for name, tc := range map[string]struct {
		edit    func(*installers.Resource)
		changes bool
	}{
		"described again": {func(*installers.Resource) {}, false},
		"schema":          {func(r *installers.Resource) { *r = resource(r.Group, r.Kind, `{"type":"integer"}`) }, true},
		"scope":           {func(r *installers.Resource) { r.Namespaced = false }, true},
		"list kind":       {func(r *installers.Resource) { r.ListKind = "Tunnels" }, true},
		"status":          {func(r *installers.Resource) { r.Versions[0].Status = true }, true},
		"encryption":      {func(r *installers.Resource) { r.Encrypted = true }, true},
		"deprecation":     {func(r *installers.Resource) { r.Versions[0].Deprecation = "use v2" }, true},
		"strategic merge": {func(r *installers.Resource) { r.Conventions.StrategicMerge = true }, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, resource("example.com", "Tunnel", text), other)
			url, otherURL := f.url("apis/example.com/v1"), f.url("apis/other.com/v1")
			body, etag := f.get(url).Body.String(), f.get("/openapi/v2").Header().Get("ETag")

			edited := resource("example.com", "Tunnel", text)
			tc.edit(&edited)
			f.set(edited, other)
			newURL := f.url("apis/example.com/v1")
			for what, changed := range map[string]bool{
				"URL":     newURL != url,
				"content": f.get(newURL).Body.String() != body,
				"v2 ETag": f.get("/openapi/v2").Header().Get("ETag") != etag,
			} {
				if changed != tc.changes {
					t.Errorf("%s changed = %t, want %t", what, changed, tc.changes)
				}
			}
			if f.url("apis/other.com/v1") != otherURL {
				t.Error("another group's URL changed")
			}
		})
	}
}

func TestHandler_TellsClientsWhatToKeep(t *testing.T) {
	f := newFixture(t, resource("example.com", "Tunnel", text))
	const path = "/openapi/v3/apis/example.com/v1"
	url := f.url("apis/example.com/v1")
	for name, tc := range map[string]struct {
		url, header, value string
		code               int
		want, is           string
	}{
		"current hash":   {url: url, code: 200, want: "Cache-Control", is: "private, max-age=31536000, immutable"},
		"no hash":        {url: path, code: 200, want: "Cache-Control", is: "no-cache, private"},
		"stale hash":     {url: path + "?hash=0", code: 301, want: "Location", is: url},
		"known ETag":     {url: path, header: "If-None-Match", value: f.get(url).Header().Get("ETag"), code: 304},
		"gzip":           {url: path, header: "Accept-Encoding", value: "br, gzip;q=0.5", code: 200, want: "Content-Encoding", is: "gzip"},
		"gzip refused":   {url: path, header: "Accept-Encoding", value: "gzip; q=0.0", code: 200, want: "Content-Encoding"},
		"unknown group":  {url: "/openapi/v3/apis/nope/v1", code: 404},
		"unknown format": {url: path, header: "Accept", value: "text/html", code: 406},
		"protobuf": {
			url: "/openapi/v2", header: "Accept", value: acceptProtobuf, code: 200,
			want: "Content-Type", is: "application/com.github.proto-openapi.spec.v2.v1.0+protobuf",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := f.get(tc.url, tc.header, tc.value)
			if got := w.Header().Get(tc.want); w.Code != tc.code || got != tc.is {
				t.Errorf("got %d with %s %q, want %d with %q", w.Code, tc.want, got, tc.code, tc.is)
			}
		})
	}
	r, err := gzip.NewReader(f.get(url, "Accept-Encoding", "gzip").Body)
	if err != nil {
		t.Fatal(err)
	}
	if body, err := io.ReadAll(r); err != nil || string(body) != f.get(url).Body.String() {
		t.Errorf("the compressed document differs from the plain one (%v)", err)
	}
}

func TestHandler_RendersOnDemandAndForgets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		loads := 0
		f := newFixture(t, counted(resource("example.com", "Tunnel", text), &loads))
		expect := func(after string, want int) {
			t.Helper()
			if loads != want {
				t.Errorf("after %s: %d loads of the schema, want %d", after, loads, want)
			}
		}
		f.handler.ServeIndex(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/swaggerapi/", nil))
		expect("the public index", 0)
		url := f.url("apis/example.com/v1")
		expect("hashing", 1)
		etag := f.get(url).Header().Get("ETag")
		f.get(url)
		expect("two reads", 2)
		time.Sleep(time.Hour)
		f.get(url, "If-None-Match", etag)
		expect("a revalidation", 2)
		f.get(url)
		expect("a late read", 3)
	})
}

func TestHandler_PublicIndexShowsOnlyServedPaths(t *testing.T) {
	hidden := resource("hidden.com", "Hidden", text)
	hidden.Versions[0].Unserved = true
	f := newFixture(t, resource("example.com", "Tunnel", text), resource("", "Secret", text), hidden)
	w := httptest.NewRecorder()
	f.handler.ServeIndex(w, httptest.NewRequest(http.MethodGet, "/swaggerapi/", nil))
	const want = `{"paths":["/openapi/v2","/openapi/v3","/openapi/v3/api/v1","/openapi/v3/apis/example.com/v1"]}`
	if got := strings.TrimSpace(w.Body.String()); got != want {
		t.Errorf("index = %s, want %s", got, want)
	}
}

func TestHandler_BrokenSchemaSparesTheOthers(t *testing.T) {
	failing := resource("example.com", "Failing", "")
	failing.Versions[0].Schema = func() ([]byte, error) { return nil, errors.New("no schema") }
	f := newFixture(t, failing,
		resource("example.com", "Malformed", `{`),
		resource("example.com", "Mistyped", `{"type":"banana"}`),
		resource("example.com", "Twotyped", `{"type":["string","integer"]}`),
		resource("example.com", "Itemless", `{"type":"array"}`),
		resource("example.com", "Dangling", `{"$ref":"#/components/schemas/nope"}`),
		resource("example.com", "Unprintable", `{"type":"string","description":"\u007f"}`),
		resource("example.com", "Tunnel", text))

	v3 := f.v3("apis/example.com/v1").Components.Schemas
	_, v2 := f.v2()
	for _, r := range f.catalog.Table().Resources() {
		if name := "com.example.v1." + r.Kind; v3[name] == nil || v2.LookupModel(name) == nil {
			t.Errorf("%s is missing", name)
		}
	}
	if !v3["com.example.v1.Tunnel"].Properties["spec"].Type.Contains("string") {
		t.Error("the sound schema was not published")
	}
}

func BenchmarkHandler_500Kinds(b *testing.B) {
	var resources []installers.Resource
	for i := range 500 {
		resources = append(resources, resource(fmt.Sprintf("g%d.example.com", i%50), fmt.Sprint("Kind", i), text))
	}
	for name, request := range map[string][2]string{
		"index":       {"/openapi/v3", "*/*"},
		"v3":          {"/openapi/v3/apis/g0.example.com/v1", "*/*"},
		"v2 JSON":     {"/openapi/v2", "*/*"},
		"v2 protobuf": {"/openapi/v2", acceptProtobuf},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if w := newFixture(b, resources...).get(request[0], "Accept", request[1], "Accept-Encoding", "gzip"); w.Code != http.StatusOK {
					b.Fatal(w.Body)
				}
			}
		})
	}
}
