// Package openapi describes the served APIs: in OpenAPI v3, with a document per
// group version, and in OpenAPI v2, all in one.
//
// A document is named by a hash of what it is made from, so that the index and
// "not modified" cost no parsing. It is rendered only when a client needs its
// bytes, one kind at a time, and is then kept compressed for a short while.
package openapi

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/munnerz/goautoneg"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/apierr"
)

const (
	pathV2 = "/openapi/v2"
	pathV3 = "/openapi/v3"

	mediaJSON     = "application/json"
	mediaProtobuf = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf"
	// Clients ask for this name, but cannot parse it in a Content-Type.
	mediaProtobufAlias = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf"

	cacheRevalidate = "no-cache, private"
	cacheForever    = "private, max-age=31536000, immutable"
)

// Handler serves /openapi/v2, /openapi/v3 and what lies below the latter.
type Handler struct {
	catalog  *catalog.Catalog
	renderer *renderer

	mu     sync.Mutex
	latest *shelf
}

// New returns a handler whose documents state the server's version. It logs the
// schemas that it cannot publish, and describes their kinds as free-form.
func New(c *catalog.Catalog, serverVersion string, log *slog.Logger) *Handler {
	return &Handler{catalog: c, renderer: newRenderer(serverVersion, log)}
}

func (h *Handler) shelf() *shelf {
	h.mu.Lock()
	defer h.mu.Unlock()
	if table := h.catalog.Table(); h.latest == nil || h.latest.table != table {
		h.latest = newShelf(table, h.renderer)
	}
	return h.latest
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !readOnly(w, r) {
		return
	}
	s, path := h.shelf(), strings.TrimSuffix(r.URL.Path, "/")
	offers := s.documents[path]
	if offers == nil {
		refuseUnknown(w)
		return
	}
	doc := negotiate(r.Header.Get("Accept"), offers)
	if doc == nil {
		request.Fail(w, apierr.New(http.StatusNotAcceptable, metav1.StatusReasonNotAcceptable, "none of the accepted media types is served; accept "+mediaJSON))
		return
	}
	switch hash := r.URL.Query().Get("hash"); hash {
	case "":
		doc.serve(w, r, cacheRevalidate)
	case doc.hash():
		doc.serve(w, r, cacheForever)
	default:
		// The target changes again with the next schema, so it must not be kept.
		w.Header().Set("Cache-Control", "no-store")
		http.Redirect(w, r, path+"?hash="+doc.hash(), http.StatusMovedPermanently)
	}
}

// ServeIndex serves /swaggerapi/, a list of the documents' paths. Anyone may
// read it, so it neither shows nor loads anything else.
func (h *Handler) ServeIndex(w http.ResponseWriter, r *http.Request) {
	if !readOnly(w, r) {
		return
	}
	if strings.TrimSuffix(r.URL.Path, "/") != "/swaggerapi" {
		refuseUnknown(w)
		return
	}
	w.Header().Set("Content-Type", mediaJSON)
	w.Header().Set("Cache-Control", cacheRevalidate)
	_ = json.NewEncoder(w).Encode(metav1.RootPaths{Paths: h.shelf().paths}) // fails only when the client has gone
}

// negotiate returns the client's first choice among offers, or nil.
func negotiate(accept string, offers []*document) *document {
	if accept == "" {
		return offers[0]
	}
	for _, choice := range goautoneg.ParseAccept(strings.ReplaceAll(accept, mediaProtobufAlias, mediaProtobuf)) {
		media := choice.Type + "/" + choice.SubType
		for _, doc := range offers {
			if choice.Q > 0 && (media == doc.media || media == "application/*" || media == "*/*") {
				return doc
			}
		}
	}
	return nil
}

// readOnly reports whether r only reads, and else refuses it.
func readOnly(w http.ResponseWriter, r *http.Request) bool {
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return true
	}
	w.Header().Set("Allow", "GET, HEAD")
	request.Fail(w, apierr.New(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed, "OpenAPI documents can only be read"))
	return false
}

func refuseUnknown(w http.ResponseWriter) {
	request.Fail(w, apierr.New(http.StatusNotFound, metav1.StatusReasonNotFound, "the server could not find the requested resource; "+pathV3+" lists the documents"))
}
