package admission

import (
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/core/internal/reviews"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/identity"
)

// call is one write as one webhook sees it.
type call struct {
	hook    *hook
	version *catalog.Version
	request *admissionv1.AdmissionRequest
	// object is the request's own, or nil. It is read-only.
	object *unstructured.Unstructured
}

func newCall(ctx context.Context, h *hook, w *registry.Write, version *catalog.Version) (*call, error) {
	obj, err := show(ctx, w, w.Object, version)
	if err != nil {
		return nil, err
	}
	old, err := show(ctx, w, w.Old, version)
	if err != nil {
		return nil, err
	}
	req := &admissionv1.AdmissionRequest{
		UID:  uuid.NewUUID(),
		Kind: kindIn(w, version), Resource: metav1.GroupVersionResource(version.GVR()), SubResource: w.Subresource,
		RequestKind: new(kindIn(w, w.Ref.Version)), RequestResource: new(metav1.GroupVersionResource(w.Resource)), RequestSubResource: w.Subresource,
		Name: subject(w).GetName(), Namespace: w.Ref.Namespace,
		Operation: admissionv1.Operation(w.Operation),
		UserInfo:  userInfo(ctx),
		Object:    embed(obj), OldObject: embed(old),
		DryRun:  new(w.DryRun),
		Options: runtime.RawExtension{Object: options(w)},
	}
	if version.Resource.Collection == namespaces {
		req.Namespace = req.Name // as in Kubernetes, a namespace lies in itself
	}
	return &call{hook: h, version: version, request: req, object: obj}, nil
}

// show returns one of w's objects as a client of that version would have sent it.
func show(ctx context.Context, w *registry.Write, obj *unstructured.Unstructured, version *catalog.Version) (*unstructured.Unstructured, error) {
	switch {
	case obj == nil:
		return nil, nil
	case w.Subresource == "scale":
		return registry.ScaleOf(w.Ref.Version, obj)
	case version == w.Ref.Version:
		return obj, nil
	}
	return registry.Convert(ctx, obj, w.Ref.Version, version)
}

func kindIn(w *registry.Write, version *catalog.Version) metav1.GroupVersionKind {
	if w.Subresource == "scale" {
		return metav1.GroupVersionKind(registry.ScaleShape().Kind)
	}
	return metav1.GroupVersionKind(version.GVK)
}

func embed(obj *unstructured.Unstructured) runtime.RawExtension {
	if obj == nil {
		return runtime.RawExtension{}
	}
	return runtime.RawExtension{Object: obj}
}

func userInfo(ctx context.Context) authenticationv1.UserInfo {
	if user := request.UserFrom(ctx); user != nil {
		return reviews.UserInfo(user)
	}
	return authenticationv1.UserInfo{Username: identity.Server, Groups: []string{request.GroupMasters}}
}

func options(w *registry.Write) runtime.Object {
	var dryRun []string
	if w.DryRun {
		dryRun = []string{metav1.DryRunAll}
	}
	kind := func(name string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: metav1.SchemeGroupVersion.String(), Kind: name}
	}
	switch opts := w.Options; w.Operation {
	case installers.Create:
		return &metav1.CreateOptions{TypeMeta: kind("CreateOptions"), DryRun: dryRun, FieldManager: opts.FieldManager, FieldValidation: opts.FieldValidation}
	case installers.Update:
		return &metav1.UpdateOptions{TypeMeta: kind("UpdateOptions"), DryRun: dryRun, FieldManager: opts.FieldManager, FieldValidation: opts.FieldValidation}
	default:
		del := *w.DeleteOptions
		del.TypeMeta, del.DryRun = kind("DeleteOptions"), dryRun
		return &del
	}
}
