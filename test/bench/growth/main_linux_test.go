package main

import (
	"log"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

// The plugin is left out, since it would be built as for a release, which no other test does.
func TestGrowth_RunsItsExperiments(t *testing.T) {
	var out strings.Builder
	args := []string{
		"-figures=objects,definitions,watchers,bindings,lists,updates,election", "-scale=0.001",
		"-dir=" + t.TempDir(), "-outrigger=" + harness.Outrigger.Path(t),
	}
	if err := run(t.Context(), args, &out, log.New(t.Output(), "", 0)); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"10 and 100 objects: create", "1 and 10 CRDs: live heap", "10 and 100 watchers of other resources: apply",
		"1 and 10 role bindings: refusal", "as Table: peak", "100 and 1,000 updates to 100 objects: the store's file",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no row has %q, in:\n%s", want, &out)
		}
	}
}
