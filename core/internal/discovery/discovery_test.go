package discovery_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/discovery"
	"github.com/outrigger-project/outrigger/installers"
)

const aggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"

func resource(group, kind string, versions ...string) installers.Resource {
	r := installers.Resource{Group: group, Kind: kind, Plural: strings.ToLower(kind) + "s"}
	for _, name := range versions {
		r.Versions = append(r.Versions, installers.Version{Name: name, Format: unloadable()})
	}
	return r
}

func unloadable() installers.Format {
	return installers.Format{Schema: func() ([]byte, error) { panic("discovery loaded a schema") }}
}

func set(t *testing.T, c *catalog.Catalog, origin catalog.Origin, resources ...installers.Resource) {
	t.Helper()
	if err := c.Set(map[catalog.Source]catalog.Entry{{Origin: origin}: {Resources: resources}}); err != nil {
		t.Fatal(err)
	}
}

func call(h http.Handler, method, path string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, path, nil)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func get[T any](t *testing.T, h http.Handler, path string, headers ...string) T {
	t.Helper()
	var doc T
	w := call(h, http.MethodGet, path, headers...)
	if err := json.Unmarshal(w.Body.Bytes(), &doc); err != nil || w.Code != http.StatusOK {
		t.Fatalf("GET %s = %d %s (%v)", path, w.Code, w.Body, err)
	}
	return doc
}

func TestDiscovery_ListsResourcesWithTheirSubresources(t *testing.T) {
	create := func(_ context.Context, _ installers.Request, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		return obj, nil
	}
	tunnel := resource("example.com", "Tunnel", "v1")
	tunnel.Namespaced, tunnel.ShortNames, tunnel.Categories = true, []string{"tun"}, []string{"all"}
	tunnel.Conventions.NoDeleteCollection = true
	tunnel.Versions[0].Status, tunnel.Versions[0].Scale = true, &installers.Scale{}
	tunnel.Subresources = []installers.Subresource{{
		Name: "key", Kind: schema.GroupVersionKind{Group: "keys.example.com", Version: "v2", Kind: "Key"},
		Format: unloadable(), Storage: installers.Storage{Create: create},
	}}
	probe := resource("example.com", "Probe", "v1")
	probe.Virtual = &installers.Storage{Create: create}
	c := catalog.New(nil)
	set(t, c, catalog.Plugin, tunnel, probe)

	want := []metav1.APIResource{
		{Name: "probes", SingularName: "probe", Kind: "Probe", Verbs: []string{"create"}},
		{
			Name: "tunnels", SingularName: "tunnel", Namespaced: true, Kind: "Tunnel", ShortNames: []string{"tun"}, Categories: []string{"all"},
			Verbs: []string{"create", "delete", "get", "list", "patch", "update", "watch"},
		},
		{Name: "tunnels/key", Namespaced: true, Group: "keys.example.com", Version: "v2", Kind: "Key", Verbs: []string{"create"}},
		{Name: "tunnels/scale", Namespaced: true, Group: "autoscaling", Version: "v1", Kind: "Scale", Verbs: []string{"get", "patch", "update"}},
		{Name: "tunnels/status", Namespaced: true, Kind: "Tunnel", Verbs: []string{"get", "patch", "update"}},
	}
	for _, path := range []string{"/apis/example.com/v1", "/apis/example.com/v1/"} {
		if diff := cmp.Diff(want, get[metav1.APIResourceList](t, discovery.New(c), path).APIResources); diff != "" {
			t.Errorf("%s (-want +got):\n%s", path, diff)
		}
	}
}

