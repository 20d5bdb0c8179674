package rest

import (
	"context"
	"net/http"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core/internal/audit"
	"github.com/outrigger-project/outrigger/filters/request"
)

func (x *exchange) fail(ctx context.Context, err error) {
	status := x.statusOf(ctx, err)
	x.w.Header().Set("X-Content-Type-Options", "nosniff")
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		x.w.Header().Set("Retry-After", strconv.Itoa(int(status.Details.RetryAfterSeconds)))
	}
	if x.replyStatus(int(status.Code), status) != nil {
		request.Fail(x.w, err)
	}
}

// statusOf returns what the client is told of err, and logs what is not its fault.
func (x *exchange) statusOf(ctx context.Context, err error) *metav1.Status {
	status := request.StatusOf(err)
	if status.Code == http.StatusInternalServerError && ctx.Err() == nil {
		x.Log.ErrorContext(ctx, "request failed", "id", x.info.ID, "verb", x.info.Verb, "path", x.info.Path, "error", x.loggable(err))
	}
	return &status
}

// loggable withholds an error that may quote a secret: a hook's or a webhook's can.
func (x *exchange) loggable(err error) error {
	switch {
	case x.ref.Version == nil:
		return err
	case x.info.Resource == "tokenreviews", x.info.Subresource == "token", x.info.Resource == "changesets" && x.info.Name == "" && x.info.Verb == "create":
		return audit.ErrWithheld
	}
	return audit.Discreet(x.ref.Version.Resource, err)
}
