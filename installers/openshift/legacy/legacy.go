// Package legacy serves the OpenShift resources under /oapi/v1 and /osapi/v1beta3,
// for old scripts and old webhook URLs. Both are aliases, with the schemas of v1.
package legacy

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// Config turns the prefixes off. The zero value serves both.
type Config struct {
	_ [0]func() // not comparable, so that it can gain any field

	// DisableOAPI leaves out /oapi and all below it.
	DisableOAPI bool
	// DisableOSAPI leaves out /osapi and all below it.
	DisableOSAPI bool
}

// New returns the installer of the prefixes. They lead to whichever areas are installed beside it.
func New(cfg Config) installers.APIInstaller {
	return installers.APIInstallFunc(func(_ context.Context, c *installers.Container) (lines []string, _ error) {
		if !cfg.DisableOAPI {
			lines = append(lines, install(c, "/oapi/v1"))
		}
		if !cfg.DisableOSAPI {
			lines = append(lines, install(c, "/osapi/v1beta3"))
		}
		return lines, nil
	})
}

func install(c *installers.Container, prefix string) (line string) {
	alias := installers.PathAlias{Path: prefix}
	for _, label := range slices.Sorted(maps.Keys(kit.Resources())) {
		alias.Groups = append(alias.Groups, schema.GroupVersion{Group: kit.Group(label), Version: kit.Version})
	}
	versions := func(context.Context) (*metav1.APIVersions, error) {
		return &metav1.APIVersions{
			TypeMeta: metav1.TypeMeta{Kind: "APIVersions"}, Versions: []string{path.Base(prefix)},
			ServerAddressByClientCIDRs: []metav1.ServerAddressByClientCIDR{},
		}, nil
	}
	resources := func(ctx context.Context) (*metav1.APIResourceList, error) { return list(ctx, c.Client, alias) }
	c.PathAliases = append(c.PathAliases, alias)
	c.Routes = append(c.Routes,
		installers.Route{Path: path.Dir(prefix), Handler: document(versions)},
		installers.Route{Path: prefix, Handler: document(resources)})
	return "the OpenShift resources by their old paths at " + prefix
}

// list gathers the discovery documents of the alias' groups.
func list(ctx context.Context, client *installers.Client, alias installers.PathAlias) (*metav1.APIResourceList, error) {
	all := &metav1.APIResourceList{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: path.Base(alias.Path), APIResources: []metav1.APIResource{},
	}
	for _, gv := range alias.Groups {
		var group metav1.APIResourceList
		if err := client.Call(ctx, http.MethodGet, "/apis/"+gv.String(), nil, &group); err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		all.APIResources = append(all.APIResources, group.APIResources...)
	}
	return all, nil
}

// document serves what build returns, as JSON.
func document[T any](build func(context.Context) (*T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			request.Fail(w, apierrors.NewGenericServerResponse(http.StatusMethodNotAllowed, r.Method, schema.GroupResource{}, "", "", 0, false))
			return
		}
		content, err := build(r.Context())
		if err != nil {
			request.Fail(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(content) // fails only when the client has gone
	}
}
