package conformance

import (
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

const (
	held    = `metadata: {finalizers: [example.com/hold]}`
	release = `metadata: {finalizers: null}`
	marked  = `metadata: {deletionTimestamp: "~Z$"}`
)

func TestDelete_AnswersWithAStatus(t *testing.T) {
	eachKind(t, func(t *testing.T, _ site, r wire.Resource) {
		uid := r.Add("a", "").UID()
		r.DeleteWith("a", `propagationPolicy: Background`).Is(200).
			Has(`kind: Status, status: Success, details: {name: a, kind: ` + r.Plural + `, uid: "` + uid + `"}`)
		r.Get("a").Fails(404, "NotFound").Mentions(`"a" not found`).Shows(`details: {name: a, kind: ` + r.Plural + `}`)
		r.Delete("a").Fails(404, "NotFound")
		if r.Add("a", "").UID() == uid {
			t.Error("a new object has the uid of the deleted one")
		}
	})
}

func TestDelete_ChecksItsOptions(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		stale := r.Add("a", "")
		current := r.Merge("a", `data: {k: v}`)
		r.DeleteWith("a", `preconditions: {uid: other}`).Fails(409, "Conflict")
		r.DeleteWith("a", `preconditions: {resourceVersion: "`+stale.RV()+`"}`).Fails(409, "Conflict")
		r.DeleteWith("a", `propagationPolicy: Sideways`).Invalid("propagationPolicy")
		r.With("propagationPolicy=Sideways").Delete("a").Invalid("propagationPolicy")
		r.DeleteWith("a", `propagationPolicy: Orphan, orphanDependents: true`).Invalid("propagationPolicy")
		r.DeleteWith("a", `apiVersion: v1, kind: DeleteOptions,
			preconditions: {uid: "`+current.UID()+`", resourceVersion: "`+current.RV()+`"}`).Has(`status: Success`)
	})
}

func TestDelete_WaitsForFinalizers(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		watch := r.Watch("resourceVersion=" + r.Add("a", `metadata: {finalizers: [example.com/a, example.com/b]}`).RV())
		deleted := r.Delete("a").Is(200).Has(marked).Has(`kind: ` + r.Kind + `, metadata: {deletionGracePeriodSeconds: 0}`)
		watch.Next("MODIFIED", marked)
		r.Delete("a").Has(atRV(deleted))
		r.Create("a", "").Fails(409, "AlreadyExists").Mentions("object is being deleted")
		r.Patch("a", `{op: add, path: /metadata/finalizers/-, value: example.com/c}`).Invalid("metadata.finalizers")

		r.Merge("a", `data: {k: v}, metadata: {finalizers: [example.com/b], deletionTimestamp: null}`).Has(marked).Has(`data: {k: v}`)
		watch.Next("MODIFIED", `data: {k: v}`)
		r.With("dryRun=All").Merge("a", release).Is(200)
		r.Merge("a", release).Has(`kind: ` + r.Kind)
		watch.Sees("DELETED", "a")
		r.Get("a").Fails(404, "NotFound")
	})
}

func TestDelete_CountsAsAGeneration(t *testing.T) {
	eachCustomKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.Add("a", held)
		r.Delete("a").Has(`metadata: {generation: 2}`)
	})
}

func TestDeleteCollection_TakesWhatIsSelected(t *testing.T) {
	eachKind(t, func(_ *testing.T, s site, r wire.Resource) {
		elsewhere := s.neighbour().namespaced(r.APIVersion, r.Kind)
		elsewhere.Add("a", "")
		r.Add("a", `metadata: {labels: {set: one}}`)
		r.Add("b", `metadata: {labels: {set: one}}`)
		r.Add("c", "")
		r.Add("d", "")
		r.Add("e", held)

		r.With("labelSelector=set=one").Delete("").Has(`kind: `+r.Kind+`List`).Lists("a", "b")
		r.With("fieldSelector=metadata.name=c").Delete("").Lists("c")
		r.With("labelSelector=a b").Delete("").Fails(400, "BadRequest")
		r.Delete("").Lists("d", "e")
		r.List("").Has(`items: [{` + marked + `}]`)
		elsewhere.List("").Lists("a")
	})
}
