package bootstrap_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/bootstrap"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
)

const rbac = "rbac.authorization.k8s.io/v1"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func roles(s *coretest.Server) installers.ResourceClient[rbacv1.ClusterRole] {
	return installers.ClientFor[rbacv1.ClusterRole](s.Client(), rbac, "clusterroles")
}

func bindings(s *coretest.Server) installers.ResourceClient[rbacv1.ClusterRoleBinding] {
	return installers.ClientFor[rbacv1.ClusterRoleBinding](s.Client(), rbac, "clusterrolebindings")
}

// reboot returns once the task has run, and the observer has seen each namespace.
func reboot(t *testing.T, old *coretest.Server, cfg bootstrap.Config, namespaces int) *coretest.Server {
	t.Helper()
	old.Close()
	done := make(chan struct{}, 100)
	s := coretest.StartConfig(t, core.Config{DataDir: old.DataDir, Installers: []installers.APIInstaller{reporting(bootstrap.New(cfg), done)}})
	coretest.Eventually(t, func() error {
		if len(done) < 1+namespaces {
			return fmt.Errorf("%d calls are done", len(done))
		}
		return nil
	})
	return s
}

func reporting(inner installers.APIInstaller, done chan<- struct{}) installers.APIInstallFunc {
	report := func(err error) error {
		if err == nil {
			done <- struct{}{}
		}
		return err
	}
	return func(ctx context.Context, c *installers.Container) ([]string, error) {
		lines, err := inner.InstallAPI(ctx, c)
		run, changed := c.Tasks[0].Run, c.Observers[0].Changed
		c.Tasks[0].Run = func(ctx context.Context) error { return report(run(ctx)) }
		c.Observers[0].Changed = func(ctx context.Context, namespace, name string) error { return report(changed(ctx, namespace, name)) }
		return lines, err
	}
}

func countNamespaces(t *testing.T, s *coretest.Server) int {
	var list corev1.NamespaceList
	must(t, s.Client().Call(t.Context(), http.MethodGet, "/api/v1/namespaces", nil, &list))
	return len(list.Items)
}

// state returns the version of every object that bootstrap could write.
func state(t *testing.T, s *coretest.Server) (versions []string) {
	for plural, apiVersion := range map[string]string{
		"namespaces": "v1", "serviceaccounts": "v1", "configmaps": "v1", "clusterroles": rbac, "clusterrolebindings": rbac, "rolebindings": rbac,
		"securitycontextconstraints": "security.openshift.io/v1",
	} {
		for obj, err := range installers.ClientFor[metav1.PartialObjectMetadata](s.Client(), apiVersion, plural).List(t.Context()) {
			must(t, err)
			if !slices.Contains([]string{"view", "edit", "admin"}, obj.Name) { // which aggregation writes
				versions = append(versions, fmt.Sprintln(plural, obj.Namespace, obj.Name, obj.ResourceVersion))
			}
		}
	}
	return slices.Sorted(slices.Values(versions))
}

func TestBootstrap_ARestartWritesNothingAndKeepsChanges(t *testing.T) {
	t.Parallel()
	s, ctx := kittest.Start(t), t.Context()
	s.Project(t, "shop")
	s.AwaitProject(t, "default")
	s.AwaitProject(t, "openshift")
	local := installers.ClientFor[rbacv1.RoleBinding](s.Client(), rbac, "rolebindings").In("shop")
	deployers, err := local.Get(ctx, "system:deployers")
	if must(t, err); deployers.Subjects[0] != (rbacv1.Subject{Kind: "ServiceAccount", Namespace: "shop", Name: "deployer"}) {
		t.Errorf("system:deployers binds %v", deployers.Subjects)
	}

	must(t, local.Delete(ctx, "system:deployers"))
	must(t, installers.ClientFor[corev1.ServiceAccount](s.Client(), "v1", "serviceaccounts").In("shop").Delete(ctx, "builder"))
	must(t, bindings(s.Server).Delete(ctx, "self-provisioners"))
	must(t, s.Client().Call(ctx, http.MethodDelete, "/apis/security.openshift.io/v1/securitycontextconstraints/anyuid", nil, nil))
	_, err = roles(s.Server).Patch(ctx, "basic-user", types.MergePatchType, []byte(`{"rules":[]}`))
	must(t, err)

	before := state(t, s.Server)
	if after := state(t, reboot(t, s.Server, bootstrap.Config{}, countNamespaces(t, s.Server))); !slices.Equal(before, after) {
		t.Errorf("before the restart:\n%s\nafter it:\n%s", before, after)
	}
}

