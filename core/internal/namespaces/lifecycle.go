// Package namespaces keeps objects within the lifetime of their namespace: none
// is created outside an active one, and a deleted one stays until it is empty.
package namespaces

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store"
)

const collection = catalog.Namespaces

func keyOf(name string) store.Key { return store.Key{Collection: collection, ID: name} }

func refOf(reg *registry.Registry, name, subresource string) registry.Ref {
	ref := reg.Ref(corev1.Resource(collection), "", name)
	ref.Subresource = subresource
	return ref
}

// Enforce adds the rules of namespaces to reg's pipeline.
func Enforce(reg *registry.Registry) {
	reg.Use(registry.Gate, requireActive)
	reg.Use(registry.Gate, protectSystem)
	reg.Use(registry.Prepare, terminate)
}

// requireActive makes a create depend on the very record of the namespace that
// it saw, so that no object slips in behind the deletion controller.
func requireActive(ctx context.Context, w *registry.Write) error {
	name := w.Ref.Namespace
	if w.Operation != installers.Create || name == "" {
		return nil
	}
	record, err := w.View.Get(ctx, keyOf(name))
	switch {
	case errors.Is(err, store.ErrNotFound), errors.Is(err, store.ErrInvalid):
		return apierrors.NewNotFound(corev1.Resource(collection), name)
	case err != nil:
		return fmt.Errorf("read namespace %q: %w", name, err)
	case controller.Deleting(record):
		refusal := apierrors.NewForbidden(w.Resource.GroupResource(), w.Object.GetName(),
			fmt.Errorf("unable to create new content in namespace %s because it is being terminated", name))
		refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{
			Type:    corev1.NamespaceTerminatingCause,
			Message: fmt.Sprintf("namespace %s is being terminated", name),
			Field:   "metadata.namespace",
		}}
		return refusal
	}
	w.View.Require(record.Key, record.Version)
	return nil
}

func protectSystem(_ context.Context, w *registry.Write) error {
	if w.Operation == installers.Delete && w.Ref.Version.Resource.Collection == collection &&
		slices.Contains([]string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic}, w.Ref.Name) {
		return apierrors.NewForbidden(corev1.Resource(collection), w.Ref.Name, errors.New("this namespace may not be deleted"))
	}
	return nil
}

// terminate keeps a deleted namespace for as long as its spec has finalizers.
func terminate(_ context.Context, w *registry.Write) error {
	if w.Ref.Version.Resource.Collection != collection {
		return nil
	}
	if w.Operation != installers.Delete {
		w.Retain = w.Retain || len(finalizers(w.Object)) > 0
		return nil
	}
	w.Retain = w.Retain || len(finalizers(w.Marked)) > 0
	return unstructured.SetNestedField(w.Marked.Object, string(corev1.NamespaceTerminating), "status", "phase")
}

func finalizers(namespace *unstructured.Unstructured) []string {
	names, _, _ := unstructured.NestedStringSlice(namespace.Object, "spec", "finalizers") // the type is checked by now
	return names
}

// Finalize returns namespaces/finalize, the one way to change spec.finalizers.
func Finalize(reg *registry.Registry) installers.Subresource {
	update := func(ctx context.Context, req installers.Request, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		opts := registry.Options{DryRun: req.DryRun}
		if info := request.From(ctx); info != nil {
			opts.FieldManager = info.Query.Get("fieldManager")
		}
		result, err := reg.Replace(ctx, refOf(reg, req.Name, "finalize"), obj, opts)
		if err != nil {
			return nil, err
		}
		return result.Object, nil
	}
	return installers.Subresource{Name: "finalize", Storage: installers.Storage{Update: update, DryRun: true}}
}

// Bootstrap creates, in one transaction, those of the system's namespaces that
// are missing.
func Bootstrap(ctx context.Context, reg *registry.Registry) error {
	return reg.Transact(ctx, false, func(v *registry.View) error {
		for _, name := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease} {
			_, err := v.Get(ctx, keyOf(name))
			if errors.Is(err, store.ErrNotFound) {
				namespace := &unstructured.Unstructured{}
				namespace.SetName(name)
				_, err = v.Create(ctx, refOf(reg, name, ""), namespace, registry.Options{SkipAdmission: true})
			}
			// Another server on the same store may have been quicker.
			if err != nil && !apierrors.IsAlreadyExists(err) {
				return fmt.Errorf("create namespace %q: %w", name, err)
			}
		}
		return nil
	})
}
