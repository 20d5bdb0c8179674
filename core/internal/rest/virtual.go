package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
)

// virtual serves a resource or subresource whose objects an installer keeps.
type virtual struct {
	*exchange
	storage *installers.Storage
}

// has reports whether storage has the functions that a verb needs.
func has(storage *installers.Storage, verb string) bool {
	switch verb {
	case "get":
		return storage.Get != nil
	case "list":
		return storage.List != nil
	case "watch":
		return storage.Watch != nil
	case "create":
		return storage.Create != nil
	case "update":
		return storage.Update != nil
	case "patch":
		return storage.Get != nil && storage.Update != nil
	case "delete":
		return storage.Delete != nil
	}
	return false
}

func (v virtual) verb() verb {
	if !has(v.storage, v.info.Verb) {
		return nil
	}
	work := v.work()
	return func(ctx context.Context) error {
		err := work(ctx)
		if known, ok := errors.AsType[*apierrors.StatusError](err); ok {
			if status := known.ErrStatus; status.Status == metav1.StatusSuccess && status.Code/100 == 2 { // from installers.SuccessStatus
				return v.replySuccess(&status)
			}
		}
		return err
	}
}

func (v virtual) replySuccess(status *metav1.Status) error {
	if status.Code == http.StatusNoContent { // which can have no body, nor its length
		v.w.WriteHeader(http.StatusNoContent)
		return nil
	}
	return v.replyStatus(int(status.Code), status)
}

func (v virtual) work() verb {
	switch v.info.Verb {
	case "create":
		return func(ctx context.Context) error { return v.put(ctx, v.create) }
	case "list":
		return v.list
	case "watch":
		return v.watch
	case "delete":
		return v.delete
	}
	return v.objectVerb(v)
}

func (v virtual) request(dryRun bool) (installers.Request, error) {
	req := installers.Request{Version: v.ref.Version.Name, Namespace: v.ref.Namespace, Name: v.ref.Name, DryRun: dryRun}
	if dryRun && !v.storage.DryRun {
		return req, apierrors.NewBadRequest(v.ref.Version.Resource.GroupResource().String() + " does not support dry runs")
	}
	return req, nil
}

// received checks what the storage returned, and gives it a kind if it has none.
func (v virtual) received(obj *unstructured.Unstructured, err error) (*unstructured.Unstructured, error) {
	switch {
	case err != nil:
		return nil, err
	case obj == nil || obj.Object == nil:
		return nil, fmt.Errorf("the storage of %s returned neither an object nor an error; this is a bug in %s",
			v.ref.Version.Resource.GroupResource(), v.ref.Version.Resource.Source)
	case obj.GetKind() == "":
		obj.SetGroupVersionKind(v.shape.Kind)
	}
	return obj, nil
}

func (v virtual) current(ctx context.Context) (*unstructured.Unstructured, error) {
	req, _ := v.request(false)
	return v.received(v.storage.Get(ctx, req))
}

func (v virtual) read(ctx context.Context) (registry.Item, error) {
	obj, err := v.current(ctx)
	return registry.ItemOf(obj), err
}

type storageWriter = func(context.Context, installers.Request, *unstructured.Unstructured) (*unstructured.Unstructured, error)

func (v virtual) write(ctx context.Context, write storageWriter, obj *unstructured.Unstructured, opts registry.Options) (*unstructured.Unstructured, error) {
	req, err := v.request(opts.DryRun)
	if err != nil {
		return nil, err
	}
	if err := v.shape.Accept(ctx, v.ref, obj, opts); err != nil {
		return nil, err
	}
	req.Name = obj.GetName()
	return v.received(write(ctx, req, obj))
}

func (v virtual) create(ctx context.Context, obj *unstructured.Unstructured, opts registry.Options) (*registry.Result, error) {
	obj, err := v.write(ctx, v.storage.Create, obj, opts)
	return &registry.Result{Object: obj, Created: true}, err
}

func (v virtual) replace(ctx context.Context, obj *unstructured.Unstructured, opts registry.Options) (*registry.Result, error) {
	if !v.ref.Version.Resource.Conventions.CreateOnUpdate || v.ref.Subresource != "" {
		return v.overwrite(ctx, obj, opts)
	}
	result, err := v.overwrite(ctx, obj.DeepCopy(), opts)
	if !apierrors.IsNotFound(err) {
		return result, err
	}
	if err := v.authorizeCreate(ctx); err != nil {
		return nil, err
	}
	return v.create(ctx, obj, opts)
}

func (v virtual) overwrite(ctx context.Context, obj *unstructured.Unstructured, opts registry.Options) (*registry.Result, error) {
	obj, err := v.write(ctx, v.storage.Update, obj, opts)
	return &registry.Result{Object: obj}, err
}

// update tries again after a conflict, unless the edit itself set a resourceVersion.
func (v virtual) update(ctx context.Context, edit registry.Edit, opts registry.Options) (*registry.Result, error) {
	const attempts = 5
	for attempt := 1; ; attempt++ {
		obj, err := v.current(ctx)
		if err != nil {
			return nil, err
		}
		read := obj.GetResourceVersion()
		if obj, err = edit(obj); err != nil {
			return nil, err
		}
		pinned := obj.GetResourceVersion() != read
		if result, err := v.overwrite(ctx, obj, opts); !apierrors.IsConflict(err) || pinned || attempt == attempts {
			return result, err
		}
	}
}

// apply merges, since a storage keeps no record of who set which field.
func (v virtual) apply(ctx context.Context, config *unstructured.Unstructured, opts registry.Options) (*registry.Result, error) {
	result, err := v.update(ctx, func(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		return &unstructured.Unstructured{Object: object.MergePatch(obj.Object, config.Object)}, nil
	}, opts)
	if apierrors.IsNotFound(err) && v.storage.Create != nil && v.ref.Subresource == "" {
		if err := v.authorizeCreate(ctx); err != nil {
			return nil, err
		}
		return v.create(ctx, config, opts)
	}
	return result, err
}

func (v virtual) delete(ctx context.Context) error {
	opts, err := v.deleteOptions(ctx)
	if err != nil {
		return err
	}
	req, err := v.request(len(opts.DryRun) > 0)
	if err != nil {
		return err
	}
	if policy := opts.PropagationPolicy; policy != nil {
		req.Propagation = *policy
	} else if orphan := opts.OrphanDependents; orphan != nil && *orphan { //nolint:staticcheck // old clients still send it
		req.Propagation = metav1.DeletePropagationOrphan
	}
	if err := v.checkPreconditions(ctx, opts.Preconditions); err != nil {
		return err
	}
	if err := v.storage.Delete(ctx, req); err != nil {
		return err
	}
	return v.replyDeleted("")
}

func (v virtual) checkPreconditions(ctx context.Context, want *metav1.Preconditions) error {
	name := v.ref.Version.Resource.GroupResource()
	switch {
	case want == nil || want.UID == nil && want.ResourceVersion == nil:
		return nil
	case v.storage.Get == nil:
		return apierrors.NewBadRequest(name.String() + " cannot be read, so a deletion can have no preconditions")
	}
	obj, err := v.current(ctx)
	if err != nil {
		return err
	}
	if want.UID != nil && *want.UID != obj.GetUID() || want.ResourceVersion != nil && *want.ResourceVersion != obj.GetResourceVersion() {
		return apierrors.NewConflict(name, v.ref.Name,
			fmt.Errorf("the preconditions do not hold: the UID is %q and the resourceVersion %q", obj.GetUID(), obj.GetResourceVersion()))
	}
	return nil
}
