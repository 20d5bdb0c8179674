package plugins_test

import (
	"os"
	"slices"
	"testing"
)

// TestMain lets the test binary be the examples' plugin too.
func TestMain(m *testing.M) {
	if slices.Equal(os.Args[1:], []string{"banner"}) {
		ExampleServe()
	}
	os.Exit(m.Run())
}
