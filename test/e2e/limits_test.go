package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// withSpec returns an object named a, whose spec is this text.
func withSpec(r wire.Resource, spec string) string {
	return `{"spec":` + spec + `,` + r.Manifest("a", "")[1:]
}

func TestLimits_HoldForEveryKindAndMediaType(t *testing.T) {
	t.Parallel()
	s := start(t, withPlugins(t, harness.Widgets))
	for _, r := range []wire.Resource{s.configMaps(), s.define("Gadget"), s.widgets()} {
		stored := r.Add("a", "")
		large, deep := withSpec(r, `"`+strings.Repeat("v", 3<<20)+`"`), withSpec(r, strings.Repeat("[", 100_000)+strings.Repeat("]", 100_000))
		for _, request := range []struct{ method, name, contentType string }{
			{http.MethodPost, "", wire.JSON},
			{http.MethodPost, "", wire.YAML},
			{http.MethodPut, "a", wire.JSON},
			{http.MethodPatch, "a", wire.MergePatch},
			{http.MethodPatch, "a", wire.JSONPatch},
			{http.MethodPatch, "a", wire.ApplyPatch},
			{http.MethodDelete, "a", wire.JSON},
		} {
			t.Run(fmt.Sprint(r.Kind, request), func(t *testing.T) {
				r := r.Via(s.in(t).Client).With("fieldManager=me")
				r.Send(request.method, request.name, request.contentType, large).Fails(413, "RequestEntityTooLarge")
				r.Send(request.method, request.name, request.contentType, deep).Fails(400, "BadRequest")
			})
		}
		r.Get("a").Has(`metadata: {resourceVersion: "` + stored.RV() + `"}`)
	}
}

func TestLimits_StopSmallBodiesThatExpand(t *testing.T) {
	t.Parallel()
	r := start(t).define("Gadget")
	stored := r.Add("a", `spec: {l: [v]}`)
	r.Patch("a", strings.Repeat(`{op: copy, from: /spec, path: /spec/l/-},`, 40)).Fails(413, "RequestEntityTooLarge")

	aliases := "apiVersion: " + gadgetV1 + "\nkind: Gadget\nmetadata: {name: b}\nl0: &l0 [v, v]\n"
	for i := range 40 {
		aliases += fmt.Sprintf("l%d: &l%[1]d [*l%[2]d, *l%[2]d]\n", i+1, i)
	}
	r.Send(http.MethodPost, "", wire.YAML, aliases).Fails(400, "BadRequest")
	r.List("").Has(`items: [{metadata: {resourceVersion: "` + stored.RV() + `"}}]`)
}

// The library panics here, and Kubernetes cuts the request off.
func TestJSONPatch_ThatTestsAListWithNullIsRefused(t *testing.T) {
	t.Parallel()
	r := start(t).define("Gadget")
	r.Add("a", `spec: [a, null]`)
	r.Patch("a", `{op: test, path: /spec, value: [a, null]}`).Invalid()
}
