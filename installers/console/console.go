// Package console serves the web console. It is static files and nothing else: the
// page calls the ordinary API, with its user's own rights.
//
// The files in dist are built from those in web, by make console.
package console

import (
	"compress/gzip"
	"context"
	_ "embed" // for the files
	"encoding/hex"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/accept"
)

// Path is where the console is served. As core.ConsoleConfig.URL, it has browsers
// sent there.
const Path = "/console/"

// As strings, the files stay in the executable's own pages, and cost no heap.
var (
	//go:embed dist/index.html.gz
	page string
	//go:embed dist/console.js.gz
	script string
	//go:embed dist/console.css.gz
	styles string
	//go:embed dist/icon.svg.gz
	icon string
	//go:embed dist/licenses.txt.gz
	licenses string
)

// policy lets the page load its own files and call its own server. With no Trusted
// Types policy allowed, the browser refuses to turn any string into markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// New returns the console's installer. It belongs among core.Config's unprotected
// ones, since a browser loads the page before it has signed in.
func New() installers.APIInstaller {
	return installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		c.Routes = append(c.Routes,
			installers.Route{Path: Path, Handler: http.HandlerFunc(serve)},
			installers.Route{Path: strings.TrimSuffix(Path, "/"), Handler: http.RedirectHandler(Path, http.StatusFound)},
		)
		return []string{"the web console at " + Path}, nil
	})
}

func find(name string) (gzipped, mediaType string) {
	switch name {
	case "":
		return page, "text/html"
	case "console.js":
		return script, "text/javascript"
	case "console.css":
		return styles, "text/css"
	case "icon.svg":
		return icon, "image/svg+xml"
	case "licenses.txt":
		return licenses, "text/plain"
	}
	return "", ""
}

func serve(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", policy)
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("X-Content-Type-Options", "nosniff")

	switch gzipped, mediaType := find(strings.TrimPrefix(r.URL.Path, Path)); {
	case gzipped == "":
		http.Error(w, "the console has no such file; it starts at "+Path, http.StatusNotFound)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		h.Set("Allow", "GET, HEAD")
		http.Error(w, "the console's files can only be read", http.StatusMethodNotAllowed)
	default:
		h.Set("Content-Type", mediaType+"; charset=utf-8")
		send(w, r, gzipped)
	}
}

// send has the browser ask again each time, so that an upgrade shows at once.
func send(w http.ResponseWriter, r *http.Request, gzipped string) {
	// A gzip file ends in the checksum and the length of its content.
	tag := `"` + hex.EncodeToString([]byte(gzipped[len(gzipped)-8:])) + `"`
	h := w.Header()
	h.Set("ETag", "W/"+tag)
	h.Set("Cache-Control", "no-cache")
	h.Add("Vary", "Accept-Encoding")

	// A write fails only when the client has gone.
	switch {
	case strings.Contains(r.Header.Get("If-None-Match"), tag):
		w.WriteHeader(http.StatusNotModified)
	case accept.Gzip(r):
		h.Set("Content-Encoding", "gzip")
		h.Set("Content-Length", strconv.Itoa(len(gzipped)))
		_, _ = io.WriteString(w, gzipped)
	default:
		plain, err := gzip.NewReader(strings.NewReader(gzipped))
		if err != nil {
			http.Error(w, "the console's files are damaged; run make console, and build again", http.StatusInternalServerError)
			return
		}
		_, _ = io.Copy(w, plain)
	}
}
