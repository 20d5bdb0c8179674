package conformance

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/restmapper"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

const (
	aggregated = wire.JSON + ";g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
	allVerbs   = `verbs: [..., create, delete, deletecollection, get, list, patch, update, watch]`
)

// await waits until a document matches a pattern.
func (s site) await(c wire.Client, path, pattern string) wire.Reply {
	s.t.Helper()
	return wire.Until(s.t, 200, pattern, func() wire.Reply { return c.Fetch(path) })
}

func TestVersion_IsThatOfTheReference(t *testing.T) {
	newSite(t).Fetch("/version?timeout=32s").Has(`major: "1", minor: "34", gitVersion: '~^v1\.34\.', goVersion: "~^go", platform: "~/"`)
}

func TestDiscovery_ListsBuiltInKinds(t *testing.T) {
	s := newSite(t)
	s.Fetch("/api").Has(`kind: APIVersions, versions: [v1]`)
	for path, resources := range map[string]string{
		"/api/v1": `{name: configmaps, singularName: configmap, kind: ConfigMap, namespaced: true, shortNames: [cm], ` + allVerbs + `},
			{name: secrets}, {name: endpoints, shortNames: [ep]}, {name: events, shortNames: [ev]},
			{name: namespaces, namespaced: false, shortNames: [ns], verbs: [create, delete, get, list, patch, update, watch]},
			{name: namespaces/status}, {name: namespaces/finalize, verbs: [update]},
			{name: services, shortNames: [svc], categories: [all]}, {name: services/status, kind: Service, verbs: [get, patch, update]},
			{name: serviceaccounts, shortNames: [sa]},
			{name: serviceaccounts/token, group: authentication.k8s.io, version: v1, kind: TokenRequest, verbs: [create]},
			{name: resourcequotas, shortNames: [quota]}, {name: resourcequotas/status}`,
		"/apis/" + rbacV1:                `{name: roles}, {name: rolebindings}, {name: clusterroles, namespaced: false}, {name: clusterrolebindings}`,
		"/apis/apiextensions.k8s.io/v1":  `{name: customresourcedefinitions, shortNames: [crd, crds], categories: [api-extensions]}, {name: customresourcedefinitions/status}`,
		"/apis/coordination.k8s.io/v1":   `{name: leases}`,
		"/apis/discovery.k8s.io/v1":      `{name: endpointslices}`,
		"/apis/events.k8s.io/v1":         `{name: events}`,
		"/apis/authentication.k8s.io/v1": `{name: tokenreviews, verbs: [create]}, {name: selfsubjectreviews}`,
		"/apis/authorization.k8s.io/v1": `{name: subjectaccessreviews, verbs: [create]}, {name: selfsubjectaccessreviews},
			{name: selfsubjectrulesreviews}, {name: localsubjectaccessreviews, namespaced: true}`,
		"/apis/admissionregistration.k8s.io/v1": `{name: mutatingwebhookconfigurations}, {name: validatingwebhookconfigurations}`,
	} {
		_, groupVersion, _ := strings.Cut(path[1:], "/")
		s.Fetch(path).Has(`kind: APIResourceList, groupVersion: ` + groupVersion + `, resources: [..., ` + resources + `]`)
	}
}

func TestDiscovery_ListsCustomKinds(t *testing.T) {
	eachCustomKind(t, func(_ *testing.T, s site, r wire.Resource) {
		name := resourceOf(r).Group
		version := `{groupVersion: ` + r.APIVersion + `, version: v1}`
		group := `name: ` + name + `, versions: [` + version + `], preferredVersion: ` + version
		s.await(s.Client, "/apis", `kind: APIGroupList, groups: [..., {`+group+`}]`)
		s.await(s.Client, "/apis/"+name, `kind: APIGroup, `+group)
		s.await(s.Client, "/apis/"+r.APIVersion, `resources: [...,
			{name: widgets, singularName: widget, kind: Widget, namespaced: true, shortNames: [wdg], categories: [conformance], `+allVerbs+`},
			{name: widgets/status, kind: Widget, verbs: [get, patch, update]},
			{name: widgets/scale, group: autoscaling, version: v1, kind: Scale, verbs: [get, patch, update]}]`)
	})
}

func TestDiscovery_IsAggregatedOnRequest(t *testing.T) {
	eachCustomKind(t, func(_ *testing.T, s site, r wire.Resource) {
		c := s.Header("Accept", aggregated+","+wire.JSON)
		s.await(c, "/apis", `kind: APIGroupDiscoveryList, apiVersion: apidiscovery.k8s.io/v2, items: [..., {metadata: {name: `+resourceOf(r).Group+`},
			versions: [{version: v1, freshness: Current, resources: [..., {resource: widgets, singularResource: widget, scope: Namespaced,
				responseKind: {kind: Widget}, shortNames: [wdg], categories: [conformance], `+allVerbs+`,
				subresources: [..., {subresource: status}, {subresource: scale, responseKind: {group: autoscaling, version: v1, kind: Scale}}]}]}]}]`)

		core := c.Fetch("/api").HasHeader("Content-Type", aggregated).
			Has(`items: [{versions: [{version: v1, resources: [..., {resource: namespaces, scope: Cluster}]}]}]`)
		c.Header("If-None-Match", core.Header.Get("ETag")).Fetch("/api").Is(304)
		c.Header("If-None-Match", `"other"`).Fetch("/api").Is(200)
	})
}

func TestDiscovery_LetsClientsResolveNames(t *testing.T) {
	eachCustomKind(t, func(t *testing.T, _ site, r wire.Resource) {
		want := schema.GroupVersionKind{Group: resourceOf(r).Group, Version: "v1", Kind: "Widget"}
		for _, legacy := range []bool{false, true} {
			client := must(discovery.NewDiscoveryClientForConfig(admin))(t)
			client.UseLegacyDiscovery = legacy
			wire.Eventually(t, func() error {
				mapper := restmapper.NewDiscoveryRESTMapper(must(restmapper.GetAPIGroupResources(client))(t))
				got, err := restmapper.NewShortcutExpander(mapper, client, nil).KindFor(schema.GroupVersionResource{Group: want.Group, Resource: "wdg"})
				category, _ := restmapper.NewDiscoveryCategoryExpander(client).Expand("conformance")
				return wire.Holds(got == want && slices.Contains(category, schema.GroupResource{Group: want.Group, Resource: "widgets"}),
					"legacy discovery %t: wdg is %v (%v), and its category holds %v", legacy, got, err, category)
			})
		}
	})
}
