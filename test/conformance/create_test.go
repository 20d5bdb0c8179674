package conformance

import (
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestCreate_FillsInTheServersFields(t *testing.T) {
	eachKind(t, func(t *testing.T, s site, r wire.Resource) {
		created := r.Add("a", `data: {k: v}, metadata: {uid: mine, creationTimestamp: "2001-01-01T00:00:00Z",
			deletionTimestamp: "2001-01-01T00:00:00Z", deletionGracePeriodSeconds: 3, selfLink: /x}`)
		created.HasHeader("Content-Type", wire.JSON).Has(`apiVersion: ` + r.APIVersion + `, kind: ` + r.Kind + `, data: {k: v},
			metadata: {name: a, namespace: ` + s.ns + `, uid: "~^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$",
				creationTimestamp: "~^20[2-9].-..-..T..:..:..Z$", deletionTimestamp: null, deletionGracePeriodSeconds: null, selfLink: null}`)
		if got, want := wire.Encode(r.Get("a").Object), wire.Encode(created.Object); got != want {
			t.Errorf("read %s, but created %s", got, want)
		}
	})
}

func TestCreate_RefusesATakenName(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.Add("a", `data: {k: first}`)
		r.Create("a", `data: {k: second}`).Fails(409, "AlreadyExists").Mentions(`"a" already exists`).
			Shows(`details: {name: a, kind: ` + r.Plural + `}`)
		r.With("dryRun=All").Create("a", "").Fails(409, "AlreadyExists")
		r.Get("a").Has(`data: {k: first}`)
	})
}

func TestCreate_GeneratesNames(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		for range 2 {
			r.Add("", `metadata: {generateName: job-}`).Has(`metadata: {generateName: job-, name: "~^job-[a-z0-9]{5}$"}`)
		}
		r.Add("given", `metadata: {generateName: job-}`).Has(`metadata: {name: given}`)
		r.Add("", `metadata: {generateName: `+strings.Repeat("x", 100)+`}`).Has(`metadata: {name: "~^x{58}[a-z0-9]{5}$"}`)
	})
}

func TestCreate_ChecksMetadata(t *testing.T) {
	const owner = `apiVersion: v1, kind: ConfigMap, controller: true`
	eachKind(t, func(t *testing.T, s site, r wire.Resource) {
		for name, tc := range map[string]struct{ metadata, field string }{
			"no name":           {``, "metadata.name"},
			"upper case":        {`name: Upper`, "metadata.name"},
			"slash":             {`name: a/b`, "metadata.name"},
			"dots":              {`name: ".."`, "metadata.name"},
			"long name":         {`name: ` + strings.Repeat("a", 254), "metadata.name"},
			"bad prefix":        {`generateName: Upper-`, "metadata.generateName"},
			"label key":         {`name: a, labels: {"a b": c}`, "metadata.labels"},
			"label value":       {`name: a, labels: {a: ` + strings.Repeat("v", 64) + `}`, "metadata.labels"},
			"annotation key":    {`name: a, annotations: {a/b/c: d}`, "metadata.annotations"},
			"large annotations": {`name: a, annotations: {a: ` + strings.Repeat("v", 256<<10) + `}`, "metadata.annotations"},
			"finalizer":         {`name: a, finalizers: ["not valid"]`, "metadata.finalizers"},
			"both cascades":     {`name: a, finalizers: [orphan, foregroundDeletion]`, "metadata.finalizers"},
			"two controllers": {
				`name: a, ownerReferences: [{name: p, uid: p, ` + owner + `}, {name: q, uid: q, ` + owner + `}]`, "metadata.ownerReferences",
			},
		} {
			t.Run(name, func(t *testing.T) {
				r.Via(s.in(t).Client).Create("", `metadata: {`+tc.metadata+`}`).Invalid(tc.field)
			})
		}
		r.Create("a", `metadata: {ownerReferences: [{name: p, `+owner+`}]}`).Invalid().Mentions("uid")
		r.List("").Lists()
	})
}

func TestCreate_DropsARepeatedOwner(t *testing.T) {
	eachKind(t, func(t *testing.T, _ site, r wire.Resource) {
		owner := ref(r.Add("owner", ""), "")
		warning := r.Add("a", ownedBy(owner+owner)).Has(ownedBy(owner)).Header.Get("Warning")
		if !strings.Contains(warning, "duplicate") {
			t.Errorf("Warning = %q, want one of the duplicate", warning)
		}
	})
}

func TestCreate_NeedsItsNamespace(t *testing.T) {
	eachKind(t, func(_ *testing.T, s site, r wire.Resource) {
		r.Create("a", `metadata: {namespace: default}`).Fails(400, "BadRequest")
		missing := s.Resource(r.APIVersion, r.Kind, r.Plural, s.ns+"-not")
		missing.Create("a", "").Fails(404, "NotFound").Mentions(`namespaces "` + s.ns + `-not" not found`)
		missing.List("").Lists()
	})
}

