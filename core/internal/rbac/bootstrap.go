package rbac

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/store"
)

// Bootstrap creates the default roles and bindings, and adds to those that exist
// the labels, rules, selectors and subjects that they lack, unless their
// autoupdate annotation is "false". That takes one commit, or none if all is
// there. Run must be running.
func (a *Authorizer) Bootstrap(ctx context.Context) error {
	build := func(v *registry.View) error {
		for _, want := range defaultRoles() {
			ref := a.registry.Ref(qualified(clusterRoles), "", want.Name)
			if err := ensure(ctx, v, ref, want, addRules); err != nil {
				return err
			}
		}
		for _, want := range defaultBindings() {
			ref := a.registry.Ref(qualified(clusterRoleBindings), "", want.Name)
			if err := ensure(ctx, v, ref, want, addSubjects); err != nil {
				return err
			}
		}
		return nil
	}
	err := a.registry.Transact(ctx, false, build)
	for apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) { // another writer came between a read and its write
		err = a.registry.Transact(ctx, false, build)
	}
	if err != nil {
		return fmt.Errorf("create default roles: %w", err)
	}
	return nil
}

// pointer is a *T that is an API object.
type pointer[T any] interface {
	*T
	runtime.Object
	metav1.Object
}

// ensure creates want, or has complete add to the stored object what it lacks.
func ensure[T any, P pointer[T]](ctx context.Context, v *registry.View, ref registry.Ref, want P, complete func(have, want P) bool) error {
	write, obj := v.Create, want
	record, err := v.Get(ctx, ref.Key())
	switch {
	case controller.Damaged(err):
		return nil // the server must come up, so that an administrator can delete it
	case err == nil:
		write, obj = v.Replace, new(T)
		if err := json.Unmarshal(record.Body, obj); err != nil {
			return fmt.Errorf("decode %s: %w", record.Key, err)
		}
		if obj.GetAnnotations()[rbacv1.AutoUpdateAnnotationKey] == "false" {
			return nil
		}
		if labelled := addLabels(obj, want); !complete(obj, want) && !labelled {
			return nil
		}
		obj.SetResourceVersion(record.Version.String())
	case !errors.Is(err, store.ErrNotFound):
		return err
	}
	encoded, err := native.Encode(obj)
	if err != nil {
		return err
	}
	_, err = write(ctx, ref, encoded, registry.Options{SkipAdmission: true})
	return err
}

// addLabels matters since it is by their labels that roles aggregate.
func addLabels(have, want metav1.Object) (changed bool) {
	merged := labels.Merge(want.GetLabels(), have.GetLabels())
	changed = len(merged) > len(have.GetLabels())
	have.SetLabels(merged)
	return changed
}

func addRules(have, want *rbacv1.ClusterRole) (changed bool) {
	switch {
	case want.AggregationRule != nil:
		return addSelectors(have, want.AggregationRule.ClusterRoleSelectors)
	case have.AggregationRule != nil:
		have.AggregationRule, changed = nil, true // or the controller would take the rules away again
	}
	for _, rule := range want.Rules {
		if !slices.ContainsFunc(have.Rules, func(held rbacv1.PolicyRule) bool { return covers(&held, &rule) }) {
			have.Rules, changed = append(have.Rules, rule), true
		}
	}
	return changed
}

func addSelectors(have *rbacv1.ClusterRole, want []metav1.LabelSelector) (changed bool) {
	have.AggregationRule = cmp.Or(have.AggregationRule, &rbacv1.AggregationRule{})
	held := &have.AggregationRule.ClusterRoleSelectors
	for _, selector := range want {
		if !slices.ContainsFunc(*held, func(h metav1.LabelSelector) bool { return equality.Semantic.DeepEqual(h, selector) }) {
			*held, changed = append(*held, selector), true
		}
	}
	return changed
}

func addSubjects(have, want *rbacv1.ClusterRoleBinding) (changed bool) {
	if have.RoleRef != want.RoleRef {
		return false // the default subjects must not get a role that was meant for others
	}
	for _, subject := range want.Subjects {
		if !slices.Contains(have.Subjects, subject) {
			have.Subjects, changed = append(have.Subjects, subject), true
		}
	}
	return changed
}
