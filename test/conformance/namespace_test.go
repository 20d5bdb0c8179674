package conformance

import (
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestNamespace_IsDefaultedAndValidated(t *testing.T) {
	s := newSite(t)
	r := s.namespaces()
	want := s.expand(`metadata: {labels: {kubernetes.io/metadata.name: $ns}}, spec: {finalizers: [kubernetes]}, status: {phase: Active}`)
	r.Get(s.ns).Has(want)
	r.Merge(s.ns, `metadata: {labels: null}, spec: {finalizers: null}, status: {phase: Terminating}`).Has(want)
	r.Merge(s.ns+"/status", `status: {phase: Terminating}`).Invalid()
	r.List("fieldSelector=status.phase=Active,metadata.name=" + s.ns).Lists(s.ns)
	r.Create("with.dot", "").Invalid("metadata.name")
	r.With("labelSelector=kubernetes.io/metadata.name=" + s.ns).Delete("").Is(405)
}

func TestNamespace_OfTheSystemCannotBeDeleted(t *testing.T) {
	r := newSite(t).namespaces()
	for _, name := range []string{"default", "kube-system", "kube-public"} {
		r.Get(name).Has(`status: {phase: Active}`)
		r.With("dryRun=All").Delete(name).Fails(403, "Forbidden")
	}
}

func TestNamespace_IsEmptiedBeforeItGoes(t *testing.T) {
	eachCustomKind(t, func(t *testing.T, s site, r wire.Resource) {
		elsewhere := s.neighbour().namespaced(r.APIVersion, r.Kind)
		elsewhere.Add("plain", "")
		r.Add("plain", "")
		s.secrets().Add("plain", "")
		r.Add("held", held)

		s.namespaces().Delete(s.ns).Has(marked).Has(`status: {phase: Terminating}`)
		wire.Until(t, 403, `reason: Forbidden, details: {causes: [{reason: NamespaceTerminating}]}`,
			func() wire.Reply { return s.configMaps().With("dryRun=All").Create("late", "") })
		s.configMaps().Apply("late", "me", "").Fails(403, "Forbidden")
		r.AwaitGone("plain")
		s.secrets().AwaitGone("plain")
		s.namespaces().Await(s.ns, `status: {conditions: [...,
			{type: NamespaceContentRemaining, status: "True", message: "~widgets"},
			{type: NamespaceFinalizersRemaining, status: "True", message: "~example.com/hold"}]}`)

		r.Merge("held", release).Is(200)
		s.namespaces().AwaitGone(s.ns)
		s.namespaces().Add(s.ns, "")
		r.List("").Lists()
		elsewhere.List("").Lists("plain")
	})
}

func TestNamespace_WaitsForItsOwnFinalizers(t *testing.T) {
	s := newSite(t)
	r, name := s.namespaces(), s.ns+"-held"
	r.Add(name, `spec: {finalizers: [example.com/hold]}`).Has(`spec: {finalizers: [example.com/hold, kubernetes]}`)
	r.Delete(name).Is(200)
	emptied := r.Await(name, `spec: {finalizers: [example.com/hold]}`)
	r.Put(name+"/finalize", atRV(emptied)+`spec: {finalizers: []}`).Is(200)
	r.AwaitGone(name)
}
