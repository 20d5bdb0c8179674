package router

import (
	"net/http"
	"net/url"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

// mask stands for a credential in a path.
const mask = "REDACTED"

// Parse is request.Parse, with what the catalog says of paths: it follows aliases,
// and masks credentials. With an error, the Info holds only the path to log.
func (r *Router) Parse(req *http.Request) (*request.Info, error) {
	info, err := r.resolve(req)
	if err == nil {
		if info.Rest != "" {
			r.maskSecret(info)
		}
		return info, nil
	}
	// A request that is refused for its spelling may hold a good secret all the same.
	tidy := path.Clean("/" + strings.ToValidUTF8(strings.ReplaceAll(req.URL.Path, "\x00", "?"), "?"))
	if meant, _ := r.resolve(&http.Request{Method: http.MethodGet, URL: &url.URL{Path: tidy}}); meant != nil && meant.Rest != "" && r.maskSecret(meant) {
		return &request.Info{Path: meant.Path}, err
	}
	return nil, err
}

func (r *Router) resolve(req *http.Request) (*request.Info, error) {
	info, err := request.Parse(req)
	if err != nil || info.Resource != "" {
		return info, err
	}
	alias := r.cfg.Catalog.Table().Alias(info.Path)
	if alias == nil {
		return info, nil
	}
	first := alias.Groups[0]
	own := path.Join("/apis", first.Group, first.Version)
	if first.Group == "" {
		own = "/api/" + first.Version
	}
	found, err := request.Parse(&http.Request{Method: req.Method, URL: &url.URL{Path: own + info.Path[len(alias.Path):], RawQuery: req.URL.RawQuery}})
	if err != nil {
		return nil, err
	}
	found.Path, found.PathAlias = info.Path, alias.Path
	r.findGroup(found, alias)
	return found, nil
}

// findGroup leaves a resource that none of the groups has in the first.
func (r *Router) findGroup(info *request.Info, alias *installers.PathAlias) {
	table := r.cfg.Catalog.Table()
	for _, gv := range alias.Groups {
		v := table.Served(gv.WithResource(info.Resource))
		if v == nil {
			continue
		}
		info.Group, info.Version = gv.Group, gv.Version
		// Old paths had one name for both forms of a review.
		if local := "local" + info.Resource; info.Namespace != "" && !v.Resource.Namespaced && table.Served(gv.WithResource(local)) != nil {
			info.Resource = local
		}
		return
	}
}

// maskSecret also masks what follows a subresource that is not served, since its
// plugin may only be turned off.
func (r *Router) maskSecret(info *request.Info) (masked bool) {
	if v := r.cfg.Catalog.Table().Served(schema.GroupVersionResource{Group: info.Group, Version: info.Version, Resource: info.Resource}); v != nil {
		if sub := v.Subresource(info.Subresource); sub != nil && !sub.SecretPath {
			return false
		}
	}
	info.Path = strings.TrimSuffix(info.Path, info.Rest) + mask
	return true
}

// NameIsNamespace reports whether the object that info names stands for a namespace.
func (r *Router) NameIsNamespace(info *request.Info) bool {
	resource := r.cfg.Catalog.Table().Resource(schema.GroupResource{Group: info.Group, Resource: info.Resource})
	return resource != nil && resource.NameIsNamespace
}
