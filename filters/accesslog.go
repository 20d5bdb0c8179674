package filters

import (
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/outrigger-project/outrigger/filters/request"
)

// logAccess leaves out the query and the headers, where credentials may be.
func logAccess(log *slog.Logger, r *http.Request, out *response, start time.Time) {
	info := out.info
	attrs := []slog.Attr{
		slog.String("id", info.ID),
		slog.String("method", r.Method),
		slog.String("path", info.Path),
		slog.String("verb", info.Verb),
		slog.Int("status", out.status),
		slog.Int64("bytes", out.written),
		slog.Duration("took", time.Since(start)),
		slog.String("source", r.RemoteAddr),
	}
	if info.User != nil {
		attrs = append(attrs, slog.String("user", info.User.Name))
	}
	if info.Impersonator != nil {
		attrs = append(attrs, slog.String("impersonator", info.Impersonator.Name))
	}
	log.LogAttrs(r.Context(), slog.LevelDebug, "request", attrs...)
}

// isProbe reports whether info is a health check's.
func isProbe(info *request.Info) bool {
	root, _, _ := strings.Cut(strings.TrimPrefix(info.Path, "/"), "/")
	return info.Verb == "get" && (root == "healthz" || root == "livez" || root == "readyz")
}
