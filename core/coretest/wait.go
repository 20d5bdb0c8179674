package coretest

import (
	"fmt"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/installers"
)

const (
	// patience is spent only by a test that fails, so it allows for a busy machine.
	patience     = 30 * time.Second
	longestPause = 100 * time.Millisecond
)

// Eventually calls check until it returns nil. After 30 seconds it fails the test
// with the last error.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", patience, err)
		}
		time.Sleep(pause)
	}
}

// WaitReady returns an object once Reconcile has succeeded for its present spec.
func WaitReady[Spec, Status any](
	t testing.TB, client installers.ResourceClient[installers.Object[Spec, Status]], name string,
) (obj *installers.Object[Spec, Status]) {
	t.Helper()
	Eventually(t, func() (err error) {
		if obj, err = client.Get(t.Context(), name); err != nil {
			return err
		}
		return obj.Ready()
	})
	return obj
}

// WaitGone returns once there is no object of that name.
func WaitGone[T any](t testing.TB, client installers.ResourceClient[T], name string) {
	t.Helper()
	Eventually(t, func() error {
		switch _, err := client.Get(t.Context(), name); {
		case err == nil:
			return fmt.Errorf("%s is still there", name)
		case !apierrors.IsNotFound(err):
			return err
		}
		return nil
	})
}
