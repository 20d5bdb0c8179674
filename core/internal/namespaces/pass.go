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
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/store"
)

// pass is one attempt to empty a namespace.
type pass struct {
	*Deleter
	name string
	uid  types.UID
	left *remains
}

// empty goes by the store's collections and not by the catalog, so that it also
// finds the objects of a plugin that is absent.
func (p *pass) empty(ctx context.Context) error {
	collections, err := p.store.Collections(ctx)
	if err != nil {
		return fmt.Errorf("list collections: %w", err)
	}
	for _, name := range slices.DeleteFunc(collections, controller.Private) {
		records := controller.Records(ctx, p.store, store.Range{Collection: name, Prefix: registry.ID(p.name, "")})
		if err := controller.Each(records, func(record *store.Record) error { return p.delete(ctx, record) }); err != nil {
			return err
		}
	}
	return nil
}

// delete deletes one object, or notes why it stays.
func (p *pass) delete(ctx context.Context, record *store.Record) error {
	ref, ok := controller.RefAsWritten(p.registry, record.Key, record.Schema)
	if !ok {
		p.left.addUninstalled(record.Key)
		return nil
	}
	if controller.Deleting(record) {
		meta, err := registry.MetadataOf(record)
		if err == nil {
			p.left.addFinalizing(record.Key, meta.Finalizers)
		}
		return err
	}
	var result *registry.Result
	err := p.transact(ctx, func(v *registry.View) (err error) {
		result, err = v.Delete(ctx, ref, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}, registry.Options{})
		return err
	})
	switch {
	case errors.Is(err, errNotDeleting):
		return err
	case apierrors.IsNotFound(err) && p.gone(ctx, record.Key):
	case err != nil:
		p.left.addFailed(record.Key, err)
	case !result.Gone:
		p.left.addFinalizing(record.Key, result.Object.GetFinalizers())
	}
	return nil
}

// gone tells a missing object from a webhook that answered 404.
func (p *pass) gone(ctx context.Context, key store.Key) bool {
	_, err := p.store.Get(ctx, key)
	return errors.Is(err, store.ErrNotFound)
}

// report writes the conditions and, if nothing is left, takes off the finalizer.
func (p *pass) report(ctx context.Context) error {
	return p.transact(ctx, func(v *registry.View) error {
		err := p.update(ctx, v, "status", func(ns *corev1.Namespace) {
			setConditions(&ns.Status, p.left.conditions(), metav1.NewTime(p.now()))
		})
		if err != nil || !p.left.none() {
			return err
		}
		return p.update(ctx, v, "finalize", func(ns *corev1.Namespace) {
			ns.Spec.Finalizers = slices.DeleteFunc(ns.Spec.Finalizers, func(f corev1.FinalizerName) bool { return f == corev1.FinalizerKubernetes })
		})
	})
}

func (p *pass) update(ctx context.Context, v *registry.View, subresource string, change func(*corev1.Namespace)) error {
	_, err := v.Update(ctx, refOf(p.registry, p.name, subresource), func(current *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		ns, err := native.Decode[corev1.Namespace](current)
		if err != nil {
			return nil, err
		}
		change(ns)
		return native.Encode(ns)
	}, registry.Options{SkipAdmission: true})
	if err != nil {
		return fmt.Errorf("update namespace %q: %w", p.name, err)
	}
	return nil
}

// transact commits only while the namespace is the one that was deleted. Someone
// may finalize it by hand and make it anew, and the new one's objects must stay.
func (p *pass) transact(ctx context.Context, build func(*registry.View) error) error {
	return p.registry.Transact(ctx, false, func(v *registry.View) error {
		record, err := v.Get(ctx, keyOf(p.name))
		if errors.Is(err, store.ErrNotFound) || err == nil && controller.UID(record) != p.uid {
			return errNotDeleting
		} else if err != nil {
			return err
		}
		v.Require(record.Key, record.Version)
		return build(v)
	})
}
