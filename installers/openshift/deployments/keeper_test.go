package deployments

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/retry"
)

const done = "NewReplicationControllerAvailable"

func TestConfig_IsDefaultedAndValidated(t *testing.T) {
	s := start(t)
	c := s.create(`{triggers: null, strategy: {type: ""}}`)
	c.Spec.Template = corev1.PodTemplateSpec{}
	const want = `{"replicas":2,"selector":{"app":"web"},"template":{"metadata":{},"spec":{"containers":null}},"strategy":{"type":"Rolling","rollingParams":` +
		`{"updatePeriodSeconds":1,"intervalSeconds":1,"timeoutSeconds":600,"maxUnavailable":"25%","maxSurge":"25%"},"activeDeadlineSeconds":21600},` +
		`"triggers":[{"type":"ConfigChange"}],"revisionHistoryLimit":10}`
	if got, _ := json.Marshal(c.Spec); string(got) != want || c.Status.LatestVersion != 0 {
		t.Errorf("spec = %s at version %d, want %s at 0", got, c.Status.LatestVersion, want)
	}
	const params = "spec.triggers[0].imageChangeParams"
	for patch, want := range map[string]string{
		`{minReadySeconds: -1}`:                                                       "spec.minReadySeconds",
		`{selector: {app: other}}`:                                                    "spec.template.metadata.labels",
		`{template: {metadata: null}}`:                                                "spec.selector",
		`{template: {spec: {containers: [{name: app}]}}}`:                             "spec.template.spec.containers[0].image",
		`{template: {spec: {restartPolicy: Never}}}`:                                  "spec.template.spec.restartPolicy",
		`{strategy: {type: Custom}}`:                                                  "spec.strategy.customParams",
		`{strategy: {rollingParams: {maxSurge: many}}}`:                               "spec.strategy.rollingParams.maxSurge",
		`{strategy: {rollingParams: {maxSurge: 0, maxUnavailable: 0%}}}`:              "spec.strategy.rollingParams.maxUnavailable",
		`{strategy: {type: Recreate, recreateParams: {mid: {failurePolicy: Abort}}}}`: "spec.strategy.recreateParams.mid",
		strings.Replace(withHook, "app", "other", 1):                                  "spec.strategy.rollingParams.pre.execNewPod.containerName",
		`{triggers: [{type: ImageChange}]}`:                                           params,
		`{triggers: [{type: ImageChange, imageChangeParams: {containerNames: [other], from: {kind: Pod, name: "../a:b", namespace: a/b}}}]}`: strings.ReplaceAll(
			"P.containerNames[0] P.from.kind P.from.name P.from.namespace", "P", params),
		`{template: {spec: {containers: [{name: app, image: a, resources: {limits: {cpu: "1e-999999999"}}}]}}}`: "spec.template.spec.containers[0].resources.limits[cpu]",
	} {
		if _, err := s.try("bad", patch); s.refused(err) != want {
			t.Errorf("%s: %v, want errors at %s", patch, err, want)
		}
	}
	if _, err := s.try(strings.Repeat("a", maxNameLength+1)); s.refused(err) != "metadata.name" {
		t.Errorf("a name with no room for a version: %v", err)
	}
}

func TestConfig_RecordsEachVersion(t *testing.T) {
	s := start(t)
	s.create(`{revisionHistoryLimit: 1}`)
	c := s.await(done, "1 Complete app:1 x2")
	if available := conditionOf(c, availableCondition); available.Status != corev1.ConditionFalse || c.Status.AvailableReplicas != 0 || c.Status.UnavailableReplicas != 2 {
		t.Errorf("with nothing running, the status is %+v", c.Status)
	}
	r, err := rollouts(s.alice, "shop").Get(t.Context(), "web-1")
	s.check(err)
	selector := map[string]string{"app": "web", "deploymentconfig": "web", "deployment": "web-1"}
	if !maps.Equal(r.Spec.Selector, selector) || r.Annotations[versionAnnotation] != "1" || r.Annotations[reasonAnnotation] != "config change" {
		t.Errorf("web-1 selects %v, with the annotations %v", r.Spec.Selector, r.Annotations)
	}

	s.setImage("app:2")
	s.await(done, "1 Complete app:1 x0", "2 Complete app:2 x2")
	var scale autoscalingv1.Scale
	s.check(s.alice.Call(t.Context(), http.MethodPut, root+"deploymentconfigs/web/scale", s.json(`{metadata: {name: web}, spec: {replicas: 5}}`), &scale))
	if s.await(done, "1 Complete app:1 x0", "2 Complete app:2 x5"); scale.Status.Selector != "app=web" {
		t.Errorf("the scale's selector is %q", scale.Status.Selector)
	}

	s.patch(`{spec: {paused: true, replicas: 1}}`)
	s.setImage("app:3")
	s.await("DeploymentConfigPaused", "1 Complete app:1 x0", "2 Complete app:2 x1")
	s.patch(`{spec: {paused: false}}`)
	s.await(done, "2 Complete app:2 x0", "3 Complete app:3 x1")

	s.check(s.configs().Delete(t.Context(), "web"))
	coretest.WaitGone(t, rollouts(s.alice, "shop"), "web-3")
}

