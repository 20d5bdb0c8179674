package crd

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
)

var errTerminating = errors.New("create not allowed while custom resource definition is terminating")

// markTerminating holds a deleted definition back until its objects are gone.
func markTerminating(_ context.Context, w *registry.Write) error {
	if w.Operation != installers.Delete || w.Ref.Version.Resource.Collection != collection || w.Old.GetDeletionTimestamp() != nil {
		return nil
	}
	if finalizers := w.Marked.GetFinalizers(); !slices.Contains(finalizers, v1.CustomResourceCleanupFinalizer) {
		w.Marked.SetFinalizers(append(finalizers, v1.CustomResourceCleanupFinalizer))
	}
	return edit(w.Marked, func(crd *v1.CustomResourceDefinition) {
		apihelpers.SetCRDCondition(crd, terminating(v1.ConditionTrue, "InstanceDeletionPending",
			"CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon"))
	})
}

func terminating(status v1.ConditionStatus, reason, message string) condition {
	return condition{Type: v1.Terminating, Status: status, Reason: reason, Message: message}
}

// gate lets a custom object be created only while its definition is live. The
// transaction depends on that, so no create can slip in behind a clean-up.
func (d *Definitions) gate(_ context.Context, w *registry.Write) error {
	resource := w.Ref.Version.Resource
	if w.Operation != installers.Create || resource.Source.Origin != catalog.CRD {
		return nil
	}
	switch def := d.lookup(resource.Source.Name); {
	// The definition may have been deleted, and made anew, since the request came.
	case def.served() == 0 || def.kind != resource.Kind || def.namespaced != resource.Namespaced:
		return apierrors.NewNotFound(v1.Resource("customresourcedefinitions"), resource.Source.Name)
	case def.deleting:
		return apierrors.NewForbidden(resource.GroupResource(), w.Object.GetName(), errTerminating)
	default:
		w.View.Require(key(def.name), def.version)
		return nil
	}
}
