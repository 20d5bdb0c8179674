package conformance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// This file holds both sides of what docs/compatibility.md says. Nowhere else
// does an expectation depend on the server.

// either picks what is expected of the server under test.
func either[T any](s site, kubernetes, outrigger T) T {
	s.t.Helper()
	if strings.Contains(s.Fetch("/version").Is(200).String("gitVersion"), "+outrigger") {
		return outrigger
	}
	return kubernetes
}

// difference is a request, and the status code that each server answers it with.
type difference struct {
	request               func() wire.Reply
	kubernetes, outrigger int
}

func (s site) differs(differences map[string]difference) {
	s.t.Helper()
	for name, d := range differences {
		if err := d.request().Check(either(s, d.kubernetes, d.outrigger), ""); err != nil {
			s.t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDifference_MistakesAreNotServerErrors(t *testing.T) {
	s := newSite(t)
	r := s.widgets()
	r.Add("a", "")
	s.differs(map[string]difference{
		"unknown field in an apply":    {func() wire.Reply { return r.Apply("a", "me", `spec: {typo: 1}`) }, 500, 400},
		"mistyped field in an apply":   {func() wire.Reply { return r.Apply("a", "me", `spec: {size: large}`) }, 500, 400},
		"resourceVersion on a create":  {func() wire.Reply { return r.Create("b", `metadata: {resourceVersion: "1"}`) }, 500, 400},
		"resourceVersion not a number": {func() wire.Reply { return r.With("resourceVersion=latest").Get("a") }, 500, 400},
		"object too large to store":    {func() wire.Reply { return r.Create("b", `data: {k: `+strings.Repeat("v", 1700_000)+`}`) }, 500, 413},
		"group without a user":         {func() wire.Reply { return s.Header("Impersonate-Group", "staff").Fetch("/api") }, 500, 400},
		"malformed query":              {func() wire.Reply { return r.List("labelSelector=%zz") }, 200, 400},
	})
}

func TestDifference_LimitsAreLower(t *testing.T) {
	s := newSite(t)
	r := s.define(definition{schema: anySchema})
	dry := r.With("dryRun=All")
	nested := func(depth int) wire.Reply {
		return dry.Create("a", `spec: `+strings.Repeat("[", depth-1)+strings.Repeat("]", depth-1))
	}
	sized := func(name string, size int) wire.Reply { return r.Create(name, `spec: `+strings.Repeat("v", size)) }
	owned := func(owners int) wire.Reply {
		var refs strings.Builder
		for i := range owners {
			fmt.Fprintf(&refs, `{apiVersion: v1, kind: ConfigMap, name: o%d, uid: u%[1]d},`, i)
		}
		return dry.Create("a", ownedBy(refs.String()))
	}
	const largest = 3<<19 - 64<<10
	nested(200).Is(201)
	owned(100).Is(201)
	sized("fits", largest-1<<10).Is(201)
	s.differs(map[string]difference{
		"nesting": {func() wire.Reply { return nested(201) }, 201, 400},
		"owners":  {func() wire.Reply { return owned(101) }, 201, 422},
		"size":    {func() wire.Reply { return sized("large", largest) }, 201, 413},
	})
}

func TestDifference_Encodings(t *testing.T) {
	s := newSite(t)
	r := s.configMaps()
	r.Accept(wire.Protobuf+","+wire.JSON).List("").Is(200).HasHeader("Content-Type", either(s, wire.Protobuf, wire.JSON))
	s.differs(map[string]difference{
		"only protobuf": {func() wire.Reply { return r.Accept(wire.Protobuf).List("") }, 200, 406},
		"OpenAPI v3 as protobuf": {func() wire.Reply {
			return s.Header("Accept", "application/com.github.proto-openapi.spec.v3.v1.0+protobuf").Fetch("/openapi/v3/api/v1")
		}, 200, 406},
		"HEAD":               {func() wire.Reply { return r.Send(http.MethodHead, "", "", "") }, 405, 200},
		"null for an object": {func() wire.Reply { return r.Send(http.MethodPost, "", wire.JSON, "null") }, 422, 400},
		"byte order mark":    {func() wire.Reply { return r.Send(http.MethodPost, "", wire.JSON, "\ufeff"+r.Manifest("a", "")) }, 400, 201},
	})
}

func TestDifference_JSONPatch(t *testing.T) {
	s := newSite(t)
	r := s.define(definition{schema: anySchema})
	r.Add("a", `spec: {list: [a]}`)
	patch := func(operations string) func() wire.Reply {
		return func() wire.Reply {
			return r.With("dryRun=All").Send(http.MethodPatch, "a", wire.JSONPatch, "["+operations+"]")
		}
	}
	s.differs(map[string]difference{
		"negative index":           {patch(`{"op":"remove","path":"/spec/list/-1"}`), 200, 422},
		"replace of a missing key": {patch(`{"op":"replace","path":"/spec/absent","value":1}`), 200, 422},
		"copies past 3 MiB":        {patch(strings.Repeat(`,{"op":"copy","from":"/spec","path":"/spec/list/-"}`, 20)[1:]), 422, 413},
	})
	r.Merge("a", `spec: {list: [{k: null}]}`).Mentions(either(s, `"list":[{}]`, `"list":[{"k":null}]`))
}

func TestDifference_BuiltInKinds(t *testing.T) {
	s := newSite(t)
	s.core("Endpoints").Create("a", `subsets: [{addresses: [{ip: 127.0.0.1}]}]`).Is(either(s, 422, 201))
	s.core("ResourceQuota").Create("a", `spec: {hard: {cpu: "1e1000"}}`).Is(either(s, 201, 400))
	s.leases().With("dryRun=All").Create("a", `metadata: {finalizers: [plain]}`).Is(either(s, 201, 422))
	s.token("agent", `boundObjectRef: {apiVersion: v1, kind: Pod, name: absent}`).Is(either(s, 404, 400))

	slices := s.namespaced("discovery.k8s.io/v1", "EndpointSlice")
	slices.Create("local", `addressType: IPv4, endpoints: [{addresses: [127.0.0.1]}]`).Is(either(s, 422, 201))
	slices.Add("a", `addressType: IPv4`).Has(`metadata: {generation: 1}`)
	slices.Merge("a", `metadata: {labels: {k: v}}`).Has(either(s, `metadata: {generation: 2}`, `metadata: {generation: 1}`))
}

func TestDifference_Definitions(t *testing.T) {
	s := newSite(t)
	dry := s.crds().With("dryRun=All")
	newer := definition{schema: specSchema(`n: {type: integer, x-kubernetes-validations: [{rule: "[self, 1].sort()[0] > 0"}]}`)}
	dry.Create(s.crdName(), s.crdFields(newer)).Is(either(s, 422, 201))

	gadgets := s.define(definition{schema: specSchema(`name: {type: string, format: k8s-short-name}`)})
	gadgets.Create("a", `spec: {name: Not_Short}`).Is(either(s, 201, 422))

	const builtIn = "coordination.k8s.io"
	dry.Create("gadgets."+builtIn, `metadata: {annotations: {api-approved.kubernetes.io: unapproved}}, `+
		strings.Replace(s.crdFields(definition{}), s.group, builtIn, 1)).Is(either(s, 201, 422))

	r := s.widgets()
	r.Apply("a", "user", `spec: {replicas: 1}`).Is(201)
	r.With("force=true").Apply("a/scale", "autoscaler", `apiVersion: autoscaling/v1, kind: Scale, spec: {replicas: 2}`).Is(either(s, 500, 200))
}

func TestDifference_WebhooksSeeAGeneratedName(t *testing.T) {
	s := newSite(t)
	s.admit("Mutating", webhook{judge: func(r *review) *verdict {
		return &verdict{Allowed: true, Warnings: []string{fmt.Sprint("named: ", r.Name != "")}}
	}})
	s.configMaps().Add("", `metadata: {generateName: a-}`).Warns(either(s, "named: false", "named: true"))
}

func TestDifference_WebhooksNeedAURL(t *testing.T) {
	s := newSite(t)
	s.admit("Validating", webhook{judge: denyAll})
	s.webhooks("Validating").Patch(s.ns, s.expand(`{op: replace, path: /webhooks/0/clientConfig, value: {service: {namespace: $ns, name: absent}}}`)).Is(200)
	wire.Until(t, 500, either(s, `message: '~"absent" not found'`, `message: "~set clientConfig.url"`),
		func() wire.Reply { return s.configMaps().With("dryRun=All").Create("a", "") })
}