func TestConfig_LetsAnUpdateRaiseItsVersionByOne(t *testing.T) {
	s := start(t)
	s.create(`{triggers: []}`)
	before := s.await("WaitingForRollout")
	if c := s.patch(`{status: {latestVersion: 2, replicas: 9}}`); c.ResourceVersion != before.ResourceVersion {
		t.Errorf("a leap of two changed the config to %+v", c)
	}
	if c := s.patch(`{status: {latestVersion: 1, replicas: 9}}`); c.Generation != before.Generation+1 || c.Status.Replicas != 0 {
		t.Errorf("a step of one gave the generation %d and the status %+v", c.Generation, c.Status)
	}
	c := s.await(done, "1 Complete app:1 x2")
	c.Status.LatestVersion, c.ResourceVersion = 0, ""
	if _, err := configs().Client(s.Client()).UpdateStatus(t.Context(), c); s.refused(err) != "status.latestVersion" {
		t.Errorf("a step back: %v", err)
	}
}

func TestConfig_CountsWhatAnAgentReports(t *testing.T) {
	s := start(t)
	s.create()
	s.await(done, "1 Complete app:1 x2")
	r, err := rollouts(s.Client(), "shop").Get(t.Context(), "web-1")
	s.check(err)
	r.Status = corev1.ReplicationControllerStatus{Replicas: 2, ReadyReplicas: 2, AvailableReplicas: 2}
	_, err = rollouts(s.Client(), "shop").UpdateStatus(t.Context(), r)
	s.check(err)
	coretest.Eventually(t, func() error {
		c := s.await(done, "1 Complete app:1 x2")
		if got := fmt.Sprint(c.Status.UpdatedReplicas, c.Status.AvailableReplicas, c.Status.UnavailableReplicas, " ", conditionOf(c, availableCondition).Status); got != "2 2 0 True" {
			return fmt.Errorf("the status is %+v", c.Status)
		}
		return nil
	})
}

func TestRollout_WithAHookIsLeftToAnExecutor(t *testing.T) {
	const waiting = "NewReplicationControllerCreated"
	s := start(t)
	s.create(withHook)
	s.await(waiting, "1 New app:1 x0")
	s.annotate("web-1", phaseAnnotation, "Running")
	s.await("ReplicationControllerUpdated", "1 Running app:1 x0")
	s.annotate("web-1", phaseAnnotation, phaseComplete)
	s.await(done, "1 Complete app:1 x2")

	s.setImage("app:2")
	s.await(waiting, "1 Complete app:1 x2", "2 New app:2 x0")
	s.setImage("app:3")
	s.await(waiting, "1 Complete app:1 x2", "2 Failed app:2 x0", "3 New app:3 x0")
	s.annotate("web-3", cancelledAnnotation, "true")
	s.await("RolloutCancelled", "1 Complete app:1 x2", "2 Failed app:2 x0", "3 Failed app:3 x0")

	s.patch(`{spec: {revisionHistoryLimit: 0, strategy: {activeDeadlineSeconds: 2}}}`)
	s.setImage("app:4")
	s.await("ProgressDeadlineExceeded", "1 Complete app:1 x2", "4 Failed app:4 x0")
}

