package conformance

import (
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestMergePatch_MergesMapsAndReplacesLists(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.Add("a", `data: {kept: v, changed: v, dropped: v}, metadata: {finalizers: [example.com/a]}`)
		r.Merge("a", `data: {changed: w, dropped: null, added: v}, metadata: {finalizers: [example.com/b]}`).
			Has(`data: {kept: v, changed: w, dropped: null, added: v}, metadata: {finalizers: [example.com/b]}`)
		r.Merge("a", `data: null`).Has(`data: null`)
		r.Merge("a", `data: {k: 1}`).Invalid()
		r.Merge("a", `metadata: {labels: {"a b": c}}`).Invalid("metadata.labels")
		r.Send(http.MethodPatch, "a", wire.MergePatch, `{"data":`).Fails(400, "BadRequest")
	})
}

func TestJSONPatch_AppliesAllOperationsOrNone(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.Add("a", `data: {a: one, b: two, c: three}, metadata: {labels: {example.com/k: v}}`)
		patched := r.Patch("a", `{op: test, path: /data/a, value: one}, {op: replace, path: /data/a, value: uno},
			{op: copy, from: /data/a, path: /data/d}, {op: move, from: /data/b, path: /data/e},
			{op: remove, path: /data/c}, {op: add, path: /metadata/labels/example.com~1k, value: w}`).
			Has(`data: {a: uno, b: null, c: null, d: uno, e: two}, metadata: {labels: {example.com/k: w}}`)

		r.Patch("a", `{op: remove, path: /data/a}, {op: test, path: /data/d, value: other}`).Invalid()
		r.Patch("a", `{op: remove, path: /data/absent}`).Invalid()
		r.Patch("a", `{op: test, path: /data/absent, value: null}`).Is(200)
		r.Patch("a", `{op: add, path: /no/such/parent, value: v}`).Invalid()
		r.Send(http.MethodPatch, "a", wire.JSONPatch, `{"op":"remove"}`).Fails(400, "BadRequest")
		r.Patch("a", strings.Repeat(`{op: test, path: /data/a, value: uno},`, 10001)).Fails(413, "RequestEntityTooLarge")
		r.Get("a").Has(atRV(patched))
	})
}

func TestPatch_RefusesWhatItsTypeDoesNotAllow(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.Add("a", "")
		r.Send(http.MethodPatch, "a", wire.JSON, `{}`).Fails(415, "UnsupportedMediaType")
		r.With("force=true").Merge("a", "").Invalid("force")
	})
}

func TestStrategicPatch_IsForBuiltInKindsOnly(t *testing.T) {
	eachCustomKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.Add("a", "")
		r.Strategic("a", `data: {k: v}`).Fails(415, "UnsupportedMediaType")
	})
}

func TestStrategicPatch_FollowsMergeKeysAndDirectives(t *testing.T) {
	s := newSite(t)
	const start = `secrets: [{name: a}, {name: b}], imagePullSecrets: [{name: a}],
		metadata: {generateName: sa-, labels: {k: v}, finalizers: [example.com/a, example.com/b]}`
	for name, tc := range map[string]struct{ patch, want string }{
		"merges by key":       {`secrets: [{name: b}, {name: c}]`, `secrets: [{name: a}, {name: b}, {name: c}]`},
		"replaces other list": {`imagePullSecrets: [{name: b}]`, `imagePullSecrets: [{name: b}]`},
		"deletes by key":      {`secrets: [{name: a, $patch: delete}]`, `secrets: [{name: b}]`},
		"replaces on request": {`secrets: [{name: c}, {$patch: replace}]`, `secrets: [{name: c}]`},
		"orders":              {`$setElementOrder/secrets: [{name: b}, {name: a}]`, `secrets: [{name: b}, {name: a}]`},
		"replaces a map":      {`metadata: {labels: {$patch: replace, l: w}}`, `metadata: {labels: {k: null, l: w}}`},
		"deletes with null":   {`metadata: {labels: {k: null}}`, `metadata: {labels: null}`},
		"merges finalizers": {
			`metadata: {finalizers: [example.com/c]}`, `metadata: {finalizers: [..., example.com/a, example.com/b, example.com/c]}`,
		},
		"deletes a finalizer": {
			`metadata: {$deleteFromPrimitiveList/finalizers: [example.com/a]}`, `metadata: {finalizers: [example.com/b]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := s.in(t).core("ServiceAccount")
			r.Strategic(r.Add("", start).String("metadata.name"), tc.patch).Has(tc.want)
		})
	}
}

func TestStrategicPatch_MergesServicePortsByNumber(t *testing.T) {
	r := newSite(t).core("Service")
	r.Add("a", `spec: {clusterIP: None, ports: [{name: http, port: 80}]}`)
	r.Strategic("a", `spec: {ports: [{port: 80, targetPort: 8080}, {name: https, port: 443}]}`).
		Has(`spec: {ports: [{name: http, targetPort: 8080}, {name: https, targetPort: 443, protocol: TCP}]}`)
}
