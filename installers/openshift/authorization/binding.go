package authorization

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/user"
)

const (
	serviceAccountPrefix = "system:serviceaccount:"
	// systemKind goes before User or Group, for a name that no such object can have.
	systemKind = "System"
)

type binding struct {
	_                 struct{} `doc:"A view of the RBAC object of the same kind and name."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	UserNames  []string                 `json:"userNames,omitzero" doc:"The users among the subjects. If this or groupNames is written, the two replace subjects."`
	GroupNames []string                 `json:"groupNames,omitzero" doc:"The groups among the subjects."`
	Subjects   []corev1.ObjectReference `json:"subjects,omitempty" doc:"Each is a User, SystemUser, Group, SystemGroup or ServiceAccount."`
	RoleRef    corev1.ObjectReference   `json:"roleRef" doc:"A ClusterRole or, with the binding's own namespace, a Role."`
}

// newBindingView reads a ClusterRoleBinding as a RoleBinding with no namespace.
func newBindingView(caller *installers.Client, name string, namespaced bool) view[binding, rbacv1.RoleBinding] {
	k := kind[binding](name, namespaced,
		installers.Column{Name: "Role", Type: "string", Expression: "self.roleRef.?namespace.orValue('') + '/' + self.roleRef.name"},
		installers.Column{Name: "Users", Type: "string", Expression: "self.userNames.join(', ')"},
		installers.Column{Name: "Groups", Type: "string", Expression: "self.groupNames.join(', ')"})
	return view[binding, rbacv1.RoleBinding]{kind: k, caller: caller, show: showBinding, store: storeBinding}
}

func showBinding(stored *rbacv1.RoleBinding) *binding {
	b := &binding{ObjectMeta: unmanaged(stored.ObjectMeta), RoleRef: corev1.ObjectReference{Name: stored.RoleRef.Name}}
	if stored.RoleRef.Kind == "Role" {
		b.RoleRef.Namespace = b.Namespace
	}
	b.UserNames, b.GroupNames = namesOf(stored.Subjects, b.Namespace)
	for _, s := range stored.Subjects {
		if s.Kind == rbacv1.UserKind && len(user.NameFaults(s.Name)) > 0 || s.Kind == rbacv1.GroupKind && len(user.PlainNameFaults(s.Name)) > 0 {
			s.Kind = systemKind + s.Kind
		}
		b.Subjects = append(b.Subjects, corev1.ObjectReference{Kind: s.Kind, Namespace: s.Namespace, Name: s.Name})
	}
	return b
}

// namesOf returns whom the subjects of a binding in namespace stand for.
func namesOf(subjects []rbacv1.Subject, namespace string) (users, groups []string) {
	for _, s := range subjects {
		switch s.Kind {
		case rbacv1.GroupKind:
			groups = append(groups, s.Name)
		case rbacv1.ServiceAccountKind:
			users = append(users, serviceAccountPrefix+cmp.Or(s.Namespace, namespace)+":"+s.Name)
		default:
			users = append(users, s.Name)
		}
	}
	return users, groups
}

func storeBinding(ctx context.Context, b *binding) (*rbacv1.RoleBinding, error) {
	stored := &rbacv1.RoleBinding{
		ObjectMeta: unmanaged(b.ObjectMeta),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: b.RoleRef.Name},
	}
	if b.RoleRef.Namespace != "" {
		stored.RoleRef.Kind = "Role"
	}
	switch path := field.NewPath("roleRef"); {
	case b.RoleRef.Namespace != "" && b.RoleRef.Namespace != b.Namespace:
		return nil, field.Invalid(path.Child("namespace"), b.RoleRef.Namespace, "must be empty for a ClusterRole, or the binding's own for a Role")
	case b.RoleRef.Kind != "" && b.RoleRef.Kind != stored.RoleRef.Kind:
		return nil, field.Invalid(path.Child("kind"), b.RoleRef.Kind, "does not fit roleRef.namespace, which is empty for a ClusterRole and set for a Role")
	}
	for i, s := range b.Subjects {
		kinds := []string{"User", "SystemUser", "Group", "SystemGroup", "ServiceAccount"}
		if !slices.Contains(kinds, s.Kind) {
			return nil, field.NotSupported(field.NewPath("subjects").Index(i).Child("kind"), s.Kind, kinds)
		}
		stored.Subjects = append(stored.Subjects, rbacv1.Subject{Kind: strings.TrimPrefix(s.Kind, systemKind), Namespace: s.Namespace, Name: s.Name})
	}
	if b.UserNames == nil && b.GroupNames == nil {
		return stored, nil
	}
	if users, groups := namesOf(stored.Subjects, b.Namespace); !slices.Equal(users, b.UserNames) || !slices.Equal(groups, b.GroupNames) {
		if len(b.Subjects) > 0 {
			request.Warn(ctx, "userNames and groupNames have replaced subjects; to write subjects, set those two to null")
		}
		stored.Subjects = subjectsOf(b.UserNames, b.GroupNames)
	}
	return stored, nil
}

func subjectsOf(users, groups []string) (subjects []rbacv1.Subject) {
	for _, name := range users {
		account, isAccount := strings.CutPrefix(name, serviceAccountPrefix)
		if parts := strings.Split(account, ":"); isAccount && len(parts) == 2 && parts[0] != "" {
			subjects = append(subjects, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: parts[0], Name: parts[1]})
		} else {
			subjects = append(subjects, rbacv1.Subject{Kind: rbacv1.UserKind, Name: name})
		}
	}
	for _, name := range groups {
		subjects = append(subjects, rbacv1.Subject{Kind: rbacv1.GroupKind, Name: name})
	}
	return subjects
}
