package bootstrap

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

// The ledger is a ConfigMap that lists the defaults that have been created, so that
// one that is missing is known to have been deleted.
const (
	ledgerName = "bootstrap"
	ledgerKey  = "created"
)

// step creates one default.
type step struct {
	// id names it in the ledger, and revision is what the ledger holds for it.
	id, revision string
	// run is given the revision of its last run, or "".
	run func(ctx context.Context, last string) error
}

// precedeLogin holds a new token back until the defaults exist, since oc uses them at
// once. A readiness check would keep the plugin from sleeping, and oc asks for none.
func (a *api) precedeLogin(ctx context.Context, change *installers.Change) error {
	if change.Operation != installers.Create || change.DryRun {
		return nil
	}
	if err := a.createDefaults(ctx); err != nil && ctx.Err() == nil {
		// Whoever can mend this may have to log in first.
		a.log.Warn("a login goes ahead without all the defaults", "error", err)
	}
	return nil
}

// createDefaults runs the steps that are new, or have changed with an upgrade.
func (a *api) createDefaults(ctx context.Context) error {
	a.creating.Lock()
	defer a.creating.Unlock()
	ledger, err := a.notes.Get(ctx, ledgerName)
	if apierrors.IsNotFound(err) {
		ledger = &corev1.ConfigMap{ObjectMeta: named(infra, ledgerName)}
	} else if err != nil {
		return fmt.Errorf("read which defaults were created: %w", err)
	}
	var before map[string]string
	if text, ok := ledger.Data[ledgerKey]; ok {
		if err := json.Unmarshal([]byte(text), &before); err != nil {
			return fmt.Errorf("read the ConfigMap %s/%s: %w; delete it, and the missing defaults are created again", infra, ledgerName, err)
		}
	}
	after := maps.Collect(maps.All(before))
	for _, stage := range a.stages() {
		var group errgroup.Group // side by side, so that they can share a commit
		for _, s := range stage {
			if after[s.id] = s.revision; before[s.id] != s.revision {
				group.Go(func() error { return s.run(ctx, before[s.id]) })
			}
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	if maps.Equal(before, after) {
		return nil
	}
	text, _ := json.MarshalIndent(after, "", " ") // text always encodes
	if ledger.Data = map[string]string{ledgerKey: string(text)}; ledger.ResourceVersion == "" {
		return create(ctx, a.notes, ledger)
	}
	_, err = a.notes.Update(ctx, ledger)
	return err
}

// stages returns the steps. Those of the second stage need those of the first.
func (a *api) stages() (stages [2][]step) {
	once := func(stage int, id string, run func(context.Context) error) {
		stages[stage] = append(stages[stage], step{id, "created", func(ctx context.Context, _ string) error { return run(ctx) }})
	}
	once(0, "namespaces/"+shared, func(ctx context.Context) error {
		return create(ctx, a.namespaces, &corev1.Namespace{ObjectMeta: named("", shared)})
	})
	once(0, "namespaces/"+infra, a.createInfra)
	for _, role := range defaultRoles() {
		stages[0] = append(stages[0], step{"clusterroles/" + role.Name, revisionOf(role), func(ctx context.Context, last string) error {
			return a.keepRole(ctx, role, last)
		}})
	}
	for _, scc := range defaultConstraints() {
		once(0, "securitycontextconstraints/"+scc.Name, func(ctx context.Context) error { return create(ctx, a.constraints, scc) })
	}
	for _, b := range clusterBindings() {
		once(1, "clusterrolebindings/"+b.Name, func(ctx context.Context) error { return bind(ctx, a, a.clusterBindings, b, b.RoleRef) })
	}
	for _, b := range sharedBindings() {
		once(1, "rolebindings/"+b.Name, func(ctx context.Context) error { return bind(ctx, a, a.bindings, b, b.RoleRef) })
	}
	return stages
}

func (a *api) createInfra(ctx context.Context) error {
	return create(ctx, a.namespaces, &corev1.Namespace{ObjectMeta: named("", infra)})
}

func revisionOf(role *rbacv1.ClusterRole) string {
	text, _ := json.Marshal(role.Rules) // rules always encode
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

// keepRole creates a role, or brings one that nobody has changed up to date.
func (a *api) keepRole(ctx context.Context, want *rbacv1.ClusterRole, last string) error {
	if last == "" {
		return create(ctx, a.roles, want)
	}
	have, err := a.roles.Get(ctx, want.Name)
	if err == nil && revisionOf(have) == last {
		have.Rules = want.Rules
		_, err = a.roles.Update(ctx, have)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("update a default role: %w", err)
	}
	return nil
}

// setAnonymousWebhooks keeps the one binding that follows a setting, and not the ledger.
func (a *api) setAnonymousWebhooks(ctx context.Context, on bool) error {
	binding := clusterBinding("system:webhooks-anonymous", "system:webhook", request.GroupUnauthenticated)
	if on {
		return bind(ctx, a, a.clusterBindings, binding, binding.RoleRef)
	}
	_, err := a.clusterBindings.Get(ctx, binding.Name) // a delete would be audited at every start
	if err == nil {
		err = a.clusterBindings.Delete(ctx, binding.Name)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("close webhooks to anonymous callers: %w", err)
	}
	return nil
}
