package conformance

import (
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

const (
	age          = `"~^[0-9]+[sm]"`
	partialList  = wire.JSON + ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
	onlyMetadata = `apiVersion: meta.k8s.io/v1, kind: PartialObjectMetadata, data: null`
)

func TestTable_WrapsGetsAndLists(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		tables := r.Accept(wire.Table + "," + wire.JSON)
		tables.List("").Has(`kind: Table, rows: [], columnDefinitions: [..., {name: Name}]`)
		a := r.Add("a", `data: {k: v}`)
		r.Add("b", "")

		tables.Get("a").Has(atRV(a) + `apiVersion: meta.k8s.io/v1, kind: Table,
			columnDefinitions: [..., {name: Name, type: string, format: name}, {name: Age}],
			rows: [{cells: [..., a, ` + age + `], object: {` + onlyMetadata + `, metadata: {name: a}}}]`)
		page := tables.List("limit=1").Has(`rows: [{cells: [..., a]}], metadata: {remainingItemCount: 1}`)
		tables.List(next(page)).Has(atRV(page) + `rows: [{cells: [..., b]}]`)

		tables.With("includeObject=Object").Get("a").Has(`rows: [{object: {kind: ` + r.Kind + `, data: {k: v}}}]`)
		tables.With("includeObject=None").Get("a").Has(`rows: [{object: null}]`)
		tables.With("includeObject=Some").Get("a").Fails(400, "BadRequest")
		tables.Get("absent").Fails(404, "NotFound")
	})
}

func TestTable_NamesItsColumnsOncePerWatch(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		watch := r.Accept(wire.Table).Watch("resourceVersion=" + r.List("").RV())
		a, b := r.Add("a", ""), r.Add("b", "")
		watch.Next("ADDED", atRV(a)+`kind: Table, columnDefinitions: [..., {name: Name}], rows: [{cells: [..., a]}]`)
		watch.Next("ADDED", atRV(b)+`kind: Table, columnDefinitions: null, rows: [{cells: [..., b]}]`)
	})
}

func TestTable_ShowsPrinterColumns(t *testing.T) {
	r := newSite(t).define(definition{schema: anySchema, version: `additionalPrinterColumns: [
		{name: Host, type: string, jsonPath: .spec.host, description: Where it is.},
		{name: Port, type: integer, jsonPath: .spec.port, priority: 1},
		{name: Load, type: number, jsonPath: .spec.load},
		{name: Up, type: boolean, jsonPath: .spec.up},
		{name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'},
		{name: Hosts, type: string, jsonPath: .spec.hosts},
		{name: Since, type: date, jsonPath: .metadata.creationTimestamp}]`})
	r.Add("full", `spec: {host: h, port: 80, load: 0.5, up: true, hosts: [a, b]},
		status: {conditions: [{type: Other, status: "False"}, {type: Ready, status: "True"}]}`)
	r.Add("mistyped", `spec: {port: eighty, up: 1}`)
	r.Accept(wire.Table).List("").Has(`
		columnDefinitions: [{name: Name}, {name: Host, description: Where it is., priority: 0}, {name: Port, type: integer, priority: 1},
			{type: number}, {type: boolean}, {name: Ready}, {name: Hosts}, {name: Since, type: date}],
		rows: [{cells: [full, h, 80, 0.5, true, "True", '["a","b"]', ` + age + `]},
			{cells: [mistyped, null, null, null, null, null, null, ` + age + `]}]`)
}

func TestPartialObjectMetadata_LeavesOutTheRest(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		created := r.Accept(wire.Metadata).Add("a", `data: {k: v}, metadata: {labels: {k: v}}`).Has(onlyMetadata)
		r.Accept(wire.Metadata).Get("a").Has(atRV(created) + onlyMetadata).Has(`metadata: {labels: {k: v}, managedFields: [{}]}`)
		r.Accept(partialList).List("").Has(`apiVersion: meta.k8s.io/v1, kind: PartialObjectMetadataList, items: [{` + onlyMetadata + `}]`).RV()
		r.Accept(wire.Metadata).List("").Fails(406, "NotAcceptable")

		watch := r.Accept(wire.Metadata).Watch(initialEvents)
		watch.Next("ADDED", onlyMetadata)
		watch.Next("BOOKMARK", onlyMetadata).Has(initialEnd)
	})
}
