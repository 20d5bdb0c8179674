package authorization

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

const policyName = "default"

type policy struct {
	_                 struct{} `doc:"All the roles of a namespace, or of the cluster. It cannot be written."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	LastModified metav1.Time `json:"lastModified" doc:"The last write to one of them."`
	Roles        []namedRole `json:"roles" doc:"The roles."`
}

type namedRole struct {
	Name string `json:"name"`
	Role *role  `json:"role"`
}

type policyBinding struct {
	_                 struct{} `doc:"All the bindings of a namespace, or of the cluster, to the roles of one policy. It cannot be written."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	LastModified metav1.Time            `json:"lastModified" doc:"The last write to one of them."`
	PolicyRef    corev1.ObjectReference `json:"policyRef" doc:"The policy. The cluster's has no namespace."`
	RoleBindings []namedBinding         `json:"roleBindings" doc:"The bindings."`
}

type namedBinding struct {
	Name        string   `json:"name"`
	RoleBinding *binding `json:"roleBinding"`
}

func policyColumns(heading, list string) []installers.Column {
	return []installers.Column{
		{Name: heading, Type: "string", Expression: "self." + list + ".map(each, each.name).join(', ')"},
		{Name: "Last Modified", Type: "date", JSONPath: ".lastModified"},
	}
}

// place is the namespace and the name of a policy or a policy binding.
type place struct{ namespace, name string }

func (p place) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: p.namespace, Name: p.name}
}

// digest serves the objects that gather makes of a view's. None is empty.
func digest[T, V, R any](k kit.Kind[T], of view[V, R], gather func([]R) map[place]*T) installers.Resource {
	return k.Virtual(installers.Storage{
		Get: kit.Get(func(ctx context.Context, req installers.Request) (*T, error) {
			stored, _, err := of.listStored(ctx, req.Namespace)
			if err != nil {
				return nil, err
			}
			if found := gather(stored)[place{req.Namespace, req.Name}]; found != nil {
				return found, nil
			}
			return nil, apierrors.NewNotFound(k.GVR().GroupResource(), req.Name)
		}),
		List: kit.List(func(ctx context.Context, req installers.Request) (all []T, _ string, _ error) {
			stored, resourceVersion, err := of.listStored(ctx, req.Namespace)
			for _, each := range gather(stored) {
				all = append(all, *each)
			}
			return all, resourceVersion, err
		}),
	})
}

func policiesOf(roles []rbacv1.ClusterRole) map[place]*policy {
	all := map[place]*policy{}
	for _, r := range roles {
		at := place{r.Namespace, policyName}
		if all[at] == nil {
			all[at] = &policy{ObjectMeta: at.meta()}
		}
		p := all[at]
		p.Roles, p.LastModified = append(p.Roles, namedRole{r.Name, showRole(&r)}), latest(p.LastModified, &r.ObjectMeta)
	}
	return all
}

func policyBindingsOf(bindings []rbacv1.RoleBinding) map[place]*policyBinding {
	all := map[place]*policyBinding{}
	for _, stored := range bindings {
		b := showBinding(&stored)
		at := place{b.Namespace, b.RoleRef.Namespace + ":" + policyName}
		if all[at] == nil {
			all[at] = &policyBinding{ObjectMeta: at.meta(), PolicyRef: corev1.ObjectReference{Namespace: b.RoleRef.Namespace, Name: policyName}}
		}
		p := all[at]
		p.RoleBindings, p.LastModified = append(p.RoleBindings, namedBinding{b.Name, b}), latest(p.LastModified, &stored.ObjectMeta)
	}
	return all
}

// latest returns t, or the time of the last write to an object if that is later.
func latest(t metav1.Time, meta *metav1.ObjectMeta) metav1.Time {
	if t.Before(&meta.CreationTimestamp) {
		t = meta.CreationTimestamp
	}
	for _, entry := range meta.ManagedFields {
		if t.Before(entry.Time) {
			t = *entry.Time
		}
	}
	return t
}
