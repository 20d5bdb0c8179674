package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core/internal/audit"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/webhook"
	"github.com/outrigger-project/outrigger/core/internal/webhook/configuration"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/clip"
)

// maxWarningBytes bounds each of a webhook's warnings, which end up in headers.
const maxWarningBytes = 1024

// callError says that a webhook gave no usable answer, as opposed to a refusal.
// The failure policy decides what comes of it.
type callError struct{ error }

// send returns the patch, if any, of a webhook that allows the write. Dry runs
// are sent too: a stored webhook has promised that they have no side effects.
func (a *Webhooks) send(ctx context.Context, c *call) (patch []byte, err error) {
	h := c.hook
	version, _ := webhook.ReviewVersion(h.AdmissionReviewVersions)
	review := &admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.GroupName + "/" + version, Kind: "AdmissionReview"},
		Request:  c.request,
	}
	var reply admissionv1.AdmissionReview
	if err := a.cfg.Caller.Call(ctx, configuration.Endpoint(&h.Webhook), time.Duration(*h.TimeoutSeconds)*time.Second, review, &reply); err != nil {
		return nil, callError{fmt.Errorf("failed to call webhook: %w", err)}
	}
	if err := checkReply(review, &reply, h.mutates()); err != nil {
		return nil, callError{fmt.Errorf("received invalid webhook response: %w", err)}
	}
	for _, warning := range reply.Response.Warnings {
		if warning != "" {
			request.Warn(ctx, clip.Text(warning, maxWarningBytes))
		}
	}
	if !reply.Response.Allowed {
		return nil, denial(h.Name, reply.Response.Result)
	}
	return reply.Response.Patch, nil
}

func checkReply(review, reply *admissionv1.AdmissionReview, mutating bool) error {
	response := reply.Response
	if response == nil {
		return errors.New("webhook response was absent")
	}
	switch patched, typed := len(response.Patch) > 0, response.PatchType != nil; {
	case review.APIVersion != admissionv1.SchemeGroupVersion.String():
		return nil // v1beta1 promised no more
	case response.UID != review.Request.UID:
		return fmt.Errorf("expected response.uid=%q, got %q", review.Request.UID, response.UID)
	case reply.TypeMeta != review.TypeMeta:
		return fmt.Errorf("expected webhook response of %v, got %v", review.GroupVersionKind(), reply.GroupVersionKind())
	case !mutating && patched:
		return errors.New("validating webhook may not return response.patch")
	case !mutating && typed:
		return errors.New("validating webhook may not return response.patchType")
	case patched && !typed:
		return errors.New("webhook returned response.patch but not response.patchType")
	case typed && !patched:
		return errors.New("webhook returned response.patchType but not response.patch")
	case typed && *response.PatchType != admissionv1.PatchTypeJSONPatch:
		return fmt.Errorf("unsupported patch type %q", *response.PatchType)
	}
	return nil
}

// denial passes on a webhook's own Status, made sure to read as a failure.
func denial(name string, given *metav1.Status) error {
	status := *cmp.Or(given, &metav1.Status{})
	status.Status = metav1.StatusFailure
	if status.Code < http.StatusBadRequest || status.Code > 599 {
		status.Code = http.StatusBadRequest
	}
	why := " without explanation"
	if text := cmp.Or(status.Message, string(status.Reason)); text != "" {
		why = ": " + text
	}
	status.Message = fmt.Sprintf("admission webhook %q denied the request%s", name, why)
	return &apierrors.StatusError{ErrStatus: status}
}

// applyFailurePolicy returns what the client is told of err, which may be nil.
func (a *Webhooks) applyFailurePolicy(ctx context.Context, h *hook, w *registry.Write, err error) error {
	failure, ok := errors.AsType[callError](err)
	switch {
	case !ok:
		return err
	case ctx.Err() != nil: // the request's own time is up, whatever the policy
		return fmt.Errorf("call webhook %q: %w", h.Name, ctx.Err())
	case !h.failsOpen():
		return apierrors.NewInternalError(fmt.Errorf("failed calling webhook %q: %w", h.Name, failure))
	}
	a.cfg.Log.Warn("an admission webhook failed, and its failurePolicy lets the write pass", "webhook", h.Name, "error", audit.Discreet(w.Ref.Version.Resource, failure))
	return nil
}
