package router

import (
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (r *Router) serveIndex(w http.ResponseWriter, req *http.Request) {
	if r.cfg.Console != "" {
		w.Header().Add("Vary", "Accept")
		if strings.Contains(req.Header.Get("Accept"), "text/html") {
			http.Redirect(w, req, r.cfg.Console, http.StatusFound)
			return
		}
	}
	paths := []string{"/openapi/v2", "/openapi/v3", "/swaggerapi/"}
	_ = chi.Walk(r.fixed, func(_, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error { // never fails
		if last := pattern[len(pattern)-1]; last != '*' && last != '}' && last != '/' {
			paths = append(paths, pattern)
		}
		return nil
	})
	table := r.cfg.Catalog.Table()
	for _, resource := range table.Resources() {
		for _, v := range resource.All {
			switch {
			case table.Served(v.GVR()) == nil:
			case resource.Group == "":
				paths = append(paths, path.Join("/api", v.Name))
			default:
				paths = append(paths, path.Join("/apis", resource.Group), path.Join("/apis", v.APIVersion))
			}
		}
	}
	for _, route := range table.Routes() {
		paths = append(paths, route.Path)
	}
	slices.Sort(paths)
	writeJSON(w, metav1.RootPaths{Paths: slices.Compact(paths)})
}

func (r *Router) serveVersion(w http.ResponseWriter, _ *http.Request) { writeJSON(w, r.cfg.Version) }

func writeJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // fails only when the client has gone
}