func TestDiscovery_OrdersGroupsAndServedVersions(t *testing.T) {
	c := catalog.New(func(gv schema.GroupVersion) bool { return gv.Version != "v4" })
	custom := resource("a.example.com", "Role", "v3", "v1alpha1", "v4", "v1")
	custom.Versions[0].Unserved = true
	set(t, c, catalog.CRD, custom, resource("a.example.com", "Zone", "v2beta1", "v2"), resource("off.example.com", "Off", "v4"))
	set(t, c, catalog.Plugin, resource("b.example.com", "Role", "v1"))
	set(t, c, catalog.BuiltIn, resource("rbac.authorization.k8s.io", "Role", "v1"), resource("", "Secret", "v1"))
	h := discovery.New(c)

	want := []string{"rbac.authorization.k8s.io/v1", "b.example.com/v1", "a.example.com/v2", "a.example.com/v1", "a.example.com/v2beta1", "a.example.com/v1alpha1"}
	var classic, all []string
	for _, group := range get[metav1.APIGroupList](t, h, "/apis").Groups {
		for _, v := range group.Versions {
			classic = append(classic, v.GroupVersion)
		}
	}
	for _, group := range get[apidiscoveryv2.APIGroupDiscoveryList](t, h, "/apis", "Accept", aggregated).Items {
		for _, v := range group.Versions {
			all = append(all, group.Name+"/"+v.Version)
		}
	}
	if !cmp.Equal(classic, want) || !cmp.Equal(all, want) {
		t.Errorf("classic = %v\naggregated = %v\nwant %v", classic, all, want)
	}
	if got := get[metav1.APIGroup](t, h, "/apis/a.example.com/").PreferredVersion.Version; got != "v2" {
		t.Errorf("preferred version = %s, want v2", got)
	}
	if got := get[metav1.APIVersions](t, h, "/api").Versions; !cmp.Equal(got, []string{"v1"}) {
		t.Errorf("core versions = %v, want v1", got)
	}
}

func TestDiscovery_ListsTheStoredResourceOfAKindLast(t *testing.T) {
	virtual := resource("example.com", "Fan", "v1")
	virtual.Plural, virtual.Singular = "plannedfans", "plannedfan"
	virtual.Virtual = &installers.Storage{Delete: func(context.Context, installers.Request) error { return nil }}
	c := catalog.New(nil)
	set(t, c, catalog.Installer, resource("example.com", "Fan", "v1"), virtual)
	listed := get[metav1.APIResourceList](t, discovery.New(c), "/apis/example.com/v1").APIResources
	if len(listed) != 2 || listed[1].Name != "fans" {
		t.Errorf("resources = %v, want fans last", listed)
	}
}

func TestDiscovery_ETagFollowsTheCatalog(t *testing.T) {
	c := catalog.New(nil)
	h := discovery.New(c)
	etag := call(h, http.MethodGet, "/apis", "Accept", aggregated).Header().Get("ETag")
	again := func() int { return call(h, http.MethodGet, "/apis", "Accept", aggregated, "If-None-Match", etag).Code }
	if code := again(); code != http.StatusNotModified {
		t.Errorf("unchanged catalog: %d, want 304", code)
	}
	set(t, c, catalog.CRD, resource("example.com", "Tunnel", "v1"))
	if code := again(); code != http.StatusOK {
		t.Errorf("changed catalog: %d, want 200", code)
	}
}

func TestDiscovery_NegotiatesAndRefuses(t *testing.T) {
	c := catalog.New(nil)
	set(t, c, catalog.BuiltIn, resource("", "Secret", "v1"), resource("example.com", "Tunnel", "v1"))
	for name, tc := range map[string]struct {
		method, path, accept string
		code                 int
		media                string
	}{
		"aggregated":             {"GET", "/api", aggregated + ",application/json", 200, aggregated},
		"unknown aggregation":    {"GET", "/apis", strings.Replace(aggregated, "v=v2", "v=v9", 1) + ",application/json", 200, "application/json"},
		"aggregated below roots": {"GET", "/api/v1", aggregated + ",application/json", 200, "application/json"},
		"protobuf or anything":   {"GET", "/api/v1", "application/vnd.kubernetes.protobuf, */*", 200, "application/json"},
		"YAML":                   {"GET", "/apis", "application/yaml", 200, "application/yaml"},
		"HTML alone":             {"GET", "/apis", "text/html", 406, "application/json"},
		"unknown group":          {"GET", "/apis/nope", "", 404, "application/json"},
		"unknown version":        {"GET", "/apis/example.com/v2", "", 404, "application/json"},
		"core group by no name":  {"GET", "/apis//v1", "", 404, "application/json"},
		"a write":                {"POST", "/apis", "", 405, "application/json"},
	} {
		t.Run(name, func(t *testing.T) {
			w := call(discovery.New(c), tc.method, tc.path, "Accept", tc.accept)
			if media := w.Header().Get("Content-Type"); w.Code != tc.code || media != tc.media {
				t.Errorf("got %d %s, want %d %s", w.Code, media, tc.code, tc.media)
			}
		})
	}
}
