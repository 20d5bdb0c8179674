package builds

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
)

const fromBase = `strategy: {sourceStrategy: {from: {name: "base:latest"}, env: [{name: A, value: a}, {name: B, value: b}]}}`

func envOf(b *build) (pairs []string) {
	env, _ := b.Spec.Strategy.env()
	for _, v := range *env {
		pairs = append(pairs, v.Name+"="+v.Value)
	}
	return pairs
}

func TestConfig_IsDefaultedAndChecked(t *testing.T) {
	alice, _ := start(t, Config{})
	alice.config("web", fromBase+`, source: {git: {uri: u, ref: main}}, resources: {limits: {cpu: 0.5}},
  triggers: [{type: Bitbucket}, {type: github, github: {secret: s}}]`)
	c := alice.patchConfig("web", `{"status": {"lastVersion": 7}}`)
	got := fmt.Sprintln(c.Spec.RunPolicy, *c.Spec.SuccessfulLimit, *c.Spec.FailedLimit, c.Spec.Strategy.from().Kind, len(c.Spec.Triggers), c.Spec.Triggers[0].Type,
		c.Spec.Resources.Limits.Cpu())
	if got != "Serial 5 5 ImageStreamTag 1 GitHub 500m\n" {
		t.Errorf("the defaults are %s", got)
	}
	alice.patchConfig("web", `{"status": {"lastVersion": 3}}`)
	if rows := fmt.Sprint(alice.server.Rows(t, root+"/buildconfigs")); rows != "[web|Source|Git@main|7]" {
		t.Errorf("the table holds %s", rows)
	}
	for spec, want := range map[string]string{
		`strategy: {type: Source}`:                                                                     "exactly one",
		`strategy: {dockerStrategy: {}, jenkinsPipelineStrategy: {}}`:                                  "exactly one",
		`strategy: {sourceStrategy: {}}`:                                                               "sourceStrategy.from: Required",
		`strategy: {dockerStrategy: {from: {name: "../x:y"}}}`:                                         "from.name",
		`strategy: {dockerStrategy: {env: [{name: "A=B"}]}}`:                                           "env[0].name",
		plain + `, runPolicy: Random`:                                                                  "runPolicy",
		plain + `, failedBuildsHistoryLimit: -1`:                                                       "failedBuildsHistoryLimit",
		plain + `, completionDeadlineSeconds: 0`:                                                       "completionDeadlineSeconds",
		plain + `, source: {git: {}}`:                                                                  "git.uri",
		plain + `, source: {contextDir: a/../..}`:                                                      "inside the source",
		plain + `, postCommit: {script: a, command: [b]}`:                                              "not both",
		plain + `, output: {to: {kind: Pod, name: a}}`:                                                 "output.to.kind",
		plain + `, triggers: [{type: Generic}]`:                                                        "a secret",
		plain + `, triggers: [{type: ImageChange, imageChange: {from: {kind: DockerImage, name: a}}}]`: "from.kind",
	} {
		refused(t, alice.tryConfig("bad", spec), 422, want)
	}
}

