package discovery

import (
	"strings"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// classic returns the document at path, or nil. Host is where the client found
// the server.
func (l *listing) classic(path, host string) runtime.Object {
	switch path {
	case "/api":
		return l.coreVersions(host)
	case "/apis":
		return l.groupList()
	}
	if version, ok := strings.CutPrefix(path, "/api/"); ok && len(l.core) > 0 {
		return resourceList(&l.core[0], version)
	}
	name, version, versioned := strings.Cut(strings.TrimPrefix(path, "/apis/"), "/")
	for i := range l.named {
		switch group := &l.named[i]; {
		case group.Name != name:
		case versioned:
			return resourceList(group, version)
		default:
			doc := classicGroup(group)
			doc.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroup"}
			return &doc
		}
	}
	return nil
}

func (l *listing) coreVersions(host string) *metav1.APIVersions {
	doc := &metav1.APIVersions{
		TypeMeta:                   metav1.TypeMeta{Kind: "APIVersions"},
		Versions:                   []string{},
		ServerAddressByClientCIDRs: []metav1.ServerAddressByClientCIDR{{ClientCIDR: "0.0.0.0/0", ServerAddress: host}},
	}
	for _, group := range l.core {
		for _, v := range group.Versions {
			doc.Versions = append(doc.Versions, v.Version)
		}
	}
	return doc
}

func (l *listing) groupList() *metav1.APIGroupList {
	doc := &metav1.APIGroupList{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroupList"},
		Groups:   make([]metav1.APIGroup, len(l.named)),
	}
	for i := range l.named {
		doc.Groups[i] = classicGroup(&l.named[i])
	}
	return doc
}

func classicGroup(group *apidiscoveryv2.APIGroupDiscovery) metav1.APIGroup {
	doc := metav1.APIGroup{Name: group.Name}
	for _, v := range group.Versions {
		doc.Versions = append(doc.Versions, metav1.GroupVersionForDiscovery{GroupVersion: group.Name + "/" + v.Version, Version: v.Version})
	}
	doc.PreferredVersion = doc.Versions[0]
	return doc
}

func resourceList(group *apidiscoveryv2.APIGroupDiscovery, version string) runtime.Object {
	for _, v := range group.Versions {
		if v.Version != version {
			continue
		}
		gv := schema.GroupVersion{Group: group.Name, Version: version}
		doc := &metav1.APIResourceList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: gv.String()}
		for i := range v.Resources {
			doc.APIResources = append(doc.APIResources, classicResources(gv, &v.Resources[i])...)
		}
		return doc
	}
	return nil
}

// classicResources returns the entries of a resource and of its subresources.
func classicResources(gv schema.GroupVersion, r *apidiscoveryv2.APIResourceDiscovery) []metav1.APIResource {
	namespaced := r.Scope == apidiscoveryv2.ScopeNamespace
	entries := []metav1.APIResource{{
		Name:         r.Resource,
		SingularName: r.SingularResource,
		Namespaced:   namespaced,
		Kind:         r.ResponseKind.Kind,
		Verbs:        r.Verbs,
		ShortNames:   r.ShortNames,
		Categories:   r.Categories,
	}}
	for _, sub := range r.Subresources {
		kind := sub.ResponseKind
		entry := metav1.APIResource{Name: r.Resource + "/" + sub.Subresource, Namespaced: namespaced, Kind: kind.Kind, Verbs: sub.Verbs}
		if kind.Group != gv.Group || kind.Version != gv.Version {
			entry.Group, entry.Version = kind.Group, kind.Version
		}
		entries = append(entries, entry)
	}
	return entries
}
