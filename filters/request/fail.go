package request

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Fail answers with StatusOf(err), as JSON.
func Fail(w http.ResponseWriter, err error) {
	status := StatusOf(err)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(status.Details.RetryAfterSeconds)))
	}
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status) // fails only when the client has gone
}

// StatusOf returns what a client is told of err: the status of an apierrors
// error, 504 for an ended context or a passed deadline, and 500 for anything else.
func StatusOf(err error) metav1.Status {
	var status metav1.Status
	var known apierrors.APIStatus
	switch {
	case errors.As(err, &known):
		status = known.Status()
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled), errors.Is(err, os.ErrDeadlineExceeded):
		status = apierrors.NewTimeoutError("the request did not finish in time: "+err.Error(), 0).Status()
	default:
		status = apierrors.NewInternalError(err).Status()
	}
	status.APIVersion, status.Kind, status.Status = "v1", "Status", metav1.StatusFailure
	if status.Code < http.StatusBadRequest || status.Code > 599 {
		status.Code = http.StatusInternalServerError
	}
	return status
}
