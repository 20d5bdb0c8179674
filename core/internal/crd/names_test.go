package crd_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

const wires = "wires.net.test"

func TestDefinitions_GrantANameOnceItsHolderIsGone(t *testing.T) {
	for want, names := range map[string]string{
		`PluralConflict: "wires" is already in use`:                           "kind: Link, shortNames: [wires]",
		`SingularConflict: "wire" is already in use`:                          "kind: Link, singular: wire",
		`ShortNamesConflict: ["w" is already in use, "wi" is already in use]`: "kind: Link, shortNames: [w, wi]",
		`KindConflict: "Wire" is already in use`:                              "kind: Wire, singular: link, listKind: Links",
		`ListKindConflict: "WireList" is already in use`:                      "kind: Link, listKind: WireList",
	} {
		t.Run(want, func(t *testing.T) {
			e := start(t)
			e.Create(definition("links", names, oneVersion))
			e.Create(definition("wires", "kind: Wire, shortNames: [w, wi]", oneVersion))
			e.wantCondition(wires, v1.NamesAccepted, "False "+want)
			e.wantCondition(wires, v1.Established, "False NotAccepted")
			if e.served(wires) != nil {
				t.Error("a definition without its names is served")
			}
			e.delete(links)
			e.await("wires to be served", func() bool { return e.served(wires) != nil })
			e.wantCondition(wires, v1.NamesAccepted, "True")
		})
	}
}

func TestDefinitions_KeepTheirOldNamesDuringAConflict(t *testing.T) {
	e := start(t)
	e.Create(definition("links", "kind: Link, shortNames: [a]", oneVersion))
	e.Create(definition("wires", "kind: Wire, shortNames: [b]", oneVersion))
	e.must(e.patch(wires, "", `spec: {names: {shortNames: [a]}}`))
	e.wantCondition(wires, v1.NamesAccepted, "False ShortNamesConflict")
	if got := e.served(wires).ShortNames; !slices.Equal(got, []string{"b"}) {
		t.Errorf("short names = %q, want the old one", got)
	}
	e.must(e.patch(links, "", `spec: {names: {shortNames: [c]}}`))
	e.await("the new short name", func() bool { return slices.Equal(e.served(wires).ShortNames, []string{"a"}) })
}

func TestDefinitions_GrantANameToOneOfManyConcurrentCreates(t *testing.T) {
	e := start(t)
	const n = 12
	var creates sync.WaitGroup
	for i := range n {
		creates.Go(func() {
			names := fmt.Sprintf("kind: K%d, shortNames: [same]", i)
			if err := e.create(t.Context(), definition(fmt.Sprintf("k%ds", i), names, oneVersion)); err != nil {
				t.Error(err)
			}
		})
	}
	creates.Wait()
	served := 0
	for i := range n {
		if e.served(fmt.Sprintf("k%ds.net.test", i)) != nil {
			served++
		}
	}
	if served != 1 {
		t.Errorf("%d definitions are served, want 1", served)
	}
}

func TestDefinitions_TakeNoNamesFromAStatusWrite(t *testing.T) {
	e := start(t)
	e.Create(definition("links", "kind: Link", oneVersion))
	e.Create(definition("wires", "kind: Link", oneVersion))
	e.must(e.patch(wires, "status", `status: {acceptedNames: {kind: Link, singular: link, listKind: LinkList},
  conditions: [{type: Established, status: "True"}, {type: NamesAccepted, status: "True"}]}`))
	e.wantCondition(wires, v1.Established, "False")
	e.must(e.patch(links, "status", `status: {conditions: null}`))
	e.wantCondition(links, v1.Established, "True")
}
