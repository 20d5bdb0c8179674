package conformance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// managers returns a pattern for exactly these managedFields entries.
func managers(entries string) string { return `metadata: {managedFields: [` + entries + `]}` }

func TestApply_CreatesThenUpdates(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.Apply("a", "me", `data: {k: v, dropped: v}`).Is(201).Has(managers(`{manager: me, operation: Apply,
			apiVersion: ` + r.APIVersion + `, time: "~Z$", fieldsType: FieldsV1, fieldsV1: {"f:data": {"f:k": {}, "f:dropped": {}}}}`))
		r.Apply("a", "me", `data: {k: w}`).Is(200).Has(`data: {k: w, dropped: null}`)

		yaml := fmt.Sprintf("# a comment\napiVersion: %s\nkind: %s\nmetadata:\n  name: a\ndata:\n  k: yaml\n", r.APIVersion, r.Kind)
		r.With("fieldManager=me").Send(http.MethodPatch, "a", wire.ApplyPatch, yaml).Has(`data: {k: yaml}`)
	})
}

func TestApply_RefusesIncompleteRequests(t *testing.T) {
	eachKind(t, func(_ *testing.T, s site, r wire.Resource) {
		r.Apply("a", "", "").Invalid("fieldManager")
		r.Apply("a", strings.Repeat("m", 129), "").Invalid("fieldManager")
		r.Apply("a", "me", `metadata: {name: b}`).Fails(400, "BadRequest")
		r.Apply("a", "me", `metadata: {managedFields: [{manager: x}]}`).Fails(400, "BadRequest")
		r.Apply("a", "me", `metadata: {uid: gone}`).Fails(409, "Conflict")
		r.With("fieldManager=me").Send(http.MethodPatch, "a", wire.ApplyPatch, `{"metadata":{"name":"a"}}`).Fails(400, "BadRequest")
		r.With("fieldManager=me").Send(http.MethodPatch, "a", wire.ApplyPatch, "a: [").Fails(400, "BadRequest")
		s.Resource(r.APIVersion, r.Kind, r.Plural, s.ns+"-not").Apply("a", "me", "").Fails(404, "NotFound")
		r.List("").Lists()
	})
}

func TestApply_ConflictsUnlessForced(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.Apply("a", "one", `data: {k: v, l: v}`).Is(201)
		r.Apply("a", "two", `data: {k: w}`).Fails(409, "Conflict").Mentions(`conflict with "one"`).
			Shows(`details: {causes: [{reason: FieldManagerConflict, field: .data.k}]}`)
		r.With("force=true").Apply("a", "two", `data: {k: w}`).Has(`data: {k: w, l: v}`).Has(managers(`...,
			{manager: one, fieldsV1: {"f:data": {"f:k": null, "f:l": {}}}}, {manager: two, fieldsV1: {"f:data": {"f:k": {}}}}`))
	})
}

func TestApply_SharesAFieldOfEqualValue(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.Apply("a", "one", `data: {k: v}`).Is(201)
		r.Apply("a", "two", `data: {k: v}`).Is(200)
		r.Apply("a", "one", `data: {k: w}`).Fails(409, "Conflict")
		r.Apply("a", "one", "").Has(`data: {k: v}`).Has(managers(`{manager: two}`))
		r.Apply("a", "two", "").Has(`data: null`)
	})
}

func TestManagedFields_RecordEveryWrite(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.Via(r.Header("User-Agent", "tool/v1.2 (linux)")).Add("a", `data: {k: v}`).
			Has(managers(`{manager: tool, operation: Update, fieldsV1: {"f:data": {".": {}, "f:k": {}}}}`))
		r.With("fieldManager=patcher").Merge("a", `data: {k: w}, metadata: {labels: {l: v}}`).Has(managers(`...,
			{manager: tool, fieldsV1: {"f:data": {"f:k": null}}},
			{manager: patcher, operation: Update, fieldsV1: {"f:data": {"f:k": {}}, "f:metadata": {"f:labels": {"f:l": {}}}}}`))
		r.Apply("a", "me", `data: {k: x}`).Fails(409, "Conflict").Mentions(`conflict with "patcher"`)
	})
}

func TestManagedFields_CanBeRewritten(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		stored := r.Apply("a", "one", `data: {k: v}`)
		r.Put("a", atRV(stored)+`data: {k: v}`).Has(managers(`{manager: one}`))
		r.Patch("a", `{op: replace, path: /metadata/managedFields/0/manager, value: two}`).Has(managers(`{manager: two}`))
		r.Apply("a", "two", `data: {k: w}`).Has(`data: {k: w}`)
		r.Merge("a", managers(`{}`)).Has(`metadata: {managedFields: null}`)
		r.Apply("a", "three", `data: {k: x}`).Fails(409, "Conflict").Mentions("before-first-apply")
	})
}

