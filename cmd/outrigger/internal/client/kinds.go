package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is one version of a resource that the server has.
type Kind struct {
	schema.GroupVersionKind
	Plural     string
	Namespaced bool

	singular   string
	shortNames []string
}

// Path returns that of an object, or of its collection if name is empty.
func (k Kind) Path(namespace, name string) string {
	path := "/api/" + k.Version
	if k.Group != "" {
		path = "/apis/" + k.Group + "/" + k.Version
	}
	if k.Namespaced {
		path += "/namespaces/" + url.PathEscape(namespace)
	}
	return strings.TrimSuffix(path+"/"+k.Plural+"/"+url.PathEscape(name), "/")
}

// Kinds are in the server's order of preference.
type Kinds []Kind

// Kinds asks what the server has.
func (c *Client) Kinds(ctx context.Context) (all Kinds, _ error) {
	const aggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
	for _, path := range []string{"/api", "/apis"} {
		var groups apidiscoveryv2.APIGroupDiscoveryList
		if err := c.do(ctx, http.MethodGet, path, aggregated, nil, &groups); err != nil {
			return nil, err
		}
		for _, group := range groups.Items {
			for _, version := range group.Versions {
				for _, r := range version.Resources {
					if r.ResponseKind != nil {
						all = append(all, Kind{
							GroupVersionKind: schema.GroupVersionKind{Group: group.Name, Version: version.Version, Kind: r.ResponseKind.Kind},
							Plural:           r.Resource, Namespaced: r.Scope == apidiscoveryv2.ScopeNamespace,
							singular: r.SingularResource, shortNames: r.ShortNames,
						})
					}
				}
			}
		}
	}
	return all, nil
}

// Of returns the preferred version of a kind, if the server has it.
func (all Kinds) Of(kind schema.GroupKind) (Kind, bool) {
	i := slices.IndexFunc(all, func(k Kind) bool { return k.GroupKind() == kind })
	if i < 0 {
		return Kind{}, false
	}
	return all[i], true
}

// Named returns the kind that kubectl would take typed for: a plural, a singular, a kind
// or a short name, in any case, which .GROUP or .VERSION.GROUP may follow.
func (all Kinds) Named(typed string) (Kind, error) {
	full, short := schema.ParseResourceArg(strings.ToLower(typed))
	readings := []schema.GroupVersionResource{short.WithVersion("")}
	if full != nil {
		readings = slices.Insert(readings, 0, *full)
	}
	for _, r := range readings {
		named := func(k Kind) bool {
			return r.Resource == k.Plural || r.Resource == k.singular || r.Resource == strings.ToLower(k.Kind)
		}
		abbreviated := func(k Kind) bool { return slices.Contains(k.shortNames, r.Resource) }
		inGroup := func(k Kind) bool { return r.Group == "" || r.Group == k.Group }
		inPrefix := func(k Kind) bool { return strings.HasPrefix(k.Group, r.Group) }
		for _, fits := range [][2]func(Kind) bool{{named, inGroup}, {abbreviated, inGroup}, {named, inPrefix}, {abbreviated, inPrefix}} {
			for _, k := range all {
				if fits[0](k) && fits[1](k) && (r.Version == "" || r.Version == k.Version) {
					return k, nil
				}
			}
		}
	}
	return Kind{}, fmt.Errorf("the server has no kind %q; kubectl api-resources lists those that it has", typed)
}

// Object reads KIND/NAME.
func (all Kinds) Object(typed string) (_ Kind, name string, _ error) {
	typedKind, name, _ := strings.Cut(typed, "/")
	if typedKind == "" || name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
		return Kind{}, "", fmt.Errorf("%q is not a kind and a name; write them as in configmap/motd, and give a namespace with -n", typed)
	}
	kind, err := all.Named(typedKind)
	return kind, name, err
}
