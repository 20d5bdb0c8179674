// Package services gives Services their IP families, cluster IPs and node ports.
//
// What is in use is recorded in the store, in the same transaction as the
// Service. So nothing is held in memory or rebuilt at start-up, a crash leaks
// nothing, and a dry run claims nothing.
package services

import (
	"context"
	"net/netip"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/store"
)

// collection is where Services are stored.
const collection = "services"

// allocator holds the two stages.
type allocator struct {
	network network
}

// Register adds allocation to the write pipeline. Cluster IPs come from prefix,
// or from 10.0.0.0/24 if that is the zero value. Its first address is kept for
// the Service default/kubernetes.
func Register(reg *registry.Registry, prefix netip.Prefix) error {
	if prefix == (netip.Prefix{}) {
		prefix = netip.MustParsePrefix("10.0.0.0/24")
	}
	network, err := newNetwork(prefix)
	if err != nil {
		return err
	}
	a := allocator{network}
	reg.Use(registry.Prepare, a.choose)
	reg.Use(registry.Settle, a.record)
	return nil
}

// choose fills in values that are free now. It claims nothing and takes no
// lock, since slow admission webhooks may be still to come.
func (a allocator) choose(ctx context.Context, w *registry.Write) error {
	if w.Ref.Key().Collection != collection || w.Object == nil || !changesSpec(w) || !isValid(ctx, w) {
		return nil
	}
	return native.Edit(&w.Change, func(s, old *corev1.Service) error {
		c := &choice{Service: s, network: a.network, ledger: newLedger(w.View), held: claimsOf(old)}
		if old != nil {
			c.old = &old.Spec
		}
		return c.fill(ctx)
	})
}

func changesSpec(w *registry.Write) bool {
	return w.Old == nil || !reflect.DeepEqual(w.Object.Object["spec"], w.Old.Object["spec"])
}

// isValid spares the allocator malformed Services, which validation is about to
// refuse with better reasons.
func isValid(ctx context.Context, w *registry.Write) bool {
	return w.Ref.Version.Resource.Hooks.Validate(ctx, &w.Change) == nil
}

// record claims what the write adds to a Service, and releases what it drops.
func (allocator) record(ctx context.Context, w *registry.Write) error {
	if w.Ref.Key().Collection != collection || w.Object == nil && !w.Removes {
		return nil
	}
	s, old, err := native.Objects[corev1.Service](&w.Change)
	if err != nil {
		return err
	}
	if w.Removes {
		s = nil
	}
	wanted, held := claimsOf(s), claimsOf(old)
	if w.Options.Tentative {
		wanted = wanted.Union(held)
	}
	if wanted.Equal(held) {
		return nil
	}
	// The transaction's conditions keep claims unique. The lock only keeps
	// writers of one page from making each other start again.
	if err := w.View.Lock(ctx, claimCollection); err != nil {
		return err
	}
	return newLedger(w.View).exchange(ctx, held.Difference(wanted), wanted.Difference(held))
}

// Release frees what one state of a Service holds and another, which may be nil, does
// not. It ends a tentative write, after which both had their claims.
func Release(ctx context.Context, v *registry.View, dropped, kept *unstructured.Unstructured) error {
	var claims [2]sets.Set[claim]
	for i, obj := range [...]*unstructured.Unstructured{dropped, kept} {
		if obj != nil {
			s, err := native.Decode[corev1.Service](obj)
			if err != nil {
				return err
			}
			claims[i] = claimsOf(s)
		}
	}
	if err := v.Lock(ctx, claimCollection); err != nil {
		return err
	}
	return newLedger(v).exchange(ctx, claims[0].Difference(claims[1]), nil)
}

// Claimed returns what the view's changes to claims take, and so the most that it takes
// to release those that are new.
func Claimed(v *registry.View) (size registry.Size) {
	for op := range v.Pending(store.Range{Collection: claimCollection}) {
		size = size.Plus(registry.SizeOf(op.Key, &op.Value))
	}
	return size
}

// claimsOf returns all that s, which may be nil, holds.
func claimsOf(s *corev1.Service) sets.Set[claim] {
	claims := sets.New[claim]()
	if s == nil {
		return claims
	}
	if addr, ok := parseAddr(s.Spec.ClusterIP); ok {
		claims.Insert(addressClaim(addr))
	}
	if hasNodePorts(&s.Spec) {
		for _, port := range s.Spec.Ports {
			claims.Insert(portClaim(port.NodePort))
		}
		claims.Insert(portClaim(s.Spec.HealthCheckNodePort))
		claims.Delete(portClaim(0))
	}
	return claims
}

func hasNodePorts(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || spec.Type == corev1.ServiceTypeLoadBalancer
}
