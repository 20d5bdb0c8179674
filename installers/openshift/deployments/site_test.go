package deployments

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/images"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
	"github.com/outrigger-project/outrigger/installers/workloads"
)

const (
	root = "/apis/apps.openshift.io/v1/namespaces/shop/"

	// Patches of the spec.
	withHook = `{strategy: {rollingParams: {pre: {failurePolicy: Abort, execNewPod: {containerName: app, command: [migrate]}}}}}`
	// following takes more fields of imageChangeParams, and of its from.
	following = `{template: {spec: {containers: [{name: app}]}},
		triggers: [{type: ConfigChange}, {type: ImageChange, imageChangeParams: {containerNames: [app], %s from: {%s name: "app:live"}}}]}`
)

// site is a server with the project shop, in which alice is admin and keeps the config web.
type site struct {
	kittest.Server
	t     *testing.T
	alice *installers.Client
}

func start(t *testing.T) site {
	t.Helper()
	t.Parallel()
	s := kittest.Start(t, New(Config{}), workloads.New(workloads.Config{}), images.New(images.Config{}))
	s.Project(t, "shop", "alice")
	return site{s, t, s.As("alice")}
}

func (s site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s site) json(text string) json.RawMessage {
	s.t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	s.check(err)
	return data
}

func (s site) post(c *installers.Client, path, body string) (*deploymentConfig, error) {
	s.t.Helper()
	reply := &deploymentConfig{}
	return reply, c.Call(s.t.Context(), http.MethodPost, root+path, s.typed(path, body), reply)
}

// typed gives a body the kind that path takes.
func (s site) typed(path, body string) json.RawMessage {
	s.t.Helper()
	kind := "DeploymentConfig"
	if strings.Contains(path, "instantiate") {
		kind = "DeploymentRequest"
	} else if strings.Contains(path, "rollback") {
		kind = "DeploymentConfigRollback"
	}
	return s.json(`{apiVersion: apps.openshift.io/v1, kind: ` + kind + `, ` + body[1:])
}

// try creates a config whose spec is the usual one, with merge patches applied.
func (s site) try(name string, patches ...string) (*deploymentConfig, error) {
	s.t.Helper()
	spec := s.json(`{replicas: 2, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "app:1"}]}}}`)
	for _, patch := range patches {
		var err error
		spec, err = jsonpatch.MergePatch(spec, s.json(patch))
		s.check(err)
	}
	return s.post(s.alice, "deploymentconfigs", `{metadata: {name: `+name+`}, status: {latestVersion: 1}, spec: `+string(spec)+`}`)
}

func (s site) create(patches ...string) *deploymentConfig {
	s.t.Helper()
	c, err := s.try("web", patches...)
	s.check(err)
	return c
}

func (s site) configs() installers.ResourceClient[deploymentConfig] {
	return configs().Client(s.alice).In("shop")
}

func (s site) patch(text string) *deploymentConfig {
	s.t.Helper()
	c, err := s.configs().Patch(s.t.Context(), "web", types.StrategicMergePatchType, s.json(text))
	s.check(err)
	return c
}

func (s site) setImage(image string) {
	s.t.Helper()
	s.patch(`{spec: {template: {spec: {containers: [{name: app, image: "` + image + `"}]}}}}`)
}

func (s site) annotate(rollout, key, value string) {
	s.t.Helper()
	patch := s.json(fmt.Sprintf(`{metadata: {annotations: {%q: %q}}}`, key, value))
	_, err := rollouts(s.alice, "shop").Patch(s.t.Context(), rollout, types.MergePatchType, patch)
	s.check(err)
}

// tag points app:live in a namespace at an image.
func (s site) tag(namespace, image string) {
	s.t.Helper()
	var stream imagestream.ImageStream
	s.check(json.Unmarshal(s.json(`{metadata: {name: app}, spec: {tags: [{name: live, reference: true, from: {kind: DockerImage, name: "`+image+`"}}]}}`), &stream))
	_, err := imagestream.Client(s.Client()).In(namespace).Apply(s.t.Context(), "test", &stream)
	s.check(err)
}

// await waits until web's status is current, with a reason for its progress, and
// its rollouts are as given, each as in "1 Complete app:1 x2".
func (s site) await(reason string, want ...string) (c *deploymentConfig) {
	s.t.Helper()
	coretest.Eventually(s.t, func() (err error) {
		if c, err = s.configs().Get(s.t.Context(), "web"); err != nil {
			return err
		}
		h, err := historyOf(s.t.Context(), s.alice, c)
		s.check(err)
		var got []string
		for _, r := range h {
			got = append(got, fmt.Sprintf("%d %s %s x%d", r.version(), r.phase(), imageOf(r.Spec.Template, "app"), *r.Spec.Replicas))
		}
		if !slices.Equal(got, want) || c.Status.ObservedGeneration != c.Generation || conditionOf(c, progressingCondition).Reason != reason {
			return fmt.Errorf("rollouts = %q with the status %+v, want %q and %s", got, c.Status, want, reason)
		}
		if again, err := s.configs().Get(s.t.Context(), "web"); err != nil || again.ResourceVersion != c.ResourceVersion {
			return errors.New("the config is still changing")
		}
		return nil
	})
	return c
}

func conditionOf(c *deploymentConfig, conditionType string) condition {
	for _, found := range c.Status.Conditions {
		if found.Type == conditionType {
			return found
		}
	}
	return condition{}
}

// refused returns the fields that a 422 names.
func (s site) refused(err error) string {
	s.t.Helper()
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) {
		s.check(err)
		return ""
	}
	var fields []string
	for _, cause := range refusal.ErrStatus.Details.Causes {
		fields = append(fields, cause.Field)
	}
	slices.Sort(fields)
	return strings.Join(fields, " ")
}

// userWith returns a user who may do anything in shop to some resources of the group, and nothing else.
func (s site) userWith(name string, resources ...string) *installers.Client {
	s.t.Helper()
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"apps.openshift.io"}, Resources: resources, Verbs: []string{"*"}},
		{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"get"}},
	}}
	_, err := installers.ClientFor[rbacv1.ClusterRole](s.Client(), "rbac.authorization.k8s.io/v1", "clusterroles").Create(s.t.Context(), role)
	s.check(err)
	return s.grant(name, name)
}

// grant returns a user's client once the user has a role in shop.
func (s site) grant(role, user string) *installers.Client {
	s.t.Helper()
	s.Grant(s.t, "shop", role, user)
	coretest.Eventually(s.t, func() error {
		return s.As(user).Call(s.t.Context(), http.MethodGet, "/api/v1/namespaces/shop", nil, nil)
	})
	return s.As(user)
}
