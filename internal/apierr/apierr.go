// Package apierr sorts the errors that installers' functions return, so that
// they mean the same in process and across the plugin protocol.
package apierr

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Fields returns the field errors in err, however they are wrapped, joined or
// aggregated, or nil if it holds none. A plain error that is joined to them is
// listed too, as Plain.
func Fields(err error) field.ErrorList {
	var parts []error
	switch e := err.(type) { //nolint:errorlint // this is the walk down the chain
	case *field.Error:
		return field.ErrorList{e}
	case utilerrors.Aggregate:
		parts = e.Errors()
	case interface{ Unwrap() []error }:
		parts = e.Unwrap()
	case interface{ Unwrap() error }:
		return Fields(e.Unwrap())
	}
	var fields, plain field.ErrorList
	for _, part := range parts {
		if found := Fields(part); found != nil {
			fields = append(fields, found...)
		} else {
			plain = append(plain, Plain(part))
		}
	}
	if fields == nil {
		return nil
	}
	return append(fields, plain...)
}

// Plain returns err as a complaint about the object as a whole.
func Plain(err error) *field.Error {
	return &field.Error{Type: field.ErrorTypeInvalid, Field: "object", BadValue: field.OmitValueType{}, Detail: err.Error()}
}

// New returns the error that is answered with a status code, where apierrors has no
// constructor for that or would add words of its own.
func New(code int32, reason metav1.StatusReason, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}}
}

// HasStatus reports whether err already decides its reply: it is an apierrors
// error, or it says that time ran out.
func HasStatus(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

// ErrPluginUnavailable marks a call whose plugin could not be reached, so that
// nothing is known of how the function would have fared. It does not cross the
// plugin protocol: a 503 that a function returns is that function's failure.
var ErrPluginUnavailable = errors.New("the plugin cannot be reached")

// ErrSettings marks a fault in a plugin's settings, so that the file which holds
// them can be named.
var ErrSettings = errors.New("the settings are refused")

// LaterError is an observer's wish to be called again after that long.
type LaterError time.Duration

func (l LaterError) Error() string { return "call again in " + time.Duration(l).String() }