func TestInstantiate_MakesTheConfigsNextBuild(t *testing.T) {
	alice, _ := start(t, Config{})
	alice.config("web", fromBase+", source: {git: {uri: u}}")
	const path = "buildconfigs/web/instantiate"
	_, err := alice.request(path, "")
	refused(t, err, 400, "base:latest has no image")
	alice.push("a1")
	for fields, want := range map[string]string{
		"lastVersion: 4":                                  "is 0, and not 4",
		"dockerStrategyOptions: {noCache: true}":          "for the Docker strategy",
		"dockerStrategyOptions: {buildArgs: [{name: A}]}": "for the Docker strategy",
	} {
		_, err := alice.request(path, fields)
		refused(t, err, 400, want)
	}
	_, err = alice.as("bob").request(path, "")
	refused(t, err, 403, "buildconfigs/instantiate")

	b, err := alice.request(path, `lastVersion: 0, dockerStrategyOptions: {}, sourceStrategyOptions: {}, env: [{name: B, value: new}, {name: C, value: c}],
  revision: {git: {commit: 0123456789abcdef}}, triggeredBy: [{message: By hand}]`)
	must(t, err)
	got := fmt.Sprintln(b.Name, b.Labels, b.Annotations, b.Spec.ServiceAccount, b.Spec.Strategy.from().Kind, b.Spec.Strategy.from().Name, envOf(b),
		b.Spec.TriggeredBy[0].Message, b.Status.Config.Name, metav1.GetControllerOf(b).Name)
	want := "web-1 map[app:shop buildconfig:web openshift.io/build-config.name:web openshift.io/build.start-policy:Serial] " +
		"map[openshift.io/build-config.name:web openshift.io/build.number:1] builder DockerImage r/a1 [A=a B=new C=c] By hand web web\n"
	if got != want {
		t.Errorf("the build is\n%swant\n%s", got, want)
	}
	if rows := fmt.Sprint(alice.server.Rows(t, root+"/builds?fieldSelector=status=New")); rows != "[web-1|Source|Git@0123456|New||]" {
		t.Errorf("the table holds %s", rows)
	}
	c := alice.patchConfig("web", `{"metadata": {"annotations": {"openshift.io/build-config.paused": "true"}}}`)
	if c.Spec.Strategy.from().Name != "base:latest" || len(c.Spec.Strategy.Source.Env) != 2 {
		t.Errorf("the request changed the config: %+v", c.Spec.Strategy.Source)
	}
	_, err = alice.request(path, "")
	refused(t, err, 400, "paused")

	must(t, alice.configs().Delete(t.Context(), "web"))
	alice.await("")
}

func TestInstantiate_GivesEachNumberOnce(t *testing.T) {
	alice, _ := start(t, Config{})
	alice.config("web", plain)
	must(t, alice.post("build", "builds", "Build", "metadata: {name: web-2}, spec: {"+plain+"}", nil))
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			if _, err := alice.request("buildconfigs/web/instantiate", ""); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	alice.await("web-1=New web-2=New web-3=New web-4=New web-5=New")

	long := strings.Repeat("a", 62) + "-long"
	alice.config(long, plain)
	if b := alice.instantiate(long); b.Labels[configKey] != long[:62] || b.Annotations[configKey] != long {
		t.Errorf("a long name gives the labels %v", b.Labels)
	}
}

func TestClone_CopiesABuild(t *testing.T) {
	alice, robot := start(t, Config{})
	alice.config("web", plain+", source: {binary: {}}")
	alice.instantiate("web")
	robot.run("web-1", phaseFailed)
	b, err := alice.request("builds/web-1/clone", "env: [{name: A, value: a}], dockerStrategyOptions: {noCache: true}")
	must(t, err)
	got := fmt.Sprintln(b.Name, b.Annotations[cloneKey], b.number(), b.Labels["app"], b.OwnerReferences[0].Name, b.Spec.Source.Type, envOf(b),
		b.Spec.Strategy.Docker.NoCache, b.Status.Phase, b.Status.Executor)
	if got != "web-2 web-1 2 shop web None [A=a] true New <nil>\n" {
		t.Errorf("the clone is %s", got)
	}

	name := "lone"
	must(t, alice.post("build", "builds", "Build", "metadata: {name: lone}, spec: {"+plain+"}", nil))
	for range 2 {
		b, err := alice.request("builds/"+name+"/clone", "")
		if name = b.Name; err != nil || !regexp.MustCompile(`^lone-\d{10}$`).MatchString(name) {
			t.Fatalf("without a config, the clone is %q, %v", name, err)
		}
	}
}

func (m member) awaitEvent(text string) {
	m.t.Helper()
	coretest.Eventually(m.t, func() error {
		for event, err := range installers.ClientFor[corev1.Event](m.client, "v1", "events").In(m.namespace).List(m.t.Context()) {
			if err != nil || strings.Contains(event.Message, text) {
				return err
			}
		}
		return fmt.Errorf("no Event says %q", text)
	})
}

