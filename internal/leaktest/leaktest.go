// Package leaktest finds goroutines that a test has left behind. goleak alone gives
// one under half a second to end, which is too little on a busy machine.
package leaktest

import (
	"fmt"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// patience is spent only if there is a leak.
const patience = 30 * time.Second

// Run runs a package's tests and returns the exit status, which is 1 after a leak too.
func Run(m *testing.M) int {
	if status := m.Run(); status != 0 {
		return status
	}
	if err := await(); err != nil {
		fmt.Fprintln(os.Stderr, "the tests have passed, but:", err)
		return 1
	}
	return 0
}

// Watch returns a function that fails t unless every goroutine started meanwhile ends.
func Watch(t testing.TB) (check func()) {
	earlier := goleak.IgnoreCurrent()
	return func() {
		t.Helper()
		if err := await(earlier); err != nil {
			t.Error(err)
		}
	}
}

func await(options ...goleak.Option) error {
	for start := time.Now(); ; {
		if err := goleak.Find(options...); err == nil || time.Since(start) > patience {
			return err
		}
	}
}
