package kube

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

func namespaces() installers.Resource {
	return installers.Resource{
		Kind: "Namespace", Plural: "namespaces", ShortNames: []string{"ns"},
		NameRule: installers.DNSLabel,
		Conventions: installers.Conventions{
			UnconditionalUpdate: true, StrategicMerge: true, ReturnDeleted: true, NoGeneration: true, NoDeleteCollection: true,
		},
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[corev1.Namespace](), Status: true,
			Columns:          []installers.Column{column.Text("Status", "Active or Terminating.", "status", "phase"), column.Age()},
			SelectableFields: []installers.SelectableField{{Name: "status.phase"}},
		}},
		Hooks: installers.Hooks{Default: defaultNamespace, Validate: review.Hook(validateNamespace)},
	}
}

func defaultNamespace(_ context.Context, change *installers.Change) error {
	return native.Edit(change, func(ns, old *corev1.Namespace) error {
		if ns.Name != "" {
			metav1.SetMetaDataLabel(&ns.ObjectMeta, corev1.LabelMetadataName, ns.Name)
		}
		ns.Status.Phase = cmp.Or(ns.Status.Phase, corev1.NamespaceActive)
		switch {
		case old == nil && !slices.Contains(ns.Spec.Finalizers, corev1.FinalizerKubernetes):
			ns.Spec.Finalizers = append(ns.Spec.Finalizers, corev1.FinalizerKubernetes)
		case old != nil && change.Subresource != "finalize":
			ns.Spec.Finalizers = old.Spec.Finalizers
		}
		return nil
	})
}

func validateNamespace(r *review.Report, ns, _ *corev1.Namespace) {
	for i, name := range ns.Spec.Finalizers {
		path := field.NewPath("spec", "finalizers")
		if r.Subresource == "finalize" {
			path = path.Index(i)
		}
		r.Text(path, string(name), validation.IsQualifiedName)
		r.Finalizer(path, string(name))
	}
	if r.Subresource != "status" {
		return
	}
	path := field.NewPath("status", "Phase") // in upper case in Kubernetes too
	switch deleted := ns.DeletionTimestamp != nil; {
	case deleted && ns.Status.Phase != corev1.NamespaceTerminating:
		r.Invalid(path, ns.Status.Phase, "must be Terminating once the namespace is deleted")
	case !deleted && ns.Status.Phase != corev1.NamespaceActive:
		r.Invalid(path, ns.Status.Phase, "must be Active until the namespace is deleted")
	}
}
