package changes

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/changeset"
)

// failure returns one Status with a cause for each fault of each operation. It has the
// code and the reason that they all share, or else those of an invalid object.
func (c *creation) failure(ctx context.Context) error {
	whole := metav1.Status{
		Status:  metav1.StatusFailure,
		Details: &metav1.StatusDetails{Group: changeset.Group, Kind: changeset.Kind, Name: c.set.Meta.Name},
	}
	var lines []string
	for _, op := range c.operations {
		if !op.failed() {
			continue
		}
		status, causes := op.causes(ctx)
		switch {
		case whole.Code == 0:
			whole.Code, whole.Reason = status.Code, status.Reason
		case whole.Code != status.Code:
			whole.Code, whole.Reason = http.StatusUnprocessableEntity, metav1.StatusReasonInvalid
		}
		for _, cause := range causes {
			if op.Kind != "" && op.Name != "" {
				cause.Message = fmt.Sprintf("%s: %s", op.Reference, cause.Message)
			}
			whole.Details.Causes, lines = append(whole.Details.Causes, cause), append(lines, cause.Field+": "+cause.Message)
		}
	}
	whole.Message = fmt.Sprintf("change set %q has changed nothing: %s", c.set.Meta.Name, strings.Join(lines, "; "))
	return &apierrors.StatusError{ErrStatus: whole}
}

// causes returns the operation's own Status, and its faults by their place in the set.
func (op *operation) causes(ctx context.Context) (metav1.Status, []metav1.StatusCause) {
	if len(op.faults) > 0 {
		status := request.StatusOf(invalid("", op.faults))
		return status, status.Details.Causes
	}
	status := request.StatusOf(op.failure)
	var causes []metav1.StatusCause
	if status.Details != nil && op.Delete == nil {
		_, body := op.body()
		for _, cause := range status.Details.Causes {
			// Elsewhere a cause only classifies what the message says.
			if status.Reason == metav1.StatusReasonInvalid || cause.Type == metav1.CauseTypeFieldManagerConflict {
				cause.Field = strings.TrimSuffix(body.String()+"."+fieldOf(cause), ".")
				causes = append(causes, cause)
			}
		}
	}
	for _, cause := range op.misfits(ctx, status.Message) {
		cause.Field = op.path.Child("apply", fieldOf(cause)).String()
		causes = append(causes, cause)
	}
	if len(causes) > 0 {
		return status, causes
	}
	cause := metav1.StatusCause{Type: metav1.CauseType(cmp.Or(status.Reason, "Failure")), Field: op.path.String(), Message: status.Message}
	if apierrors.HasStatusCause(op.failure, changeset.CauseOnTrial) {
		cause.Type = changeset.CauseOnTrial
	}
	return status, []metav1.StatusCause{cause}
}

// fieldOf returns the path of a cause within its object, which is empty for the whole.
func fieldOf(cause metav1.StatusCause) string {
	if cause.Field == "<nil>" {
		return ""
	}
	return strings.TrimPrefix(cause.Field, ".")
}