func TestApply_LetsKubectlLeaveClientSideApply(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		const key = "kubectl.kubernetes.io/last-applied-configuration"
		r.With("fieldManager=kubectl-client-side-apply").
			Add("a", fmt.Sprintf(`data: {k: v}, metadata: {annotations: {%s: %q}}`, key, r.Manifest("a", `data: {k: v}`)))
		r.Apply("a", "other", `data: {k: w}`).Fails(409, "Conflict")
		r.Apply("a", "kubectl", `data: {k: w}`).Has(`data: {k: w}, metadata: {annotations: {` + key + `: '~"k":"w"'}}`)
	})
}

func TestApply_FollowsListAndMapTypes(t *testing.T) {
	eachCustomKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.Apply("a", "one", `spec: {ports: [{name: a, port: 1}], tags: [a], args: [a], match: {a: v}}`).Is(201)
		r.Apply("a", "two", `spec: {ports: [{name: b, port: 2}], tags: [b]}`).
			Has(`spec: {ports: [{name: a}, {name: b}], tags: [a, b]}`).
			Has(managers(`..., {manager: two, fieldsV1: {"f:spec": {"f:ports": {'k:{"name":"b"}': {"f:port": {}}}, "f:tags": {'v:"b"': {}}}}}`))
		r.Apply("a", "three", `spec: {args: [b], match: {b: v}, ports: [{name: a, port: 9}]}`).Fails(409, "Conflict").
			Shows(`details: {causes: [..., {field: .spec.args}, {field: .spec.match}, {field: '.spec.ports[name="a"].port'}]}`)
		r.Apply("a", "one", "").Has(`spec: {ports: [{name: b}], tags: [b], args: null, match: null}`)
	})
}

func TestApply_MergesBuiltInListsByTheirKeys(t *testing.T) {
	s := newSite(t)
	services := s.core("Service")
	services.Apply("a", "one", `spec: {clusterIP: None, ports: [{name: tcp, port: 53}], selector: {a: v}}, metadata: {finalizers: [example.com/a]}`).
		Has(managers(`{fieldsV1: {"f:spec": {"f:type": null, "f:ports": {'k:{"port":53,"protocol":"TCP"}': {}}}}}`))
	services.Apply("a", "two", `spec: {ports: [{name: udp, port: 53, protocol: UDP}]}, metadata: {finalizers: [example.com/b]}`).
		Has(`spec: {ports: [{name: tcp}, {name: udp}]}, metadata: {finalizers: [example.com/a, example.com/b]}`)
	services.Apply("a", "three", `spec: {selector: {b: v}}`).Fails(409, "Conflict").Mentions(".spec.selector")

	roles := s.namespaced(rbacV1, "Role")
	roles.Apply("a", "one", `rules: [{verbs: [get], apiGroups: [""], resources: [secrets]}]`).Is(201)
	roles.Apply("a", "two", `rules: [{verbs: [list], apiGroups: [""], resources: [secrets]}]`).Fails(409, "Conflict").Mentions(".rules")
}

func TestApply_KeepsStatusAndSpecApart(t *testing.T) {
	eachCustomKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.Apply("a", "user", `spec: {size: 1}, status: {phase: Early}`).
			Has(`status: null`).Has(managers(`{manager: user, subresource: null, fieldsV1: {"f:status": null}}`))
		r.Apply("a/status", "controller", `spec: {size: 2}, status: {phase: Up}`).Has(`spec: {size: 1}, status: {phase: Up}`).
			Has(managers(`..., {manager: controller, subresource: status, fieldsV1: {"f:spec": null, "f:status": {"f:phase": {}}}}`))
		r.Apply("a/status", "rival", `status: {phase: Down}`).Fails(409, "Conflict")
		r.Apply("a", "user", `spec: {size: 3}`).Has(`spec: {size: 3}, status: {phase: Up}`)
	})
}

func TestApply_RestoresADefaultThatAManagerGivesUp(t *testing.T) {
	r := newSite(t).define(definition{schema: specSchema(`port: {type: integer, default: 80}, host: {type: string}`)})
	r.Apply("a", "me", `spec: {host: h}`).Has(`spec: {port: 80}`).Has(managers(`{fieldsV1: {"f:spec": {"f:port": null}}}`))
	r.Apply("a", "me", `spec: {host: h, port: 81}`).Has(`spec: {port: 81}`)
	r.Apply("a", "me", `spec: {host: h}`).Has(`spec: {port: 80}`)
}

func TestApply_TakesTheNameOfAnExistingObjectFromTheURL(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		nameless := fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"data":{"k":"v"}}`, r.APIVersion, r.Kind)
		r.With("fieldManager=me").Send(http.MethodPatch, "a", wire.ApplyPatch, nameless).Fails(400, "BadRequest")
		r.Add("a", "")
		r.With("fieldManager=me").Send(http.MethodPatch, "a", wire.ApplyPatch, nameless).Is(200).Has(`data: {k: v}`)
	})
}

func TestApply_MeetsNoOwnerOfWhatACreateLeftUnset(t *testing.T) {
	s := newSite(t)
	r := s.core("Event")
	r.Add("a", `involvedObject: {namespace: `+s.ns+`, kind: Knot, name: reef}`)
	r.Apply("a", "me", `reportingComponent: me, lastTimestamp: "2026-01-01T00:00:00Z"`).Is(200)
}
