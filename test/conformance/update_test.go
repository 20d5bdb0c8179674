package conformance

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestUpdate_NeedsTheCurrentResourceVersion(t *testing.T) {
	eachKind(t, func(t *testing.T, _ site, r wire.Resource) {
		first := r.Add("a", `data: {k: v, dropped: v}`)
		second := r.Put("a", atRV(first)+`data: {k: w}`).Is(200).
			Has(`data: {k: w, dropped: null}, metadata: {uid: "` + first.UID() + `", creationTimestamp: "` + first.String("metadata.creationTimestamp") + `"}`)
		if second.Version() <= first.Version() {
			t.Errorf("resourceVersion went from %s to %s", first.RV(), second.RV())
		}
		r.Put("a", atRV(first)+`data: {k: x}`).Fails(409, "Conflict").Mentions("the object has been modified")
		r.Merge("a", atRV(first)+`data: {k: x}`).Fails(409, "Conflict")
		r.Apply("a", "me", atRV(first)+`data: {other: x}`).Fails(409, "Conflict")
		r.Patch("a", `{op: replace, path: /metadata/resourceVersion, value: "`+first.RV()+`"}`).Fails(409, "Conflict")
		r.Get("a").Has(atRV(second))
	})
}

func TestUpdate_KeepsTheObjectsIdentity(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		stored := r.Add("a", "")
		rv := `resourceVersion: "` + stored.RV() + `"`
		r.Put("a", `metadata: {name: b, `+rv+`}`).Fails(400, "BadRequest")
		r.Put("a", `metadata: {namespace: default, `+rv+`}`).Fails(400, "BadRequest")
		r.Put("a", `metadata: {uid: other, `+rv+`}`).Fails(409, "Conflict")
		r.Merge("a", `metadata: {name: b}`).Fails(400, "BadRequest")
		r.Merge("a", `metadata: {uid: other}`).Invalid("metadata.uid")
		r.Merge("a", `metadata: {deletionTimestamp: "2001-01-01T00:00:00Z"}`).Invalid("metadata.deletionTimestamp")
		r.Merge("a", `metadata: {creationTimestamp: "2001-01-01T00:00:00Z"}`).Has(atRV(stored))
		r.Put("absent", atRV(stored)).Fails(404, "NotFound")
		r.Merge("absent", `data: {k: v}`).Fails(404, "NotFound")
	})
}

func TestUpdate_FollowsEachKindsConventions(t *testing.T) {
	eachCustomKind(t, func(_ *testing.T, s site, r wire.Resource) {
		s.configMaps().Add("a", "")
		s.configMaps().Put("a", `data: {k: v}`).Has(`data: {k: v}`)

		r.Add("a", "")
		r.Put("a", `data: {k: v}`).Invalid("metadata.resourceVersion")

		s.leases().Put("a", `spec: {holderIdentity: one}`).Is(201).UID()
		s.leases().Put("a", `spec: {holderIdentity: two}`).Invalid("metadata.resourceVersion")
	})
}

func TestUpdate_ThatChangesNothingIsNoWrite(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		stored := r.Apply("a", "me", `data: {k: v}`)
		watch := r.Watch("resourceVersion=" + stored.RV())
		r.Send(http.MethodPut, "a", wire.JSON, string(stored.Body)).Is(200).Has(atRV(stored))
		r.Put("a", atRV(stored)+`data: {k: v}`).Has(atRV(stored))
		r.Merge("a", `data: {k: v}`).Has(atRV(stored))
		r.Merge("a", `unknown: pruned`).Has(atRV(stored))
		r.Patch("a", `{op: test, path: /data/k, value: v}`).Has(atRV(stored))
		r.Apply("a", "me", `data: {k: v}`).Is(200).Has(atRV(stored))
		r.Delete("a").Is(200)
		watch.Sees("DELETED", "a")
	})
}

func TestUpdate_HasOneWinnerPerResourceVersion(t *testing.T) {
	eachKind(t, func(t *testing.T, _ site, r wire.Resource) {
		pin := atRV(r.Add("a", ""))
		var won int
		for _, reply := range atOnce(10, func(i int) wire.Reply { return r.Put("a", pin+fmt.Sprintf(`data: {k: v%d}`, i)) }) {
			if reply.Code == http.StatusOK {
				won++
			} else {
				reply.Fails(409, "Conflict")
			}
		}
		if won != 1 {
			t.Errorf("%d updates from one resourceVersion succeeded, want 1", won)
		}
	})
}

