package filters

import (
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters/request"
)

// lastWords is how long a connection stays usable once its request has failed,
// so that the client can be told why.
const lastWords = time.Second

// deadline returns when a request must end, or the zero time for never.
func deadline(info *request.Info, timeout time.Duration) (time.Time, error) {
	if info.LongRunning {
		return time.Time{}, nil
	}
	if text := info.Query.Get("timeout"); text != "" {
		asked, err := time.ParseDuration(text)
		if err != nil {
			return time.Time{}, apierrors.NewBadRequest(fmt.Sprintf("invalid timeout %q in the URL; give a duration such as 30s", text))
		}
		if asked > 0 && (asked < timeout || timeout < 0) {
			timeout = asked
		}
	}
	if timeout < 0 {
		return time.Time{}, nil
	}
	return time.Now().Add(timeout), nil
}

// limitBody ends the reading of a slow body, which a context cannot interrupt.
func limitBody(w http.ResponseWriter, r *http.Request, deadline time.Time) {
	if r.ContentLength != 0 {
		_ = http.NewResponseController(w).SetReadDeadline(deadline) // fails only where there is no connection
	}
}

// limitReply ends the writing to a client that does not read.
func limitReply(w http.ResponseWriter, deadline time.Time) {
	_ = http.NewResponseController(w).SetWriteDeadline(deadline.Add(lastWords)) // fails only where there is no connection
}
