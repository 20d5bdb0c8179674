package filters

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/outrigger-project/outrigger/internal/routine"
)

// logAccess leaves out the query and the headers, where credentials may be.
func logAccess(log *slog.Logger, r *http.Request, out *response, start time.Time) {
	info := out.info
	if routine.Probe(info) || routine.Renewal(info) && out.status < http.StatusBadRequest {
		return
	}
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