func TestUpdate_ConcurrentPatchesAllLand(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.Add("a", "")
		entry := func(i int) string { return `data: {k` + strconv.Itoa(i) + `: v}` }
		replies := atOnce(20, func(i int) wire.Reply { return r.Merge("a", entry(i)) })
		stored := r.Get("a")
		for i, reply := range replies {
			reply.Is(200)
			stored.Has(entry(i))
		}
	})
}

func TestCreate_HasOneWinnerPerName(t *testing.T) {
	eachKind(t, func(t *testing.T, _ site, r wire.Resource) {
		var won atomic.Int32
		atOnce(10, func(int) wire.Reply {
			reply := r.Create("a", "")
			if reply.Code == http.StatusCreated {
				won.Add(1)
			}
			return reply
		})
		if won.Load() != 1 {
			t.Errorf("%d creates of one name succeeded, want 1", won.Load())
		}
	})
}

func atOnce(n int, request func(i int) wire.Reply) []wire.Reply {
	replies := make([]wire.Reply, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { replies[i] = request(i) })
	}
	wg.Wait()
	return replies
}

func TestGeneration_CountsChangesOutsideMetadataAndStatus(t *testing.T) {
	eachCustomKind(t, func(_ *testing.T, s site, r wire.Resource) {
		r.Add("a", `spec: {size: 1}, metadata: {generation: 7}`).Has(`metadata: {generation: 1}`)
		r.Merge("a", `metadata: {labels: {k: v}, annotations: {k: v}, generation: 9}`).Has(`metadata: {generation: 1}`)
		r.Merge("a/status", `status: {phase: Up}`).Has(`metadata: {generation: 1}`)
		r.Merge("a", `spec: {size: 2}`).Has(`metadata: {generation: 2}`)
		r.Merge("a", `data: {k: v}`).Has(`metadata: {generation: 3}`)

		s.configMaps().Add("a", "").Has(`metadata: {generation: null}`)
		s.configMaps().Merge("a", `data: {k: v}`).Has(`metadata: {generation: null}`)
	})
}

func TestStatus_BelongsToItsSubresource(t *testing.T) {
	eachCustomKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		created := r.Add("a", `spec: {size: 1}, status: {phase: Early}`).Has(`status: null`)
		r.Put("a/status", atRV(created)+`spec: {size: 2}, status: {phase: Up}`).Has(`spec: {size: 1}, status: {phase: Up}`)
		r.Put("a/status", atRV(created)+`status: {phase: Stale}`).Fails(409, "Conflict")
		updated := r.Merge("a/status", `metadata: {labels: {k: v}}`).Has(`metadata: {labels: null}`)
		r.Put("a", atRV(updated)+`spec: {size: 3}`).Has(`spec: {size: 3}, status: {phase: Up}`)
		r.Merge("a", `status: {phase: Down}`).Has(`status: {phase: Up}`)
		r.Get("a/status").Has(`kind: Widget, spec: {size: 3}, status: {phase: Up}`)
		r.Merge("a/status", `status: {phase: 1}`).Invalid()
		r.Merge("absent/status", `status: {phase: Up}`).Fails(404, "NotFound")
		r.Apply("absent/status", "me", `status: {phase: Up}`).Fails(404, "NotFound")
		r.Delete("a/status").Is(405)
		r.Get("a/other").Is(404)
	})
}

func TestStatus_IsAnOrdinaryFieldWithoutTheSubresource(t *testing.T) {
	r := newSite(t).define(definition{schema: anySchema})
	r.Add("a", `status: {phase: Early}`).Has(`status: {phase: Early}`)
	r.Merge("a", `status: {phase: Up}`).Has(`status: {phase: Up}, metadata: {generation: 2}`)
	r.Get("a/status").Is(404)
	r.Get("a/scale").Is(404)
}

func TestIntegers_KeepAll64Bits(t *testing.T) {
	eachCustomKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		const odd, largest = `spec: {size: 9007199254740993}`, `spec: {size: 9223372036854775807}`
		r.Add("a", odd).Has(odd)
		r.Merge("a", `data: {k: v}`).Has(odd)
		r.Patch("a", `{op: add, path: /data/l, value: v}`).Has(odd)
		r.Merge("a", largest).Has(largest)
		r.Apply("b", "me", odd).Has(odd)
		r.List("").Has(`items: [{` + largest + `}, {` + odd + `}]`)
		r.Accept(wire.YAML).Get("b").Mentions("size: 9007199254740993")
		r.Send(http.MethodPost, "", wire.YAML, r.Manifest("c", odd)).Has(odd)
	})
}
