package conformance

import (
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestCRD_IsDefaultedAndEstablished(t *testing.T) {
	s := newSite(t)
	s.define(definition{schema: anySchema})
	const names = `{kind: Gadget, listKind: GadgetList, plural: gadgets, singular: gadget}`
	s.crds().Get(s.crdName()).Has(`metadata: {generation: 1}, spec: {names: ` + names + `, conversion: {strategy: None}},
		status: {acceptedNames: ` + names + `, storedVersions: [v1],
			conditions: [..., {type: NamesAccepted, status: "True", reason: NoConflicts}, {type: Established, reason: InitialNamesAccepted}]}`)
	s.crds().Merge(s.crdName(), `spec: {scope: Cluster}`).Invalid("spec.scope")
	s.crds().Merge(s.crdName(), `spec: {names: {kind: Other}}`).Invalid("spec.names.kind")
	s.crds().Strategic(s.crdName(), `spec: {names: {shortNames: [g`+s.ns+`]}}`).Has(`metadata: {generation: 2}`)
	s.crds().Await(s.crdName(), `status: {acceptedNames: {shortNames: [g`+s.ns+`]}}`)
}

func TestCRD_RefusesBadDefinitions(t *testing.T) {
	s := newSite(t)
	version := func(fields string) string { return `{served: true, ` + rootSchema("") + `, ` + fields + `}` }
	rule := func(rule string) definition {
		return definition{schema: specSchema(`l: {type: array, items: {type: string}, x-kubernetes-validations: [{rule: '` + rule + `'}]}`)}
	}
	for name, tc := range map[string]struct {
		definition
		says string
	}{
		"untyped field":        {definition{schema: specSchema(`a: {}`)}, "properties[a].type: Required value"},
		"array without items":  {definition{schema: specSchema(`a: {type: array}`)}, "items: Required value"},
		"reference":            {definition{schema: specSchema(`a: {$ref: "#/b"}`)}, "$ref is not supported"},
		"bad pattern":          {definition{schema: specSchema(`a: {type: string, pattern: "("}`)}, "must be a valid regular expression"},
		"invalid default":      {definition{schema: specSchema(`a: {type: integer, minimum: 1, default: 0}`)}, "properties[a].default"},
		"map list without key": {definition{schema: specSchema(`a: {type: array, items: {type: object}, x-kubernetes-list-type: map}`)}, "x-kubernetes-list-map-keys"},
		"rule on metadata":     {definition{schema: `properties: {metadata: {type: object, properties: {labels: {type: object}}}}`}, "properties[metadata]"},
		"rule that is not CEL": {rule(`self ==`), "compilation failed"},
		"rule of a wrong type": {rule(`size(self)`), "must evaluate to a bool"},
		"costly rule":          {rule(`self.all(a, self.all(b, a.contains(b)))`), "estimated rule cost exceeds budget"},
		"no schema":            {definition{versions: `{name: v1, served: true, storage: true}`}, "schema.openAPIV3Schema: Required value"},
		"no storage version":   {definition{versions: version(`name: v1, storage: false`)}, "exactly one version marked as storage version"},
		"version twice":        {definition{versions: version(`name: v1, storage: true`) + `, ` + version(`name: v1, storage: false`)}, "unique version names"},
		"unknown scope":        {definition{scope: "Global"}, "spec.scope"},
		"column type":          {definition{version: `additionalPrinterColumns: [{name: A, type: list, jsonPath: .a}]`}, "additionalPrinterColumns[0].type"},
		"scale path":           {definition{version: `subresources: {scale: {specReplicasPath: .status.a, statusReplicasPath: .status.b}}`}, "specReplicasPath"},
		"unselectable field":   {definition{version: `selectableFields: [{jsonPath: .spec.absent}]`}, "selectableFields[0].jsonPath"},
		"webhook without URL":  {definition{spec: `conversion: {strategy: Webhook}`}, "spec.conversion"},
	} {
		t.Run(name, func(t *testing.T) {
			s.in(t).crds().Create(s.crdName(), s.crdFields(tc.definition)).Invalid().Mentions(tc.says)
		})
	}
	fields := s.crdFields(definition{})
	s.crds().Create("other."+s.group, fields).Invalid("metadata.name")
	s.crds().Create("gadgets."+s.ns+".k8s.io", strings.Replace(fields, s.group, s.ns+".k8s.io", 1)).Invalid().Mentions("api-approved.kubernetes.io")
	s.crds().With("dryRun=All").Add(s.crdName(), fields)
	s.gadgets("v1").List("").Is(404)
}

func TestCRD_CanBeClusterScoped(t *testing.T) {
	s := newSite(t)
	r := s.define(definition{schema: anySchema, scope: "Cluster"})
	r.Add("a", `metadata: {namespace: `+s.ns+`}`).Has(`metadata: {namespace: null}`)
	r.List("").Lists("a")
	s.gadgets("v1").Get("a").Is(404)
}

func TestCRD_WaitsForNamesThatAreTaken(t *testing.T) {
	s := newSite(t)
	s.define(definition{})
	rival := "gizmos." + s.group
	s.own(s.crds(), rival, strings.Replace(s.crdFields(definition{}), "plural: gadgets", "plural: gizmos, singular: gizmo, listKind: GizmoList", 1))
	s.crds().Await(rival, `status: {conditions: [..., {type: NamesAccepted, status: "False", reason: KindConflict}, {type: Established, status: "False"}]}`)
	gizmos := s.Resource(s.group+"/v1", "Gadget", "gizmos", s.ns)
	s.Fetch("/apis/" + s.group + "/v1").Has(`resources: [{name: gadgets}]`)

	s.crds().Delete(s.crdName()).Is(200)
	s.crds().Await(rival, `status: {conditions: [..., {type: NamesAccepted, status: "True"}, {type: Established, status: "True"}]}`)
	gizmos.Await("", `kind: GizmoList`)
}

func TestCRD_TakesItsObjectsWithIt(t *testing.T) {
	s := newSite(t)
	r := s.define(definition{})
	r.Add("held", held)
	watch := r.Watch("fieldSelector=metadata.name=plain&resourceVersion=" + r.Add("plain", "").RV())

	s.crds().Delete(s.crdName()).Has(`metadata: {finalizers: [customresourcecleanup.apiextensions.k8s.io]},
		status: {conditions: [..., {type: Terminating, status: "True"}]}`)
	watch.Sees("DELETED", "plain")
	r.Await("held", marked)
	r.Create("late", "").Fails(403, "Forbidden").Mentions("terminating")

	r.Merge("held", release).Is(200)
	s.crds().AwaitGone(s.crdName())
	watch.Ends()
	r.AwaitGone("")
	wire.Until(t, 404, "", func() wire.Reply { return s.Fetch("/apis/" + s.group) })
	s.define(definition{}).List("").Lists()
}

func TestScale_ReadsAndWritesReplicas(t *testing.T) {
	eachCustomKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.Add("a", `spec: {replicas: 1, size: 5}`)
		stored := r.Merge("a/status", `status: {replicas: 3, selector: app=a}`)
		const scale = `apiVersion: autoscaling/v1, kind: Scale, `
		r.Get("a/scale").Has(scale + atRV(stored) + `spec: {replicas: 1}, status: {replicas: 3, selector: app=a}`).
			Has(`metadata: {name: a, uid: "` + stored.UID() + `"}`)

		scaled := r.With("fieldManager=scaler").Merge("a/scale", `spec: {replicas: 2}, status: {replicas: 9}`).
			Has(scale + `spec: {replicas: 2}, status: {replicas: 3}`)
		r.Get("a").Has(atRV(scaled) + `spec: {replicas: 2, size: 5}`).Has(`metadata: {generation: 2}`).
			Has(managers(`..., {manager: scaler, subresource: scale, fieldsV1: {"f:spec": {"f:replicas": {}}}}`))

		r.Put("a/scale", scale+atRV(stored)+`spec: {replicas: 4}`).Fails(409, "Conflict")
		r.Send("PUT", "a/scale", "", r.Manifest("a", scale+atRV(scaled)+`spec: {replicas: 4}`)).Has(`spec: {replicas: 4}`)
		r.Put("a/scale", scale+`spec: {replicas: 0}`).Is(200)
		r.Get("a").Has(`spec: {replicas: 0}`)
		r.Merge("a/scale", `spec: {replicas: -1}`).Invalid()
		r.Merge("a", `spec: {replicas: -1}`).Invalid()
		r.Get("absent/scale").Fails(404, "NotFound")
	})
}