func TestBootstrap_AnUpgradeChangesOnlyUntouchedRoles(t *testing.T) {
	t.Parallel()
	s, ctx := kittest.Start(t), t.Context()
	notes := installers.ClientFor[corev1.ConfigMap](s.Client(), "v1", "configmaps").In("openshift-infra")
	ledger, err := notes.Get(ctx, "bootstrap")
	must(t, err)
	var created map[string]string
	must(t, json.Unmarshal([]byte(ledger.Data["created"]), &created))

	// An earlier release gave both the rules of system:webhook, and one has been edited since.
	earlier, err := roles(s.Server).Get(ctx, "system:webhook")
	must(t, err)
	for name, rules := range map[string][]rbacv1.PolicyRule{"self-provisioner": earlier.Rules, "system:router": nil} {
		role, err := roles(s.Server).Get(ctx, name)
		must(t, err)
		role.Rules, created["clusterroles/"+name] = rules, created["clusterroles/system:webhook"]
		_, err = roles(s.Server).Update(ctx, role)
		must(t, err)
	}
	text, err := json.Marshal(created)
	must(t, err)
	ledger.Data["created"] = string(text)
	_, err = notes.Update(ctx, ledger)
	must(t, err)

	next := reboot(t, s.Server, bootstrap.Config{}, countNamespaces(t, s.Server))
	for name, want := range map[string]string{"self-provisioner": "projectrequests", "system:router": ""} {
		role, err := roles(next).Get(ctx, name)
		must(t, err)
		var got []string
		for _, rule := range role.Rules {
			got = append(got, rule.Resources...)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s is for %q, want %q", name, got, want)
		}
	}
}

func TestBootstrap_BindsNoStrangersRole(t *testing.T) {
	t.Parallel()
	s := coretest.Start(t)
	_, err := roles(s).Create(t.Context(), &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: "basic-user"},
		Rules:      []rbacv1.PolicyRule{{Verbs: []string{"get"}, APIGroups: []string{""}, Resources: []string{"secrets"}}},
	})
	must(t, err)
	s.Close()
	next := kittest.StartConfig(t, core.Config{DataDir: s.DataDir})
	if _, err := bindings(next.Server).Get(t.Context(), "basic-users"); !apierrors.IsNotFound(err) {
		t.Errorf("the binding of a role that was there before: %v, want none", err)
	}
}

func TestBootstrap_AnonymousWebhooksFollowTheSetting(t *testing.T) {
	t.Parallel()
	s := kittest.Start(t).Server
	for _, on := range []bool{true, false} {
		s = reboot(t, s, bootstrap.Config{AnonymousWebhooks: on}, countNamespaces(t, s))
		if _, err := bindings(s).Get(t.Context(), "system:webhooks-anonymous"); apierrors.IsNotFound(err) == on {
			t.Errorf("with the setting %v, the binding gives %v", on, err)
		}
	}
}

// Roles and bindings outlast the plugin. What they then still give must be nothing.
func TestBootstrap_GrantsOnlyWhatGoesWithThePlugin(t *testing.T) {
	t.Parallel()
	s, ctx := kittest.Start(t), t.Context()
	const ours = "outrigger.io/openshift-default"
	wide := []string{"system:openshift:aggregate-to-view", "system:openshift:aggregate-to-edit", "system:openshift:aggregate-to-admin"}
	for _, plural := range []string{"clusterrolebindings", "rolebindings"} {
		for b, err := range installers.ClientFor[rbacv1.RoleBinding](s.Client(), rbac, plural).MatchingLabels(ours).List(ctx) {
			if must(t, err); b.Subjects[0].Kind == "Group" && b.Subjects[0].Name != "system:authenticated:oauth" {
				wide = append(wide, b.RoleRef.Name)
			}
		}
	}
	if !slices.Contains(wide, "basic-user") {
		t.Fatalf("the roles of wide groups are %q, without basic-user", wide)
	}
	for _, name := range wide {
		role, err := roles(s.Server).Get(ctx, name)
		must(t, err)
		for _, rule := range role.Rules {
			if slices.ContainsFunc(rule.APIGroups, func(group string) bool { return !strings.HasSuffix(group, ".openshift.io") }) ||
				slices.ContainsFunc(rule.NonResourceURLs, func(path string) bool { return !strings.HasPrefix(path, "/oapi") && !strings.HasPrefix(path, "/osapi") }) {
				t.Errorf("%s has %v", name, rule)
			}
		}
	}
}

func TestConstraints_AreChecked(t *testing.T) {
	t.Parallel()
	client := installers.ClientFor[unstructured.Unstructured](kittest.Start(t).Client(), "security.openshift.io/v1", "securitycontextconstraints")
	for patch, want := range map[string]string{
		`{"runAsUser":{"type":"Root"}}`:                   "runAsUser.type: Unsupported value",
		`{"runAsUser":{"type":"MustRunAs"}}`:              "runAsUser.uid: Required",
		`{"runAsUser":{"uidRangeMin":9,"uidRangeMax":8}}`: "runAsUser.uidRangeMax",
		`{"fsGroup":{"ranges":[{"min":2,"max":1}]}}`:      "fsGroup.ranges[0].max",
		`{"allowedCapabilities":["KILL"]}`:                "requiredDropCapabilities[0]",
	} {
		if _, err := client.Patch(t.Context(), "restricted", types.MergePatchType, []byte(patch)); !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", patch, err, want)
		}
	}
	scc, err := client.Patch(t.Context(), "restricted", types.StrategicMergePatchType, []byte(`{"users":[],"fsGroup":{"type":""}}`))
	if must(t, err); scc.Object["users"] != nil || scc.Object["allowHostPID"] != false {
		t.Errorf("got %v, want no users and the defaults", scc.Object)
	}
}
