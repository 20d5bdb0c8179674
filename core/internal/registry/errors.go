package registry

import (
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/internal/apierr"
	"github.com/outrigger-project/outrigger/store"
)

// DecodeError says that an object cannot be read as its kind. It is a 400.
type DecodeError struct {
	Kind  kschema.GroupVersionKind
	Cause error
}

func (e *DecodeError) Error() string {
	return fmt.Sprintf("%s in version %q cannot be handled as a %[1]s: %[3]v", e.Kind.Kind, e.Kind.Version, e.Cause)
}

// Status implements apierrors.APIStatus.
func (e *DecodeError) Status() metav1.Status { return apierrors.NewBadRequest(e.Error()).Status() }

// StatusOf gives a store's error the Status that clients know it by, and returns any
// other as it is.
func StatusOf(err error) error {
	switch {
	case errors.Is(err, store.ErrExpired):
		return apierrors.NewResourceExpired("too old resource version: the changes since then are no longer kept; list again")
	case errors.Is(err, store.ErrTooLarge):
		return apierrors.NewRequestEntityTooLargeError(err.Error())
	case errors.Is(err, store.ErrInvalid):
		return apierrors.NewBadRequest(err.Error())
	case errors.Is(err, store.ErrFull):
		return apierr.New(http.StatusInsufficientStorage, "InsufficientStorage", err.Error())
	// With no Retry-After, or clients would repeat the write, or wait for a person.
	case errors.Is(err, store.ErrUnconfirmed), errors.Is(err, store.ErrLocked):
		return apierrors.NewServiceUnavailable(err.Error())
	case errors.Is(err, store.ErrUnavailable):
		unavailable := apierrors.NewServiceUnavailable(err.Error())
		unavailable.ErrStatus.Details = &metav1.StatusDetails{RetryAfterSeconds: 1}
		return unavailable
	case errors.Is(err, store.ErrClosed):
		return apierrors.NewServiceUnavailable("the server is shutting down")
	}
	return err
}

// ReadError is StatusOf for a read of one object.
func ReadError(ref Ref, err error) error {
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrInvalid) {
		return apierrors.NewNotFound(ref.groupResource(), ref.Name)
	}
	return StatusOf(err)
}

// Clients match on the wording of these two, so it is Kubernetes' own.

func staleError(ref Ref) error {
	return apierrors.NewConflict(ref.groupResource(), ref.Name,
		errors.New("the object has been modified; please apply your changes to the latest version and try again"))
}

func preconditionError[T types.UID | string](ref Ref, what string, want, got T) error {
	return apierrors.NewConflict(ref.groupResource(), ref.Name,
		fmt.Errorf("Precondition failed: %s in precondition: %v, %[1]s in object meta: %[3]v", what, want, got)) //nolint:staticcheck // see above
}
