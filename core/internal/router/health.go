package router

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

// checkTimeout bounds all checks of one probe.
const checkTimeout = 5 * time.Second

// health serves a probe as Kubernetes does: /ROOT, /ROOT/CHECK, ?verbose and
// ?exclude=CHECK. Only those who have signed in learn why a check fails.
func health(root string, all func() []installers.Check) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		info, only := request.From(r.Context()), chi.URLParam(r, "check")
		ctx, cancel := context.WithTimeout(r.Context(), checkTimeout)
		defer cancel()
		var report strings.Builder
		failed := false
		for _, check := range all() {
			if only != "" && check.Name != only {
				continue
			}
			if slices.Contains(info.Query["exclude"], check.Name) {
				fmt.Fprintf(&report, "[+]%s excluded: ok\n", check.Name)
			} else if err := check.Ready(ctx); err == nil {
				fmt.Fprintf(&report, "[+]%s ok\n", check.Name)
			} else {
				failed = true
				fmt.Fprintf(&report, "[-]%s failed: %s\n", check.Name, reason(info, err))
			}
		}
		switch {
		case only != "" && report.Len() == 0:
			notFound(w, r)
		case failed:
			WriteText(w, http.StatusInternalServerError, report.String()+root+" check failed\n")
		case info.Query.Has("verbose"):
			WriteText(w, http.StatusOK, report.String()+root+" check passed\n")
		default:
			WriteText(w, http.StatusOK, "ok")
		}
	}
}

func reason(info *request.Info, err error) string {
	if info.User.Name == request.Anonymous {
		return "reason withheld"
	}
	return strings.Join(strings.Fields(err.Error()), " ")
}

// serveReady is the probe of load balancers that read only the code.
func (r *Router) serveReady(w http.ResponseWriter, req *http.Request) {
	ctx, cancel := context.WithTimeout(req.Context(), checkTimeout)
	defer cancel()
	if slices.ContainsFunc(r.cfg.Ready(), func(c installers.Check) bool { return c.Ready(ctx) != nil }) {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	WriteText(w, http.StatusOK, "ok")
}

// WriteText answers in plain text.
func WriteText(w http.ResponseWriter, code int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(code)
	_, _ = io.WriteString(w, text) // fails only when the client has gone
}
