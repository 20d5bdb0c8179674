package crd

import (
	"context"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/webhook"
	"github.com/outrigger-project/outrigger/core/internal/webhook/conversion"
)

type condition = v1.CustomResourceDefinitionCondition

// settleStatus gives a definition its accepted names and conditions. It is the
// last step of a write, so the group's lock is not held while webhooks are called.
func (d *Definitions) settleStatus(ctx context.Context, w *registry.Write) error {
	if w.Ref.Version.Resource.Collection != collection || w.Object == nil || w.Removes {
		return nil
	}
	// What is served follows from this status, so it is built on the stored one
	// and not on what a client sends to the status subresource.
	old := &v1.CustomResourceDefinition{}
	if w.Old != nil {
		var err error
		if old, err = outline(w.Old); err != nil {
			return err
		}
	}
	if err := w.View.LockEverywhere(ctx, collection+"/"+groupOf(w.Ref.Name)); err != nil {
		return err
	}
	return edit(w.Object, func(crd *v1.CustomResourceDefinition) {
		var names condition
		crd.Status.AcceptedNames, names = d.takenByOthers(w.View, crd).grant(crd.Spec.Names, old.Status.AcceptedNames)
		conditions := []condition{names, establishment(crd, names, apihelpers.IsCRDConditionTrue(old, v1.Established))}
		if apihelpers.IsProtectedCommunityGroup(crd.Spec.Group) {
			conditions = slices.Insert(conditions, 0, approval(crd))
		}
		for _, c := range conditions {
			setCondition(crd, old, c)
		}
	})
}

// setCondition puts c in crd, as its only condition of that type. The time of
// transition is old's, unless the status differs from old's.
func setCondition(crd, old *v1.CustomResourceDefinition, c condition) {
	sameType := func(other condition) bool { return other.Type == c.Type }
	dated := &v1.CustomResourceDefinition{Status: *old.Status.DeepCopy()}
	apihelpers.SetCRDCondition(dated, c)
	all := crd.Status.Conditions
	i := slices.IndexFunc(all, sameType)
	if i < 0 {
		i = len(all)
	}
	crd.Status.Conditions = slices.Insert(slices.DeleteFunc(all, sameType), i, *apihelpers.FindCRDCondition(dated, c.Type))
}

// establishment says whether crd's kind is served. Once it is, it stays so.
func establishment(crd *v1.CustomResourceDefinition, names condition, already bool) condition {
	refused := func(reason, message string) condition {
		return condition{Type: v1.Established, Status: v1.ConditionFalse, Reason: reason, Message: message}
	}
	if !already && names.Status != v1.ConditionTrue {
		return refused("NotAccepted", "not all names are accepted")
	}
	if config := conversionWebhook(&crd.Spec); !already && config != nil {
		if _, err := webhook.Roots(conversion.Endpoint(config).CABundle); err != nil {
			return refused("InvalidCABundle", "The conversion webhook CABundle is invalid")
		}
	}
	return condition{Type: v1.Established, Status: v1.ConditionTrue, Reason: "InitialNamesAccepted", Message: "the initial names have been accepted"}
}

// approval reports on the annotation that Kubernetes' own groups need.
func approval(crd *v1.CustomResourceDefinition) condition {
	state, message := apihelpers.GetAPIApprovalState(crd.Annotations)
	c := condition{Type: v1.KubernetesAPIApprovalPolicyConformant, Status: v1.ConditionFalse, Message: message}
	switch state {
	case apihelpers.APIApproved:
		c.Status, c.Reason = v1.ConditionTrue, "ApprovedAnnotation"
	case apihelpers.APIApprovalBypassed:
		c.Reason = "UnapprovedAnnotation"
	case apihelpers.APIApprovalMissing:
		c.Reason = "MissingAnnotation"
	default:
		c.Reason = "InvalidAnnotation"
	}
	return c
}
