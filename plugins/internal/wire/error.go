package wire

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/internal/apierr"
	"github.com/outrigger-project/outrigger/plugins/internal/pb"
)

// EncodeError keeps err's text, and whatever in it decides a client's reply.
func EncodeError(err error) *pb.Error {
	if err == nil {
		return nil
	}
	e := &pb.Error{
		Message:          Text(err.Error()),
		Fields:           Each(apierr.Fields(err), encodeField),
		DeadlineExceeded: errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded),
		Canceled:         errors.Is(err, context.Canceled),
	}
	if later, ok := errors.AsType[apierr.LaterError](err); ok {
		e.ObserveAgainNanos = int64(later)
	}
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		e.Status, _ = json.Marshal(status.Status()) // a Status always encodes
	}
	return e
}

func encodeField(e *field.Error) *pb.FieldError {
	out := &pb.FieldError{Type: string(e.Type), Field: Text(e.Field), Detail: Text(e.Detail)}
	if _, omitted := e.BadValue.(field.OmitValueType); !omitted {
		out.Value, _ = json.Marshal(e.BadValue) // a value that is not JSON is left out
	}
	return out
}

// DecodeError returns an error of the same text and kind as the encoded one.
func DecodeError(e *pb.Error) error {
	if e == nil {
		return nil
	}
	var causes []error
	if len(e.Status) > 0 {
		status := &apierrors.StatusError{}
		if err := json.Unmarshal(e.Status, &status.ErrStatus); err != nil {
			status = apierrors.NewInternalError(fmt.Errorf("decode a plugin's Status: %w", err))
		}
		status.ErrStatus.Message = cmp.Or(status.ErrStatus.Message, e.Message)
		causes = append(causes, status)
	}
	causes = append(causes, Each(e.Fields, decodeField)...)
	if e.DeadlineExceeded {
		causes = append(causes, context.DeadlineExceeded)
	}
	if e.Canceled {
		causes = append(causes, context.Canceled)
	}
	if e.ObserveAgainNanos > 0 {
		causes = append(causes, apierr.LaterError(e.ObserveAgainNanos))
	}
	cause := errors.Join(causes...)
	if e.Message == "" && cause != nil {
		return cause
	}
	return &remoteError{message: cmp.Or(e.Message, "the plugin gave no reason"), cause: cause}
}

func decodeField(e *pb.FieldError) error {
	return &field.Error{
		Type:     cmp.Or(field.ErrorType(e.Type), field.ErrorTypeInvalid),
		Field:    e.Field,
		BadValue: decodeValue(e.Value),
		Detail:   e.Detail,
	}
}

// decodeValue leaves an object as text, so that its fields print in their order.
func decodeValue(data []byte) any {
	var value any
	if utiljson.Unmarshal(data, &value) != nil {
		return field.OmitValueType{}
	}
	switch value.(type) {
	case map[string]any, []any:
		return json.RawMessage(data)
	}
	return value
}

type remoteError struct {
	message string
	cause   error
}

func (e *remoteError) Error() string { return e.message }
func (e *remoteError) Unwrap() error { return e.cause }
