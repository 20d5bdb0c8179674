package filters

import (
	"net/http"
	"time"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/timeout"
)

// deadline returns when a request must end, or the zero time for never.
func deadline(info *request.Info, bound time.Duration) (time.Time, error) {
	if info.LongRunning {
		return time.Time{}, nil
	}
	left, err := timeout.Of(info.Query, bound)
	if err != nil || left < 0 {
		return time.Time{}, err
	}
	return time.Now().Add(left), nil
}

// limitBody ends the reading of a slow body, which a context cannot interrupt.
func limitBody(w http.ResponseWriter, r *http.Request, deadline time.Time) {
	if r.ContentLength != 0 {
		_ = http.NewResponseController(w).SetReadDeadline(deadline) // fails only where there is no connection
	}
}

// limitReply ends the writing to a client that does not read.
func limitReply(w http.ResponseWriter, deadline time.Time) {
	_ = http.NewResponseController(w).SetWriteDeadline(deadline.Add(timeout.LastWords)) // fails only where there is no connection
}
