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
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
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
	return installers.Hooks{Default: native.Default(defaultBinding), Validate: review.Hook(validateBinding)}
}

func defaultBinding(b, _ *binding) {
	b.RoleRef.APIGroup = cmp.Or(b.RoleRef.APIGroup, rbacv1.GroupName)
	for i, subject := range b.Subjects {
		if subject.Kind == rbacv1.UserKind || subject.Kind == rbacv1.GroupKind {
			b.Subjects[i].APIGroup = cmp.Or(subject.APIGroup, rbacv1.GroupName)
		}
	}
}

func validateBinding(r *review.Report, b, old *binding) {
	ref, namespaced := field.NewPath("roleRef"), b.Namespace != ""
	review.OneOf(r, ref.Child("apiGroup"), b.RoleRef.APIGroup, rbacv1.GroupName)
	if namespaced {
		review.OneOf(r, ref.Child("kind"), b.RoleRef.Kind, "Role", "ClusterRole")
	} else {
		review.OneOf(r, ref.Child("kind"), b.RoleRef.Kind, "ClusterRole")
	}
	if r.Require(ref.Child("name"), b.RoleRef.Name != "") {
		r.Text(ref.Child("name"), b.RoleRef.Name, content.IsPathSegmentName)
	}
	for i, subject := range b.Subjects {
		validateSubject(r, field.NewPath("subjects").Index(i), subject, namespaced)
	}
	if old != nil && b.RoleRef != old.RoleRef {
		r.Invalid(ref, b.RoleRef, "cannot change roleRef") // deployment tools look for these words
	}
}

func validateSubject(r *review.Report, path *field.Path, subject rbacv1.Subject, namespaced bool) {
	named := r.Require(path.Child("name"), subject.Name != "")
	if !review.OneOf(r, path.Child("kind"), subject.Kind, rbacv1.ServiceAccountKind, rbacv1.UserKind, rbacv1.GroupKind) {
		return
	}
	if subject.Kind != rbacv1.ServiceAccountKind {
		review.OneOf(r, path.Child("apiGroup"), subject.APIGroup, rbacv1.GroupName)
		return
	}
	if named {
		r.Text(path.Child("name"), subject.Name, validation.IsDNS1123Subdomain)
	}
	review.OneOf(r, path.Child("apiGroup"), subject.APIGroup, corev1.GroupName)
	r.Require(path.Child("namespace"), namespaced || subject.Namespace != "")
}

func bindingColumns() []installers.Column {
	return []installers.Column{
		column.Of("Role", "The role that is granted.", func(b *binding) string { return b.RoleRef.Kind + "/" + b.RoleRef.Name }),
		column.Age(),
		subjectColumn("Users", rbacv1.UserKind),
		subjectColumn("Groups", rbacv1.GroupKind),
		subjectColumn("ServiceAccounts", rbacv1.ServiceAccountKind),
	}
}

func subjectColumn(name, kind string) installers.Column {
	return column.Wide(column.Of(name, "The subjects of the kind "+kind+".", func(b *binding) string {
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
