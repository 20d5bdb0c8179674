package bootstrap

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers"
)

// label marks what this package has created.
const label = "outrigger.io/openshift-default"

// api holds the clients that the package works with.
type api struct {
	log             *slog.Logger
	namespaces      installers.ResourceClient[corev1.Namespace]
	accounts        installers.ResourceClient[corev1.ServiceAccount]
	notes           installers.ResourceClient[corev1.ConfigMap]
	roles           installers.ResourceClient[rbacv1.ClusterRole]
	bindings        installers.ResourceClient[rbacv1.RoleBinding]
	clusterBindings installers.ResourceClient[rbacv1.ClusterRoleBinding]
	constraints     installers.ResourceClient[securityContextConstraints]

	// creating is held while the defaults are checked and created.
	creating sync.Mutex
}

func newAPI(c *installers.Container) *api {
	rbac := rbacv1.SchemeGroupVersion.String()
	return &api{
		log:             c.Log,
		namespaces:      installers.ClientFor[corev1.Namespace](c.Client, "v1", "namespaces"),
		accounts:        installers.ClientFor[corev1.ServiceAccount](c.Client, "v1", "serviceaccounts"),
		notes:           installers.ClientFor[corev1.ConfigMap](c.Client, "v1", "configmaps").In(infra),
		roles:           installers.ClientFor[rbacv1.ClusterRole](c.Client, rbac, "clusterroles"),
		bindings:        installers.ClientFor[rbacv1.RoleBinding](c.Client, rbac, "rolebindings"),
		clusterBindings: installers.ClientFor[rbacv1.ClusterRoleBinding](c.Client, rbac, "clusterrolebindings"),
		constraints:     constraints().Client(c.Client),
	}
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{label: "true"}}
}

// create leaves an object of that name as it is.
func create[T any](ctx context.Context, client installers.ResourceClient[T], obj *T) error {
	if _, err := client.Create(ctx, obj); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create a default: %w", err)
	}
	return nil
}

// bind is create for a binding to one of the default roles. It passes over a role that
// somebody else has made under that name, whose rules were never meant for these subjects.
func bind[T any](ctx context.Context, a *api, client installers.ResourceClient[T], binding *T, to rbacv1.RoleRef) error {
	switch role, err := a.roles.Get(ctx, to.Name); {
	case apierrors.IsNotFound(err):
	case err != nil:
		return fmt.Errorf("read a default role: %w", err)
	case role.Labels[label] == "":
		a.log.Warn("a default binding is left out, since its ClusterRole is not the default one", "role", to.Name)
		return nil
	}
	return create(ctx, client, binding)
}