func TestTriggers_BuildEachImageOnce(t *testing.T) {
	alice, _ := start(t, Config{})
	alice.config("both", fromBase+", triggers: [{type: ConfigChange}, {type: ImageChange}]")
	alice.config("once", fromBase+", triggers: [{type: ConfigChange}]")
	alice.config("held", plain+`, triggers: [{type: ImageChange, imageChange: {paused: true, from: {name: "base:latest"}}}]`)
	alice.awaitEvent("once cannot be built yet")
	alice.push("a1")
	alice.await("both-1=New once-1=New")

	c := alice.patchConfig("both", `{"status": {"imageChangeTriggers": null}, "spec": {"runPolicy": "Parallel"}}`)
	if len(c.Status.ImageTriggers) != 1 || c.Status.ImageTriggers[0].LastImage != "r/a1" {
		t.Errorf("the trigger remembers %+v", c.Status.ImageTriggers)
	}
	alice.patchConfig("once", `{"spec": {"runPolicy": "Parallel"}}`)
	alice.push("b2")
	alice.await("both-1=New both-2=New once-1=New")
	if b := alice.get("both-2"); b.Spec.Strategy.from().Name != "r/b2" || b.Spec.TriggeredBy[0].ImageChange.ImageID != "r/b2" {
		t.Errorf("the second build has %+v", b.Spec)
	}
	alice.patchConfig("held", `{"spec": {"triggers": [{"type": "ImageChange", "imageChange": {"from": {"name": "base:latest"}}}]}}`)
	alice.await("both-1=New both-2=New held-1=New once-1=New")
}

func TestTriggers_WaitForTheRightToPull(t *testing.T) {
	alice, _ := start(t, Config{})
	alice.server.Project(t, "vault", "bob")
	bob := alice.as("bob")
	bob.namespace = "vault"
	bob.push("a1")
	alice.config("web", `strategy: {dockerStrategy: {from: {namespace: vault, name: base}}}, triggers: [{type: ImageChange}]`)
	alice.awaitEvent("system:serviceaccount:shop:builder cannot get imagestreams/layers")
	_, err := alice.request("buildconfigs/web/instantiate", "")
	refused(t, err, 403, "system:image-puller")
	alice.await("")

	alice.server.Grant(t, "vault", "system:image-puller", "system:serviceaccount:shop:builder")
	alice.patchConfig("web", `{"metadata": {"labels": {"try": "again"}}}`)
	alice.await("web-1=New")
}

func TestTriggers_AreNotSpentByABuildThatIsRefused(t *testing.T) {
	alice, _ := start(t, Config{})
	quotas := installers.ClientFor[corev1.ResourceQuota](alice.server.Client(), "v1", "resourcequotas").In("shop")
	_, err := quotas.Create(t.Context(), &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "none"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"count/builds.build.openshift.io": resource.MustParse("0")}},
	})
	must(t, err)
	alice.config("web", plain+", triggers: [{type: ConfigChange}]")
	alice.awaitEvent("quota")
	must(t, quotas.Delete(t.Context(), "none"))
	alice.patchConfig("web", `{"metadata": {"labels": {"try": "again"}}}`)
	alice.await("web-1=New")
}

func TestInstantiate_SaysThatBinaryInputIsNotTaken(t *testing.T) {
	alice, _ := start(t, Config{})
	alice.config("web", "source: {binary: {}}, strategy: {type: Docker}")
	r, err := alice.open("POST", "buildconfigs/web/instantiatebinary?asFile=a", "content")
	must(t, err)
	if got := r.text(); !strings.HasPrefix(got, "400 ") || !strings.Contains(got, "spec.source.git") {
		t.Errorf("an upload = %s, want 400 and the way out", got)
	}
}
