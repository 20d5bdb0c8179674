package authorization

import (
	"context"
	"net/http"
	"net/url"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// view shows RBAC's objects of the same kind, which are of the type R, as V.
type view[V, R any] struct {
	kind   kit.Kind[V]
	caller *installers.Client
	show   func(*R) *V
	// store undoes show, and leaves the TypeMeta for the server to fill in.
	store func(context.Context, *V) (*R, error)
}

func (v view[V, R]) resource() installers.Resource {
	return v.kind.Virtual(installers.Storage{
		Get: kit.Get(v.get), List: kit.List(v.list), Create: kit.Write(v.create), Update: kit.Write(v.update), Delete: v.delete, DryRun: true,
	})
}

func (v view[V, R]) path(req installers.Request) string {
	path := "/apis/" + rbacv1.SchemeGroupVersion.String()
	if req.Namespace != "" {
		path += "/namespaces/" + url.PathEscape(req.Namespace)
	}
	if path += "/" + v.kind.GVR().Resource; req.Name != "" {
		path += "/" + url.PathEscape(req.Name)
	}
	if req.DryRun {
		path += "?dryRun=" + metav1.DryRunAll
	}
	return path
}

func (v view[V, R]) get(ctx context.Context, req installers.Request) (*V, error) {
	var stored R
	if err := v.caller.Call(ctx, http.MethodGet, v.path(req), nil, &stored); err != nil {
		return nil, err
	}
	return v.show(&stored), nil
}

func (v view[V, R]) list(ctx context.Context, req installers.Request) (shown []V, resourceVersion string, _ error) {
	stored, resourceVersion, err := v.listStored(ctx, req.Namespace)
	for i := range stored {
		shown = append(shown, *v.show(&stored[i]))
	}
	return shown, resourceVersion, err
}

func (v view[V, R]) listStored(ctx context.Context, namespace string) (_ []R, resourceVersion string, _ error) {
	var list struct {
		Metadata metav1.ListMeta `json:"metadata"`
		Items    []R             `json:"items"`
	}
	err := v.caller.Call(ctx, http.MethodGet, v.path(installers.Request{Namespace: namespace}), nil, &list)
	return list.Items, list.Metadata.ResourceVersion, err
}

func (v view[V, R]) create(ctx context.Context, req installers.Request, obj *V) (*V, error) {
	req.Name = ""
	return v.write(ctx, http.MethodPost, req, obj)
}

func (v view[V, R]) update(ctx context.Context, req installers.Request, obj *V) (*V, error) {
	return v.write(ctx, http.MethodPut, req, obj)
}

func (v view[V, R]) write(ctx context.Context, method string, req installers.Request, obj *V) (*V, error) {
	wanted, err := v.store(ctx, obj)
	if err != nil {
		return nil, err
	}
	var stored R
	if err := v.caller.Call(ctx, method, v.path(req), wanted, &stored); err != nil {
		return nil, err
	}
	return v.show(&stored), nil
}

func (v view[V, R]) delete(ctx context.Context, req installers.Request) error {
	var options metav1.DeleteOptions
	if req.Propagation != "" {
		options.PropagationPolicy = &req.Propagation
	}
	if req.DryRun { // with a body, the query does not count
		options.DryRun = []string{metav1.DryRunAll}
	}
	return v.caller.Call(ctx, http.MethodDelete, v.path(req), options, nil)
}

// unmanaged drops the field managers, which speak of the other kind's fields.
func unmanaged(meta metav1.ObjectMeta) metav1.ObjectMeta {
	meta.ManagedFields = nil
	return meta
}
