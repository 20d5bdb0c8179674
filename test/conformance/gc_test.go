package conformance

import (
	"fmt"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// ref returns an owner reference to an object.
func ref(owner wire.Reply, fields string) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, name: %s, uid: %q, %s},`,
		owner.String("apiVersion"), owner.String("kind"), owner.String("metadata.name"), owner.UID(), fields)
}

func ownedBy(refs string) string { return `metadata: {ownerReferences: [` + refs + `]}` }

const blocking = `blockOwnerDeletion: true`

// awaitCollector returns once the collector has caught up with r's objects.
// Kubernetes' own looks for new kinds only every 30 seconds, and orphans only
// the dependents that it has seen.
func awaitCollector(r wire.Resource) {
	r.Add("stray", ownedBy(`{apiVersion: v1, kind: ConfigMap, name: absent, uid: absent}`))
	r.AwaitGone("stray")
}

func TestGC_FollowsOwnersDownInTheBackground(t *testing.T) {
	eachKind(t, func(_ *testing.T, s site, r wire.Resource) {
		child := s.secrets().Add("child", ownedBy(ref(r.Add("owner", ""), blocking)))
		r.Add("grandchild", ownedBy(ref(child, "")))
		r.Add("bystander", "")
		awaitCollector(r)
		r.Delete("owner").Has(`status: Success`)
		r.AwaitGone("grandchild")
		s.secrets().Get("child").Is(404)
		r.List("").Lists("bystander")
	})
}

func TestGC_KeepsAnObjectWhileItHasAnOwner(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.Add("child", ownedBy(ref(r.Add("first", ""), "")+ref(r.Add("second", ""), "")))
		r.Delete("first").Is(200)
		r.Await("child", ownedBy(`{name: second}`))
		r.Delete("second").Is(200)
		r.AwaitGone("child")
	})
}

func TestGC_KnowsOwnersByUID(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		former := r.Add("owner", "")
		r.Delete("owner").Is(200)
		r.Add("owner", "")
		r.Add("child", "")
		r.Merge("child", ownedBy(ref(former, ""))).Is(200)
		r.AwaitGone("child")
	})
}

func TestGC_InTheForegroundWaitsForBlockingDependents(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		const hold = `metadata: {finalizers: [example.com/hold], ownerReferences: [%s]}`
		owner := r.Add("owner", "")
		child := r.Add("child", ownedBy(ref(owner, blocking)))
		r.Add("grandchild", fmt.Sprintf(hold, ref(child, blocking)))
		r.Add("loose", fmt.Sprintf(hold, ref(owner, "")))
		awaitCollector(r)

		const waiting = `metadata: {finalizers: [foregroundDeletion], deletionTimestamp: "~."}`
		r.DeleteWith("owner", `propagationPolicy: Foreground`).Has(waiting)
		r.Await("grandchild", marked)
		r.Await("loose", marked)
		r.Get("child").Has(waiting)
		r.Get("owner").Has(waiting)

		r.Merge("grandchild", release).Is(200)
		r.AwaitGone("owner")
		r.List("").Lists("loose")
	})
}

func TestGC_InTheForegroundBreaksCycles(t *testing.T) {
	r := newSite(t).configMaps()
	b := r.Add("b", ownedBy(ref(r.Add("a", ""), blocking)))
	r.Merge("a", ownedBy(ref(b, blocking))).Is(200)
	awaitCollector(r)
	r.With("propagationPolicy=Foreground").Delete("a").Is(200)
	r.Await("", `items: []`)
}

func TestGC_OrphansOnRequest(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		for i, options := range []string{`propagationPolicy: Orphan`, `orphanDependents: true`} {
			child := fmt.Sprint("child", i)
			r.Add(child, ownedBy(ref(r.Add("owner", ""), blocking)))
			awaitCollector(r)
			r.DeleteWith("owner", options).Has(`metadata: {finalizers: [orphan]}`)
			r.AwaitGone("owner")
			r.Get(child).Has(`metadata: {ownerReferences: null, deletionTimestamp: null}`)
		}
	})
}

func TestGC_FollowsClusterScopedOwners(t *testing.T) {
	s := newSite(t)
	roles := s.cluster(rbacV1, "ClusterRole")
	s.configMaps().Add("child", ownedBy(ref(s.own(roles, s.ns, ""), "")))
	awaitCollector(s.configMaps())
	s.configMaps().Get("child").Is(200)
	roles.Delete(s.ns).Is(200)
	s.configMaps().AwaitGone("child")
}

func TestGC_LeavesAnObjectWhoseOwnerItCannotLookUp(t *testing.T) {
	s := newSite(t)
	r := s.configMaps()
	r.Add("child", ownedBy(`{apiVersion: `+s.group+`/v1, kind: Unknown, name: a, uid: unknown}`))
	awaitCollector(r)
	r.Get("child").Is(200)
	r.Delete("child").Is(200)
}
