package bootstrap

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// furnish gives a namespace its service accounts and their bindings, once. The note
// that says so lies out of its members' reach, and is collected when it goes.
func (a *api) furnish(ctx context.Context, _, name string) error {
	if name == infra || strings.HasPrefix(name, "kube-") {
		return nil
	}
	namespace, err := a.namespaces.Get(ctx, name)
	if apierrors.IsNotFound(err) || err == nil && namespace.DeletionTimestamp != nil {
		return nil
	} else if err != nil {
		return fmt.Errorf("read namespace: %w", err)
	}
	note := &corev1.ConfigMap{ObjectMeta: named(infra, "project-"+string(namespace.UID))}
	note.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: name, UID: namespace.UID}}
	if _, err := a.notes.Get(ctx, note.Name); !apierrors.IsNotFound(err) {
		return err
	}

	var group errgroup.Group // side by side, so that they can share a commit
	for _, account := range []string{"builder", "default", "deployer"} {
		group.Go(func() error { return create(ctx, a.accounts, &corev1.ServiceAccount{ObjectMeta: named(name, account)}) })
	}
	for _, b := range projectBindings(name) {
		group.Go(func() error { return bind(ctx, a, a.bindings, b, b.RoleRef) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := create(ctx, a.notes, note); !apierrors.IsNotFound(err) {
		return err
	}
	if err := a.createInfra(ctx); err != nil {
		return err
	}
	return create(ctx, a.notes, note)
}

func projectBindings(namespace string) []*rbacv1.RoleBinding {
	account := func(name string) rbacv1.Subject {
		return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}
	}
	return []*rbacv1.RoleBinding{
		binding(namespace, "system:image-pullers", "system:image-puller", members("system:serviceaccounts:"+namespace)),
		binding(namespace, "system:image-builders", "system:image-builder", account("builder")),
		binding(namespace, "system:deployers", "system:deployer", account("deployer")),
	}
}