func TestCreate_RefusesMalformedBodies(t *testing.T) {
	eachKind(t, func(t *testing.T, s site, r wire.Resource) {
		for name, body := range map[string]string{
			"cut short":        `{"apiVersion":`,
			"not an object":    `[1]`,
			"another version":  r.Manifest("a", `apiVersion: other.example.com/v9`),
			"label of a type":  r.Manifest("a", `metadata: {labels: {a: 1}}`),
			"name of a type":   `{"apiVersion":"` + r.APIVersion + `","kind":"` + r.Kind + `","metadata":{"name":7}}`,
			"trailing garbage": r.Manifest("a", "") + "}",
		} {
			t.Run(name, func(t *testing.T) {
				r.Via(s.in(t).Client).Send(http.MethodPost, "", wire.JSON, body).Fails(400, "BadRequest")
			})
		}
		r.Send(http.MethodPost, "", "text/plain", r.Manifest("a", "")).Fails(415, "UnsupportedMediaType")
		r.Create("a", `data: {k: `+strings.Repeat("v", 3<<20)+`}`).Fails(413, "RequestEntityTooLarge")
		r.List("").Lists()
	})
}

func TestCreate_InfersOnlyABuiltInType(t *testing.T) {
	eachCustomKind(t, func(_ *testing.T, s site, r wire.Resource) {
		const untyped = `{"metadata":{"name":"a"}}`
		s.configMaps().Send(http.MethodPost, "", wire.JSON, untyped).Is(201).Has(`apiVersion: v1, kind: ConfigMap`)
		r.Send(http.MethodPost, "", wire.JSON, untyped).Fails(400, "BadRequest")
		s.configMaps().Create("b", `kind: Secret`).Fails(400, "BadRequest")
	})
}

func TestDryRun_AnswersButStoresNothing(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		dry := r.With("dryRun=All")
		stored := r.Add("a", `data: {k: v}`)
		watch := r.Watch("resourceVersion=" + stored.RV())

		dry.Add("b", `data: {k: v}`).Has(`data: {k: v}, metadata: {uid: "~.", resourceVersion: null}`)
		dry.Apply("b", "me", `data: {k: v}`).Is(201)
		dry.Put("a", atRV(stored)+`data: {k: put}`).Has(atRV(stored) + `data: {k: put}`)
		dry.Merge("a", `data: {k: merged}`).Has(`data: {k: merged}`)
		dry.Create("Upper", "").Invalid("metadata.name")
		dry.Delete("a").Is(200)
		dry.Delete("").Is(200)
		r.DeleteWith("a", `dryRun: [All]`).Is(200)
		r.With("dryRun=Some").Create("b", "").Invalid("dryRun")

		r.Get("a").Has(atRV(stored) + `data: {k: v}`)
		r.Add("c", "")
		watch.Sees("ADDED", "c")
	})
}

func TestFieldValidation_PrunesWarnsOrRefuses(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		const typos = `dta: {k: v}, metadata: {lables: {k: v}}`
		const pruned = `dta: null, metadata: {lables: null}`
		warnings := []string{`unknown field "dta"`, `unknown field "metadata.lables"`}
		r.Add("a", typos).Has(pruned).Warns(warnings...)
		r.With("fieldValidation=Warn").Add("b", typos).Has(pruned).Warns(warnings...)
		r.With("fieldValidation=Ignore").Add("c", typos).Has(pruned).Warns()
		r.Merge("a", `dta: 1`).Has(pruned).Warns(warnings[0])

		strict := r.With("fieldValidation=Strict")
		strict.Create("d", typos).Fails(400, "BadRequest").Mentions(warnings[0]).Mentions(warnings[1])
		strict.Put("a", atRV(r.Get("a"))+`dta: 1`).Fails(400, "BadRequest").Mentions(warnings[0])
		strict.Merge("a", `dta: 1`).Invalid().Mentions(warnings[0])
		strict.Patch("a", `{op: add, path: /dta, value: 1}`).Invalid().Mentions(warnings[0])
		r.With("fieldValidation=Loose").Create("d", "").Invalid("fieldValidation")
	})
}

func TestFieldValidation_SeesDuplicatesAndCase(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		twice := `{"data":{"k":"first","k":"second"},` + r.Manifest("a", "")[1:]
		r.With("fieldValidation=Strict").Send(http.MethodPost, "", wire.JSON, twice).Fails(400, "BadRequest").Mentions(`duplicate field "data.k"`)
		r.Send(http.MethodPost, "", wire.JSON, twice).Has(`data: {k: second}`).Warns(`duplicate field "data.k"`)
		r.Add("b", `Data: {k: v}`).Has(`data: null, Data: null`).Warns(`unknown field "Data"`)
	})
}
