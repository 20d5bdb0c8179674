// Package retry repeats a write that another has come between, or that a trial has held up.
package retry

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/installers"
)

const (
	// Of several writers one always wins, so this many can meet at one object.
	attempts = 32
	// racePause is the wait after another writer has got in first.
	racePause = 20 * time.Millisecond
	// trialPause is the wait between two looks at an object that is on trial.
	trialPause = 2 * time.Second
)

// OnTrial reports whether err is the conflict by which a change set on trial locks an
// object. That can last for an hour, and may end with no change that a watch would show.
func OnTrial(err error) bool { return apierrors.HasStatusCause(err, "OnTrial") }

// Observing returns an Observer's function that is called again, with no failure
// logged, whenever changed meets a conflict.
func Observing(changed func(ctx context.Context, namespace, name string) error) func(context.Context, string, string) error {
	return func(ctx context.Context, namespace, name string) error {
		err := changed(ctx, namespace, name)
		switch {
		case OnTrial(err):
			return installers.ObserveAgain(trialPause)
		case apierrors.IsConflict(err):
			return installers.ObserveAgain(racePause)
		}
		return err
	}
}

// OnConflict calls attempt until it returns anything but a conflict, within a limit.
// It does not wait for the end of a trial.
func OnConflict(ctx context.Context, attempt func() error) error {
	for n := 1; ; n++ {
		err := attempt()
		if final, ok := errors.AsType[finalError](err); ok {
			return final.error
		}
		if !apierrors.IsConflict(err) || OnTrial(err) || n == attempts {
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
