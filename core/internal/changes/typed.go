package changes

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/registry"
)

// misfits returns a cause for each field of an apply that does not fit its schema, of which
// the library tells only in its message. The values that it quotes may be secret, and are left out.
func (op *operation) misfits(ctx context.Context, message string) (causes []metav1.StatusCause) {
	var undeclared []string
	_, message, _ = strings.Cut(message, "failed to create typed patch object (")
	_, message, _ = strings.Cut(message, "): ")
	for line := range strings.SplitSeq(strings.TrimPrefix(message, "errors:\n  "), "\n  .") {
		line, _, _ = strings.Cut(line, ", got ")
		path, why, found := strings.Cut(line, ": ")
		if !found {
			continue
		}
		cause := metav1.StatusCause{Type: metav1.CauseTypeTypeInvalid, Field: path, Message: why}
		switch why {
		case "field not declared in schema":
			undeclared = append(undeclared, path)
			continue
		case "expected string":
			cause.Message = "must be a string; put the value in quotes"
		case "expected numeric (int or float)":
			cause.Message = "must be a number, without quotes or a unit"
		case "expected boolean":
			cause.Message = "must be true or false, without quotes"
		case "expected list":
			cause.Message = "must be a list"
		case "expected map":
			cause.Message = "must hold keys with their values"
		}
		causes = append(causes, cause)
	}
	if len(undeclared) > 0 { // the library stops at the first of each mapping
		if all := registry.ShapeOf(op.Ref.Version).UnknownFields(ctx, &unstructured.Unstructured{Object: op.Apply}); len(all) > len(undeclared) {
			undeclared = all
		}
	}
	for _, path := range undeclared {
		causes = append(causes, metav1.StatusCause{Type: metav1.CauseTypeForbidden, Field: path, Message: "there is no such field; check its spelling and its indentation"})
	}
	return causes
}
