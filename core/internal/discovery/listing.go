package discovery

import (
	"cmp"
	"encoding/json"
	"slices"
	"sync"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
)

// listing is what one table serves. It is kept in the aggregated form, from
// which the classic documents are cut on demand.
type listing struct {
	table *catalog.Table
	// core holds the group without a name, if it is served, and named the rest.
	core, named []apidiscoveryv2.APIGroupDiscovery
	// aggregated returns the JSON of /api or /apis.
	aggregated map[string]func() ([]byte, error)
}

func newListing(table *catalog.Table) *listing {
	l := &listing{table: table}
	ranks := map[string]int{}
	for _, r := range table.Resources() {
		for _, v := range r.All {
			if table.Served(v.GVR()) == nil {
				continue
			}
			ranks[r.Group] = max(ranks[r.Group], rank(r.Source.Origin))
			if r.Group == "" {
				l.core = add(l.core, v)
			} else {
				l.named = add(l.named, v)
			}
		}
	}
	// Clients give an ambiguous name to the first group that has it, so that a
	// newcomer must come after the groups that users know.
	slices.SortStableFunc(l.named, func(a, b apidiscoveryv2.APIGroupDiscovery) int {
		return cmp.Compare(ranks[b.Name], ranks[a.Name])
	})
	l.aggregated = map[string]func() ([]byte, error){"/api": encodeOnce(l.core), "/apis": encodeOnce(l.named)}
	return l
}

func rank(origin catalog.Origin) int {
	return slices.Index([]catalog.Origin{catalog.CRD, catalog.Plugin, catalog.Installer, catalog.BuiltIn}, origin)
}

// add files v in the last group or in a new one: a table is ordered by group.
func add(groups []apidiscoveryv2.APIGroupDiscovery, v *catalog.Version) []apidiscoveryv2.APIGroupDiscovery {
	if len(groups) == 0 || groups[len(groups)-1].Name != v.GVK.Group {
		groups = append(groups, apidiscoveryv2.APIGroupDiscovery{ObjectMeta: metav1.ObjectMeta{Name: v.GVK.Group}})
	}
	group := &groups[len(groups)-1]
	i, found := slices.BinarySearchFunc(group.Versions, v.Name, func(known apidiscoveryv2.APIVersionDiscovery, name string) int {
		return version.CompareKubeAwareVersionStrings(name, known.Version) // the preferred one first
	})
	if !found {
		group.Versions = slices.Insert(group.Versions, i, apidiscoveryv2.APIVersionDiscovery{
			Version:   v.Name,
			Freshness: apidiscoveryv2.DiscoveryFreshnessCurrent,
		})
	}
	listed := group.Versions[i].Resources
	at := slices.IndexFunc(listed, func(other apidiscoveryv2.APIResourceDiscovery) bool { return other.ResponseKind.Kind == v.GVK.Kind })
	if at < 0 || v.Resource.Virtual == nil { // of two resources of one kind, clients take the later: the stored one
		at = len(listed)
	}
	group.Versions[i].Resources = slices.Insert(listed, at, describe(v))
	return groups
}

func describe(v *catalog.Version) apidiscoveryv2.APIResourceDiscovery {
	r := v.Resource
	d := apidiscoveryv2.APIResourceDiscovery{
		Resource:         r.Plural,
		ResponseKind:     new(metav1.GroupVersionKind(v.GVK)),
		Scope:            apidiscoveryv2.ScopeCluster,
		SingularResource: r.Singular,
		Verbs:            r.Verbs(),
		ShortNames:       r.ShortNames,
		Categories:       r.Categories,
	}
	if r.Namespaced {
		d.Scope = apidiscoveryv2.ScopeNamespace
	}
	addSubresource := func(name string, kind metav1.GroupVersionKind, verbs []string) {
		d.Subresources = append(d.Subresources, apidiscoveryv2.APISubresourceDiscovery{Subresource: name, ResponseKind: &kind, Verbs: verbs})
	}
	for _, sub := range v.Subresources {
		addSubresource(sub.Name, metav1.GroupVersionKind(sub.Kind), sub.Verbs())
	}
	if v.Scale != nil {
		addSubresource("scale", metav1.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "Scale"}, catalog.PartVerbs())
	}
	if v.Status {
		addSubresource("status", *d.ResponseKind, catalog.PartVerbs())
	}
	return d
}

func encodeOnce(groups []apidiscoveryv2.APIGroupDiscovery) func() ([]byte, error) {
	return sync.OnceValues(func() ([]byte, error) {
		return json.Marshal(apidiscoveryv2.APIGroupDiscoveryList{
			TypeMeta: metav1.TypeMeta{APIVersion: apidiscoveryv2.SchemeGroupVersion.String(), Kind: "APIGroupDiscoveryList"},
			Items:    append([]apidiscoveryv2.APIGroupDiscovery{}, groups...), // never null
		})
	})
}
