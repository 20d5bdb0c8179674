// Package retry repeats a read and a write that another write has come between.
package retry

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Of several writers one always wins, so this many can meet at one object.
const attempts = 32

// OnConflict calls attempt until it returns anything but a conflict, within a limit.
func OnConflict(ctx context.Context, attempt func() error) error {
	for n := 1; ; n++ {
		err := attempt()
		if final, ok := errors.AsType[finalError](err); ok {
			return final.error
		}
		if !apierrors.IsConflict(err) || n == attempts {
			return err
		}
		select {
		case <-time.After(rand.N(time.Duration(n) * time.Millisecond)):
		case <-ctx.Done():
			return err
		}
	}
}

// Final marks a conflict that another attempt would not mend.
func Final(err error) error { return finalError{err} }

type finalError struct{ error }
