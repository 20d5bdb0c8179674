package kube

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
)

func roleBindings() installers.Resource {
	return rbacResource(installers.Resource{
		Kind: "RoleBinding", Plural: "rolebindings", Namespaced: true,
		Versions: []installers.Version{{Name: "v1", Format: native.Format[rbacv1.RoleBinding](), Columns: bindingColumns()}},
		Hooks:    bindingHooks(),
	})
}

func clusterRoleBindings() installers.Resource {
	return rbacResource(installers.Resource{
		Kind: "ClusterRoleBinding", Plural: "clusterrolebindings",
		Versions: []installers.Version{{Name: "v1", Format: native.Format[rbacv1.ClusterRoleBinding](), Columns: bindingColumns()}},
		Hooks:    bindingHooks(),
	})
}

// binding stands for both kinds, which have the same fields. A
// ClusterRoleBinding is one with no namespace.
type binding = rbacv1.RoleBinding

func bindingHooks() installers.Hooks {
	return installers.Hooks{Default: native.Default(defaultBinding), Validate: validator(validateBinding)}
}

func defaultBinding(b, _ *binding) {
	b.RoleRef.APIGroup = cmp.Or(b.RoleRef.APIGroup, rbacv1.GroupName)
	for i, subject := range b.Subjects {
		if subject.Kind == rbacv1.UserKind || subject.Kind == rbacv1.GroupKind {
			b.Subjects[i].APIGroup = cmp.Or(subject.APIGroup, rbacv1.GroupName)
		}
	}
}

func validateBinding(r *review, b, old *binding) {
	ref, namespaced := field.NewPath("roleRef"), b.Namespace != ""
	oneOf(r, ref.Child("apiGroup"), b.RoleRef.APIGroup, rbacv1.GroupName)
	if namespaced {
		oneOf(r, ref.Child("kind"), b.RoleRef.Kind, "Role", "ClusterRole")
	} else {
		oneOf(r, ref.Child("kind"), b.RoleRef.Kind, "ClusterRole")
	}
	if r.require(ref.Child("name"), b.RoleRef.Name != "") {
		r.text(ref.Child("name"), b.RoleRef.Name, content.IsPathSegmentName)
	}
	for i, subject := range b.Subjects {
		validateSubject(r, field.NewPath("subjects").Index(i), subject, namespaced)
	}
	if old != nil && b.RoleRef != old.RoleRef {
		r.invalid(ref, b.RoleRef, "cannot change roleRef") // deployment tools look for these words
	}
}

func validateSubject(r *review, path *field.Path, subject rbacv1.Subject, namespaced bool) {
	named := r.require(path.Child("name"), subject.Name != "")
	if !oneOf(r, path.Child("kind"), subject.Kind, rbacv1.ServiceAccountKind, rbacv1.UserKind, rbacv1.GroupKind) {
		return
	}
	if subject.Kind != rbacv1.ServiceAccountKind {
		oneOf(r, path.Child("apiGroup"), subject.APIGroup, rbacv1.GroupName)
		return
	}
	if named {
		r.text(path.Child("name"), subject.Name, validation.IsDNS1123Subdomain)
	}
	oneOf(r, path.Child("apiGroup"), subject.APIGroup, corev1.GroupName)
	r.require(path.Child("namespace"), namespaced || subject.Namespace != "")
}

func bindingColumns() []installers.Column {
	return []installers.Column{
		column("Role", "The role that is granted.", func(b *binding) string { return b.RoleRef.Kind + "/" + b.RoleRef.Name }),
		ageColumn(),
		subjectColumn("Users", rbacv1.UserKind),
		subjectColumn("Groups", rbacv1.GroupKind),
		subjectColumn("ServiceAccounts", rbacv1.ServiceAccountKind),
	}
}

func subjectColumn(name, kind string) installers.Column {
	return wide(column(name, "The subjects of the kind "+kind+".", func(b *binding) string {
		var names []string
		for _, subject := range b.Subjects {
			switch {
			case subject.Kind != kind:
			case kind == rbacv1.ServiceAccountKind:
				names = append(names, subject.Namespace+"/"+subject.Name)
			default:
				names = append(names, subject.Name)
			}
		}
		return strings.Join(names, ", ")
	}))
}