func TestTrigger_FollowsATag(t *testing.T) {
	s := start(t)
	s.create(fmt.Sprintf(following, "automatic: true,", ""))
	s.await("WaitingForImage")
	s.tag("shop", "app:1")
	s.await(done, "1 Complete app:1 x2")
	s.tag("shop", "app:2")
	c := s.await(done, "1 Complete app:1 x0", "2 Complete app:2 x2")
	if why := c.Status.Details; why.Message != "image change" || why.Causes[0].Image.From.Name != "app:live" || c.Spec.Triggers[1].Image.LastTriggeredImage != "app:2" {
		t.Errorf("the cause is %+v, and the trigger %+v", why, c.Spec.Triggers[1].Image)
	}
	// Applying the manifest again blanks the image, and is no reason to roll out.
	s.patch(`{spec: ` + strings.Replace(fmt.Sprintf(following, "automatic: true,", ""), "{name: app}", `{name: app, image: " "}`, 1) + `}`)
	if c = s.await(done, "1 Complete app:1 x0", "2 Complete app:2 x2"); imageOf(&c.Spec.Template, "app") != "app:2" {
		t.Errorf("the template's image is %q", imageOf(&c.Spec.Template, "app"))
	}
}

func TestTrigger_ReachesAnotherProjectOnlyWithTheRightToPull(t *testing.T) {
	s := start(t)
	s.Project(t, "vault")
	s.tag("vault", "secret:1")
	s.create(fmt.Sprintf(following, "automatic: true,", "namespace: vault,"))
	c := s.await("WaitingForImage")
	_, instantiated := s.post(s.alice, "deploymentconfigs/web/instantiate", `{latest: true, force: true}`)
	generated := s.alice.Call(t.Context(), http.MethodGet, root+"generatedeploymentconfigs/web", nil, nil)
	if seen, _ := json.Marshal(c); instantiated == nil || generated == nil || strings.Contains(fmt.Sprint(string(seen), instantiated, generated), "secret:1") {
		t.Fatalf("without the right: %s; instantiate: %v; generate: %v", seen, instantiated, generated)
	}

	_, err := installers.ClientFor[rbacv1.RoleBinding](s.Client(), "rbac.authorization.k8s.io/v1", "rolebindings").In("vault").Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "shop"}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:image-puller"},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: "shop", Name: "default"}},
	})
	s.check(err)
	// The image stays, since a pass that is still due could roll it out before another came.
	_, err = imagestream.Client(s.Client()).In("vault").Patch(t.Context(), "app", types.MergePatchType, s.json(`{metadata: {labels: {try: again}}}`))
	s.check(err)
	s.await(done, "1 Complete secret:1 x2")
}

func TestConfig_LeavesOthersControllersAlone(t *testing.T) {
	s := start(t)
	theirs := s.json(`{metadata: {name: web-1, labels: {` + configLabel + `: web}, annotations: {` + phaseAnnotation + `: Complete}},
		spec: {replicas: 7, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: theirs}]}}}}`)
	var before rollout
	s.check(s.Client().Call(t.Context(), http.MethodPost, "/api/v1/namespaces/shop/replicationcontrollers", theirs, &before))
	s.create(`{revisionHistoryLimit: 0}`)
	s.await("ReplicationControllerCreateError")
	_, err := s.post(s.alice, "deploymentconfigs/web/instantiate", `{force: true}`)
	s.check(err)
	s.await(done, "2 Complete app:1 x2")
	if after, err := rollouts(s.alice, "shop").Get(t.Context(), "web-1"); err != nil || after.ResourceVersion != before.ResourceVersion {
		t.Errorf("the other controller is now %+v, %v", after, err)
	}
	if _, err := s.post(s.alice, "deploymentconfigs/web/rollback", `{}`); s.refused(err) != "spec.revision" {
		t.Errorf("a rollback to the other controller: %v", err)
	}
}

func TestConfig_RollsOutOnceItsTrialIsConfirmed(t *testing.T) {
	s := start(t)
	s.create()
	s.await(done, "1 Complete app:1 x2")
	confirm := s.Trial(t, `{'apiVersion':'apps.openshift.io/v1','kind':'DeploymentConfig','metadata':{'namespace':'shop','name':'web'},
		'spec':{'template':{'spec':{'containers':[{'name':'app','image':'app:2'}]}}}}`)
	if _, err := (&keeper{client: s.Client()}).sync(t.Context(), "shop", "web"); !retry.OnTrial(err) {
		t.Errorf("during the trial, sync = %v, want its refusal", err)
	}
	confirm()
	s.await(done, "1 Complete app:1 x0", "2 Complete app:2 x2")
}
