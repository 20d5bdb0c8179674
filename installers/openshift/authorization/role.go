package authorization

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
)

type role struct {
	_                 struct{} `doc:"A view of the RBAC object of the same kind and name."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Rules           []rbacv1.PolicyRule     `json:"rules,omitempty" doc:"What it allows."`
	AggregationRule *rbacv1.AggregationRule `json:"aggregationRule,omitempty" doc:"For a ClusterRole, those whose rules it takes."`
}

// newRoleView reads a Role as a ClusterRole that does not aggregate.
func newRoleView(caller *installers.Client, name string, namespaced bool) view[role, rbacv1.ClusterRole] {
	return view[role, rbacv1.ClusterRole]{kind: kind[role](name, namespaced), caller: caller, show: showRole, store: storeRole}
}

func showRole(r *rbacv1.ClusterRole) *role {
	return &role{ObjectMeta: unmanaged(r.ObjectMeta), Rules: r.Rules, AggregationRule: r.AggregationRule}
}

func storeRole(_ context.Context, r *role) (*rbacv1.ClusterRole, error) {
	if r.Namespace != "" && r.AggregationRule != nil {
		return nil, field.Forbidden(field.NewPath("aggregationRule"), "only a ClusterRole can have one")
	}
	return &rbacv1.ClusterRole{ObjectMeta: unmanaged(r.ObjectMeta), Rules: r.Rules, AggregationRule: r.AggregationRule}, nil
}
