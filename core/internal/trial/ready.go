package trial

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/reconcile"
	"github.com/outrigger-project/outrigger/internal/clip"
	"github.com/outrigger-project/outrigger/store"
)

// maxWhy bounds what is kept of a condition's message.
const maxWhy = 256

// reportsReadiness reports whether a changed object can be expected to become Ready.
func reportsReadiness(c *Change) bool {
	if !c.changed() || c.After == nil {
		return false
	}
	r := c.Ref.Version.Resource
	return r.Stored.Resource.Hooks.Reconcile != nil || r.Source.Origin == catalog.CRD && c.Ref.Version.Status || reconcile.ReadyOf(c.After) != nil
}

// firstUnready returns nil if all awaited objects are Ready.
func (k *Keeper) firstUnready(ctx context.Context, s *Set) (*Unready, error) {
	for i, o := range s.Objects {
		if !o.Awaited {
			continue
		}
		record, err := k.cfg.Store.Get(ctx, o.key())
		if errors.Is(err, store.ErrNotFound) || controller.Damaged(err) {
			return &Unready{Object: i, Why: "it is unreadable"}, nil
		} else if err != nil {
			return nil, err
		}
		obj, err := decode(record.Body)
		if err != nil {
			return nil, err
		}
		if why := whyUnready(obj, record.Secret); why != "" {
			return &Unready{Object: i, Why: clip.Text(why, maxWhy)}, nil
		}
	}
	return nil, nil
}

// whyUnready quotes nothing of a secret object, since a Set is not encrypted.
func whyUnready(obj *unstructured.Unstructured, secret bool) string {
	ready := reconcile.ReadyOf(obj)
	observed, dated := ready["observedGeneration"].(int64)
	if !dated {
		observed, dated, _ = unstructured.NestedInt64(obj.Object, "status", "observedGeneration")
	}
	message, _ := ready["message"].(string)
	switch {
	case ready == nil:
		return "it has no Ready condition"
	case dated && observed != obj.GetGeneration():
		return "its Ready condition is about an earlier generation"
	case ready["status"] == "True":
		return ""
	case secret:
		message = ""
	}
	return cmp.Or(message, "its Ready condition is not True")
}