func TestScale_RespectsTheOwnerOfReplicas(t *testing.T) {
	eachCustomKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		const scale = `apiVersion: autoscaling/v1, kind: Scale, spec: {replicas: 6}`
		r.Apply("a", "user", `spec: {replicas: 1}`).Is(201)
		r.Apply("a/scale", "autoscaler", scale).Fails(409, "Conflict").Mentions(`conflict with "user"`)
	})
}

func TestSelectableFields_ServeListsAndWatches(t *testing.T) {
	r := newSite(t).define(definition{
		schema:  specSchema(`role: {type: string}, mtu: {type: integer}, up: {type: boolean}, note: {type: string}`),
		version: `selectableFields: [{jsonPath: .spec.role}, {jsonPath: .spec.mtu}, {jsonPath: .spec.up}]`,
	})
	r.Add("a", `spec: {role: lan, mtu: 1500, up: true}`)
	r.Add("b", `spec: {role: wan, mtu: 9000, up: false}`)
	watch := r.Watch("fieldSelector=spec.role=lan&resourceVersion=" + r.Add("c", "").RV())

	r.List("fieldSelector=spec.role=lan").Lists("a")
	r.List("fieldSelector=spec.role!=lan").Lists("b", "c")
	r.List("fieldSelector=spec.role=").Lists("c")
	r.List("fieldSelector=spec.mtu=9000,spec.up=false").Lists("b")
	r.List("fieldSelector=spec.note=x").Fails(400, "BadRequest").Mentions("field label not supported: spec.note")

	r.Merge("b", `spec: {role: lan}`).Is(200)
	r.Merge("a", `spec: {role: wan}`).Is(200)
	watch.Sees("ADDED", "b")
	watch.Sees("DELETED", "a").Has(`spec: {role: lan}`)
}

func TestSelectableFields_CoverObjectsStoredEarlier(t *testing.T) {
	s := newSite(t)
	d := definition{schema: specSchema(`role: {type: string}`)}
	r := s.define(d)
	r.Add("a", `spec: {role: lan}`)
	r.Add("b", `spec: {role: wan}`)
	d.version = `selectableFields: [{jsonPath: .spec.role}]`
	s.redefine(d)
	r.With("fieldSelector=spec.role=lan").Await("", "").Lists("a")
}
