package crd

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

// takenNames are those that a group's definitions have been granted. Plurals,
// singulars and short names share one set, since kubectl takes any of them.
type takenNames struct {
	resources, kinds sets.Set[string]
}

// groupOf returns the group in a definition's name.
func groupOf(name string) string {
	_, group, _ := strings.Cut(name, ".")
	return group
}

// takenByOthers counts the definitions that the view has written too.
func (d *Definitions) takenByOthers(view *registry.View, crd *v1.CustomResourceDefinition) takenNames {
	taken := takenNames{resources: sets.New[string](), kinds: sets.New[string]()}
	take := func(owner string, names *v1.CustomResourceDefinitionNames) {
		if groupOf(owner) == crd.Spec.Group && owner != crd.Name {
			taken.resources.Insert(names.Plural, names.Singular).Insert(names.ShortNames...)
			taken.kinds.Insert(names.Kind, names.ListKind)
		}
	}
	for op := range view.Pending(store.Range{Collection: collection}) {
		var pending struct {
			Status v1.CustomResourceDefinitionStatus `json:"status"`
		}
		if json.Unmarshal(op.Value.Body, &pending) == nil { // a removal has no body
			take(op.Key.ID, &pending.Status.AcceptedNames)
		}
	}
	d.mu.RLock()
	defer d.mu.RUnlock()
	for _, def := range d.known {
		take(def.name, &def.accepted)
	}
	return taken
}

// grant returns the wanted names that are free, and the held ones in the place
// of the others. The condition tells of the last conflict, as in Kubernetes.
func (t takenNames) grant(wanted, held v1.CustomResourceDefinitionNames) (v1.CustomResourceDefinitionNames, condition) {
	c := condition{Type: v1.NamesAccepted, Status: v1.ConditionTrue, Reason: "NoConflicts", Message: "no conflicts found"}
	free := func(reason string, taken sets.Set[string], wanted []string, held ...string) bool {
		var errs []error
		for _, name := range wanted {
			if taken.Has(name) && !slices.Contains(held, name) {
				errs = append(errs, fmt.Errorf("%q is already in use", name))
			}
		}
		if len(errs) > 0 {
			c.Status, c.Reason, c.Message = v1.ConditionFalse, reason, utilerrors.NewAggregate(errs).Error()
		}
		return len(errs) == 0
	}
	granted := wanted
	if !free("PluralConflict", t.resources, []string{wanted.Plural}, held.Plural) {
		granted.Plural = held.Plural
	}
	if !free("SingularConflict", t.resources, []string{wanted.Singular}, held.Singular) {
		granted.Singular = held.Singular
	}
	if !free("ShortNamesConflict", t.resources, wanted.ShortNames, held.ShortNames...) {
		granted.ShortNames = held.ShortNames
	}
	if !free("KindConflict", t.kinds, []string{wanted.Kind}, held.Kind) {
		granted.Kind = held.Kind
	}
	if !free("ListKindConflict", t.kinds, []string{wanted.ListKind}, held.ListKind) {
		granted.ListKind = held.ListKind
	}
	return granted, c
}
