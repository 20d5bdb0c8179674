package login

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/outrigger-project/outrigger/installers/openshift/login/internal/password"
)

// refusal is an error as OAuth words it.
type refusal struct {
	status      int
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (r *refusal) Error() string { return r.Description }

func refuse(code, format string, args ...any) *refusal {
	return &refusal{status: http.StatusBadRequest, Code: code, Description: fmt.Sprintf(format, args...)}
}

func (r *refusal) withStatus(status int) *refusal {
	r.status = status
	return r
}

// fail tells a stranger nothing of the server's own faults.
func (l *login) fail(w http.ResponseWriter, r *http.Request, err error) {
	reply, ok := errors.AsType[*refusal](err)
	if wait, limited := errors.AsType[*password.WaitError](err); limited {
		pause := int(math.Ceil(wait.Wait.Seconds()))
		w.Header().Set("Retry-After", strconv.Itoa(pause))
		reply = refuse("temporarily_unavailable", "%s; try again in %d s", wait.Cause, pause).withStatus(http.StatusTooManyRequests)
	} else if !ok {
		if r.Context().Err() == nil && !errors.Is(err, password.ErrUnavailable) { // that one is logged once
			l.log.Error("a login could not be completed", "path", r.URL.Path, "error", err)
		}
		reply = refuse("server_error", "the server cannot log anyone in for now; its log says why").withStatus(http.StatusServiceUnavailable)
	}
	writeJSON(w, reply.status, reply)
}
