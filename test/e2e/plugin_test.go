package e2e

import (
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/widget"
)

// This differs from a stored kind by design: the server has nowhere to keep managedFields.
func TestVirtualKind_TakesAnApplyAsAMergePatch(t *testing.T) {
	t.Parallel()
	r := start(t, withPlugins(t, harness.Widgets)).cluster(widget.PluginGroup+"/v1", "Memo")
	r.Apply("a", "one", `spec: {lines: {k: v, l: v}}`).Is(201)
	r.Apply("a", "two", `spec: {lines: {k: w}}`).Is(200)
	r.Apply("a", "one", `spec: {lines: {m: v}}`).Is(200)
	r.Get("a").Has(`spec: {lines: {k: w, l: v, m: v}}, metadata: {managedFields: null}`)
	r.With("dryRun=All").Merge("a", `spec: {lines: null}`).Fails(400, "BadRequest")
}

// This differs from a webhook by design: a hook's rules must hold however an object is changed.
func TestHooks_SeeTheParentOfAScale(t *testing.T) {
	t.Parallel()
	r := start(t, withPlugins(t, harness.Widgets)).widgets()
	r.Add("a", `spec: {replicas: 1}`)
	if warning := r.Merge("a/scale", `spec: {replicas: 2}`).Is(200).Header.Get("Warning"); !strings.Contains(warning, "saw a Widget") {
		t.Errorf("Warning = %q, want the plugin to have seen a Widget", warning)
	}
}
