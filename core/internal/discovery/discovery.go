// Package discovery tells clients which groups, versions and resources the
// server has, in both of Kubernetes' forms: the classic one, with a document per
// group version, and the aggregated one, with everything at /api and /apis.
package discovery

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/munnerz/goautoneg"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/apierr"
)

const (
	mediaJSON = "application/json"
	mediaYAML = "application/yaml"
	// Clients pick their decoder by these parameters of the Content-Type.
	aggregatedParams = ";g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
)

// New returns the handler of /api, /api/VERSION, /apis, /apis/GROUP and
// /apis/GROUP/VERSION, with or without a trailing slash.
func New(c *catalog.Catalog) http.Handler { return &handler{catalog: c} }

type handler struct {
	catalog *catalog.Catalog

	mu     sync.Mutex
	latest *listing
}

func (h *handler) listing() *listing {
	h.mu.Lock()
	defer h.mu.Unlock()
	if table := h.catalog.Table(); h.latest == nil || h.latest.table != table {
		h.latest = newListing(table)
	}
	return h.latest
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		request.Fail(w, apierr.New(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed, "discovery can only be read"))
		return
	}
	l := h.listing()
	path := strings.TrimSuffix(r.URL.Path, "/")
	aggregate := l.aggregated[path]
	media, aggregated := negotiate(r.Header.Get("Accept"), aggregate != nil)
	if media == "" {
		request.Fail(w, apierr.New(http.StatusNotAcceptable, metav1.StatusReasonNotAcceptable, "only the following media types are accepted: "+mediaJSON+", "+mediaYAML))
		return
	}

	var body []byte
	var err error
	if aggregated {
		body, err = aggregate()
		w.Header().Set("Content-Type", media+aggregatedParams)
	} else if doc := l.classic(path, r.Host); doc != nil {
		body, err = json.Marshal(doc)
		w.Header().Set("Content-Type", media)
	} else {
		request.Fail(w, apierr.New(http.StatusNotFound, metav1.StatusReasonNotFound, "the server could not find the requested resource"))
		return
	}
	if err == nil && media == mediaYAML {
		body, err = yaml.JSONToYAML(body)
	}
	if err != nil {
		request.Fail(w, fmt.Errorf("encode discovery: %w", err))
		return
	}
	// Clients may keep the document, but must ask whether it is still current.
	w.Header().Set("Cache-Control", "no-cache, private")
	w.Header().Set("ETag", fmt.Sprintf(`"%X"`, sha256.Sum256(body)))
	w.Header().Add("Vary", "Accept")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}

// negotiate returns the client's first choice that can be met, or no media type.
func negotiate(accept string, canAggregate bool) (media string, aggregated bool) {
	if accept == "" {
		return mediaJSON, false
	}
	for _, choice := range goautoneg.ParseAccept(accept) {
		p := choice.Params
		aggregated = canAggregate && p["g"] == "apidiscovery.k8s.io" && p["v"] == "v2" && p["as"] == "APIGroupDiscoveryList"
		if choice.Q == 0 || p["as"] != "" && !aggregated {
			continue
		}
		switch choice.Type + "/" + choice.SubType {
		case mediaJSON, "application/*", "*/*":
			return mediaJSON, aggregated
		case mediaYAML:
			return mediaYAML, aggregated
		}
	}
	return "", false
}
