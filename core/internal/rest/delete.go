package rest

import (
	"context"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
)

// deleteBatch is how many objects of a collection are read, and then deleted, at a time.
const deleteBatch = 32

func (s stored) delete(ctx context.Context) error {
	opts, err := s.deleteOptions(ctx)
	if err != nil {
		return err
	}
	result, err := s.Registry.Delete(ctx, s.ref, *opts, registry.Options{})
	if err != nil {
		return err
	}
	if result.Gone && !s.ref.Version.Resource.Conventions.ReturnDeleted {
		return s.replyDeleted(result.Object.GetUID())
	}
	code := http.StatusOK
	if orphan := opts.OrphanDependents; !result.Gone && orphan != nil && !*orphan { //nolint:staticcheck // old clients still send it
		code = http.StatusAccepted
	}
	return s.reply(code, registry.ItemOf(result.Object))
}

func (x *exchange) replyDeleted(uid types.UID) error {
	resource := x.ref.Version.Resource
	return x.replyStatus(http.StatusOK, &metav1.Status{
		Status:  metav1.StatusSuccess,
		Details: &metav1.StatusDetails{Name: x.ref.Name, Group: resource.Group, Kind: resource.Plural, UID: uid},
	})
}

// deleteCollection reads each batch from the latest state, since its own
// deletions could push a snapshot out of the store's history.
func (s stored) deleteCollection(ctx context.Context) error {
	listOpts, selection, err := s.listOptions()
	if err != nil {
		return err
	}
	from, limit, err := s.listStart(ctx, listOpts)
	if err != nil {
		return err
	}
	opts, err := s.deleteOptions(ctx)
	if err != nil {
		return err
	}
	return s.replyList(ctx, func(yield func(registry.Item) error) (metav1.ListMeta, error) {
		for count := 0; ; {
			size := deleteBatch
			if limit > 0 {
				size = min(size, limit-count)
			}
			batch, end, err := s.deleteSome(ctx, selection, from.cursor(), size, opts)
			for i := 0; err == nil && i < len(batch); i++ {
				err = yield(registry.ItemOf(batch[i]))
			}
			meta := metav1.ListMeta{ResourceVersion: end.At.String()}
			if err != nil || end.After == "" {
				return meta, err
			}
			from = token{After: end.After}
			if count += len(batch); count == limit {
				meta.Continue = from.String()
				return meta, nil
			}
		}
	})
}

func (s stored) deleteSome(
	ctx context.Context, selection *registry.Selection, from registry.Cursor, size int, opts *metav1.DeleteOptions,
) (batch []*unstructured.Unstructured, end registry.Cursor, err error) {
	end, err = s.Registry.List(ctx, selection, from, size, func(item registry.Item) error {
		obj, err := item.Object()
		batch = append(batch, obj)
		return err
	})
	if err != nil {
		return nil, end, err
	}
	refs := func(yield func(registry.Ref, error) bool) {
		for _, obj := range batch {
			if !yield(registry.Ref{Version: s.ref.Version, Namespace: obj.GetNamespace(), Name: obj.GetName()}, nil) {
				return
			}
		}
	}
	return batch, end, controller.Each(refs, func(ref registry.Ref) error {
		if _, err := s.Registry.Delete(ctx, ref, *opts, registry.Options{}); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
}
