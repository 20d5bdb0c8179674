package quota

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/store"
)

// meter is something that is counted: the objects of a collection, as in
// count/secrets, or one of the two below. Quotas have several names for some.
type meter string

const (
	countPrefix         = "count/"
	nodePorts     meter = "services.nodeports"
	loadBalancers meter = "services.loadbalancers"
)

// meterOf returns what a name in spec.hard counts, or "" if it is nothing that
// this server has, such as cpu.
func meterOf(table *catalog.Table, name corev1.ResourceName) meter {
	switch name {
	case corev1.ResourceConfigMaps, corev1.ResourceSecrets, corev1.ResourceServices, corev1.ResourceQuotas,
		corev1.ResourcePods, corev1.ResourceReplicationControllers, corev1.ResourcePersistentVolumeClaims:
		return meter(countPrefix + name)
	case corev1.ResourceServicesNodePorts, corev1.ResourceServicesLoadBalancers:
		return meter(name)
	}
	resource, ok := strings.CutPrefix(string(name), countPrefix)
	if !ok {
		return ""
	}
	// A resource that is yet to be installed is counted from its first object on.
	if r := table.Resource(schema.ParseGroupResource(resource)); r != nil && r.Collection != "" {
		resource = r.Collection
	}
	return meter(countPrefix + resource)
}

// limits maps the names in a quota that count something to their meters.
type limits map[corev1.ResourceName]meter

func limitsOf(table *catalog.Table, q *corev1.ResourceQuota) limits {
	l := limits{}
	if len(q.Spec.Scopes) > 0 || q.Spec.ScopeSelector != nil && len(q.Spec.ScopeSelector.MatchExpressions) > 0 {
		return l // scopes select only pods and volume claims
	}
	for name := range q.Spec.Hard {
		if m := meterOf(table, name); m != "" {
			l[name] = m
		}
	}
	return l
}

func (l limits) meters() []meter { return slices.Compact(slices.Sorted(maps.Values(l))) }

// usage is a reading of meters, or a change of one. It holds no zeros.
type usage map[meter]int64

func (u usage) add(m meter, n int64) {
	if u[m] += n; u[m] == 0 {
		delete(u, m)
	}
}

func (u usage) touches(meters []meter) bool {
	return slices.ContainsFunc(meters, func(m meter) bool { return u[m] != 0 })
}

func (u usage) addService(s *corev1.Service, sign int64) {
	if s.Spec.Type == corev1.ServiceTypeLoadBalancer {
		u.add(loadBalancers, sign)
	} else if s.Spec.Type != corev1.ServiceTypeNodePort {
		return
	}
	allocates := s.Spec.AllocateLoadBalancerNodePorts == nil || *s.Spec.AllocateLoadBalancerNodePorts
	for _, port := range s.Spec.Ports {
		if allocates || port.NodePort != 0 {
			u.add(nodePorts, sign)
		}
	}
}

// changeOf returns what a write adds to the meters.
func changeOf(w *registry.Write) (usage, error) {
	u, collection := usage{}, w.Ref.Version.Resource.Collection
	add := func(obj *unstructured.Unstructured, sign int64) error {
		u.add(meter(countPrefix+collection), sign)
		if collection != services {
			return nil
		}
		service, err := native.Decode[corev1.Service](obj)
		if err == nil {
			u.addService(service, sign)
		}
		return err
	}
	if w.Operation != installers.Create {
		if err := add(w.Old, -1); err != nil {
			return nil, err
		}
	}
	if w.Removes {
		return u, nil
	}
	return u, add(w.Object, +1)
}

// measure reads meters from the store, as it will be once the view has committed.
func (k *Keeper) measure(ctx context.Context, v *registry.View, namespace string, meters []meter) (usage, error) {
	u, prefix := usage{}, registry.ID(namespace, "")
	for _, m := range meters {
		if collection, ok := strings.CutPrefix(string(m), countPrefix); ok {
			all := store.Range{Collection: collection, Prefix: prefix}
			n, err := k.store.Count(ctx, store.Query{Range: all})
			if err != nil {
				return nil, fmt.Errorf("count %s: %w", collection, err)
			}
			for op := range v.Pending(all) {
				if op.Action == store.Delete {
					n--
				} else if op.If == store.Absent {
					n++
				}
			}
			u.add(m, int64(n))
		}
	}
	if !slices.Contains(meters, nodePorts) && !slices.Contains(meters, loadBalancers) {
		return u, nil
	}
	return u, k.each(ctx, v, store.Range{Collection: services, Prefix: prefix}, func(_ store.Key, body []byte) {
		var service corev1.Service
		if json.Unmarshal(body, &service) == nil { // a damaged one has no ports
			u.addService(&service, +1)
		}
	})
}

// each visits the records of a range, with the view laid over them.
func (k *Keeper) each(ctx context.Context, v *registry.View, r store.Range, visit func(key store.Key, body []byte)) error {
	pending := map[store.Key]bool{}
	for op := range v.Pending(r) {
		if pending[op.Key] = true; op.Action == store.Put {
			visit(op.Key, op.Value.Body)
		}
	}
	for record, err := range controller.Records(ctx, k.store, r) {
		if err != nil {
			return err
		}
		if !pending[record.Key] {
			visit(record.Key, record.Body)
		}
	}
	return nil
}
