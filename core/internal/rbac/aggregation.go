package rbac

import (
	"context"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
)

// RunAggregation is the controller that keeps the rules of aggregated
// ClusterRoles current, until ctx ends.
func (a *Authorizer) RunAggregation(ctx context.Context) error {
	if a.kinds == nil {
		return a.aggregation.Run(ctx)
	}
	return controller.Run(ctx, a.aggregation.Run, controller.OnTable(a.kinds, a.kindsChanged))
}

func (a *Authorizer) aggregate(ctx context.Context, name string) error {
	if level, ok := strings.CutPrefix(name, kindsRole); ok && a.kinds != nil && slices.Contains(levels(), installers.Role(level)) {
		return a.keepKindsRole(ctx, installers.Role(level))
	}
	known := a.policy.clusterRoles()
	if r := known[name]; r.AggregationRule == nil || slices.EqualFunc(r.Rules, gather(known, name, r.AggregationRule), sameRule) {
		return nil
	}
	edit := func(current *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		role, err := native.Decode[rbacv1.ClusterRole](current)
		if err != nil || role.AggregationRule == nil {
			return current, err
		}
		role.Rules = gather(known, name, role.AggregationRule)
		return native.Encode(role)
	}
	opts := registry.Options{FieldManager: "clusterrole-aggregation-controller", SkipAdmission: true, Derived: true}
	if _, err := a.registry.Update(ctx, a.registry.Ref(qualified(clusterRoles), "", name), edit, opts); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// gather returns the rules that the aggregation rule of the role name selects.
// It looks through other aggregated roles to their sources, so one pass is
// enough, and a cycle cannot keep alive a rule whose source is gone.
func gather(known map[string]role, name string, aggregation *rbacv1.AggregationRule) []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	names, visited, gathered := slices.Sorted(maps.Keys(known)), map[string]bool{name: true}, map[string]bool{}
	var visit func(*rbacv1.AggregationRule)
	visit = func(aggregation *rbacv1.AggregationRule) {
		for _, name := range selected(known, names, aggregation) {
			if visited[name] {
				continue
			}
			visited[name] = true
			if inner := known[name].AggregationRule; inner != nil {
				visit(inner)
				continue
			}
			for _, rule := range known[name].Rules {
				if text := describeRule(rule); !gathered[text] {
					gathered[text], rules = true, append(rules, rule)
				}
			}
		}
	}
	visit(aggregation)
	return rules
}

// selected returns those of names that match, selector by selector.
func selected(known map[string]role, names []string, aggregation *rbacv1.AggregationRule) (matches []string) {
	for _, spec := range aggregation.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&spec)
		if err != nil {
			continue // validation refuses these, and one that is stored selects nothing
		}
		for _, name := range names {
			if selector.Matches(labels.Set(known[name].Metadata.Labels)) {
				matches = append(matches, name)
			}
		}
	}
	return matches
}

func sameRule(a, b rbacv1.PolicyRule) bool { return describeRule(a) == describeRule(b) }

func (p *policy) aggregatedRoles() []string {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return slices.Collect(maps.Keys(p.aggregated))
}

// clusterRoles returns a snapshot, by name.
func (p *policy) clusterRoles() map[string]role {
	p.mu.RLock()
	defer p.mu.RUnlock()
	snapshot := map[string]role{}
	for key, r := range p.roles {
		if key.namespace == "" {
			snapshot[key.name] = r
		}
	}
	return snapshot
}
