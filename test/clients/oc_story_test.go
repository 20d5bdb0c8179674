package clients

import (
	"regexp"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

const storeTemplate = `
apiVersion: template.openshift.io/v1
kind: Template
metadata: {name: store}
message: The webhook's secret is ${SECRET}.
parameters:
- {name: URI, required: true}
- {name: REPLICAS, value: "1"}
- {name: SECRET, generate: expression, from: "[a-z]{20}"}
objects:
- {apiVersion: image.openshift.io/v1, kind: ImageStream, metadata: {name: web}}
- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 8080}]}}
- apiVersion: build.openshift.io/v1
  kind: BuildConfig
  metadata: {name: web}
  spec:
    source: {git: {uri: "${URI}"}}
    strategy: {type: Docker}
    postCommit: {script: 'echo "testing version $(cat VERSION)"; sleep "${PAUSE:-0}"'}
    triggers: [{type: Generic, generic: {secret: "${SECRET}"}}]
- apiVersion: apps.openshift.io/v1
  kind: DeploymentConfig
  metadata: {name: web}
  spec:
    replicas: ${{REPLICAS}}
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: " "}]}}
    triggers:
    - {type: ImageChange, imageChangeParams: {automatic: true, containerNames: [web], from: {kind: ImageStreamTag, name: "web:live"}}}
`

func TestOC_TakesAProjectFromLoginToLogout(t *testing.T) {
	t.Setenv("OPENSHIFT_DEFAULT_REGISTRY", "registry.example.com:5000")
	m, repo := startMaster(t, "--plugin-dir", builderPlugins(t, "shop")), newRepository(t)
	m.admin().oc("get", "plugins").Says(`builder +\S+ +Running.*openshift +\S+ +Running`)

	m.stranger().login("alice", "a guess").Refuses("401")
	alice := m.login("alice")
	alice.oc("whoami").Is("alice")
	alice.oc("new-project", "shop").Says(`Now using project "shop"`)
	alice.oc("projects", "-q").Is("shop")
	alice.oc("policy", "add-role-to-user", "view", "carol").Says(`view added: "carol"`)
	alice.oc("adm", "policy", "who-can", "list", "builds").Says("Users: +alice\\s+carol")
	m.allowBuilder("shop")

	alice.oc("create", "-f", harness.File(t, "store.yaml", storeTemplate)).OK()
	alice.oc("process", "store", "URI="+repo.dir, "REPLICAS=2").Says(`"secret": "[a-z]{20}".*"replicas": 2,`)
	created := alice.oc("new-app", "--template", "store", "-p", "URI="+repo.dir).OK()
	secret := regexp.MustCompile(`secret is ([a-z]{20})`).FindStringSubmatch(created)
	if secret == nil {
		t.Fatalf("new-app shows no secret:\n%s", created)
	}
	alice.oc("expose", "service/web").Says("web exposed")
	alice.oc("get", "route", "web").Says("web-shop.router.default.svc.cluster.local")
	rolledOut := func(version, image string) {
		t.Helper()
		alice.eventually("^"+image+" Complete$", "get", "rc/web-"+version, "-o",
			`jsonpath={.spec.template.spec.containers[0].image} {.metadata.annotations.openshift\.io/deployment\.phase}`)
	}
	alice.oc("tag", "--source=docker", "--reference", "example.com/web:1", "web:live").OK()
	alice.oc("get", "is", "web").Says("registry.example.com:5000/shop/web +live")
	rolledOut("1", "example.com/web:1")

	alice.oc("start-build", "web", "--follow", "--wait").Says("web-1 started.*testing version one")
	repo.commit("two")
	alice.oc("start-build", "--from-webhook", m.Config.Host+"/apis/build.openshift.io/v1/namespaces/shop/buildconfigs/web/webhooks/"+secret[1]+"/generic").Says("web-2 started")
	alice.eventually("testing version two", "logs", "-f", "build/web-2")
	alice.oc("start-build", "web", "--env", "PAUSE=900").Says("web-3 started")
	alice.eventually("testing version two", "logs", "build/web-3")
	alice.oc("cancel-build", "web-3").Says("web-3 cancelled")
	alice.oc("get", "builds").Says("web-1 [^\n]*Complete.*web-2 [^\n]*Complete.*web-3 [^\n]*Cancelled")

	alice.oc("set", "triggers", "dc/web", "--remove-all").OK()
	alice.oc("set", "image", "dc/web", "web=example.com/web:2").OK()
	alice.oc("rollout", "latest", "dc/web").Says("rolled out")
	rolledOut("2", "example.com/web:2")
	alice.oc("rollout", "history", "dc/web").Says(`1\s+Complete\s+image change\s+2\s+Complete\s+manual change`)
	alice.oc("rollout", "status", "dc/web").Says(`"web-2" is recorded`) // an undo conflicts with a status that is still to be written
	alice.oc("rollout", "undo", "dc/web").Says("rolled back")
	rolledOut("3", "example.com/web:1")
	alice.oc("scale", "dc/web", "--replicas", "3").Says("scaled")
	alice.eventually("web-3 +3 ", "get", "rc")
	alice.oc("get", "--raw", "/oapi/v1/namespaces/shop/deploymentconfigs/web").Says(`^{"apiVersion":"v1","kind":"DeploymentConfig"`)

	carol := m.login("carol")
	carol.oc("get", "routes", "-o", "name").Is("route.route.openshift.io/web")
	carol.oc("start-build", "web").Refuses("orbidden")
	seesNothing(m.login("bob"), "shop")

	token := alice.oc("whoami", "--show-token").OK()
	alice.oc("logout").Says(`Logged "alice" out`)
	alice.oc("whoami", "--token", token).Refuses("must be logged in")
}

func seesNothing(s session, project string) {
	s.m.t.Helper()
	s.oc("get", "projects", "-o", "name").Is("")
	s.oc("project", project).Refuses("not a member")
	s.oc("get", "project", project).Refuses("Forbidden")
	for _, resource := range []string{"bc", "builds", "dc", "is", "istag", "routes", "templates", "rc", "services", "secrets", "rolebindings"} {
		s.oc("get", resource, "-n", project).Refuses("Forbidden")
	}
	s.oc("get", "builds", "--all-namespaces").Refuses("Forbidden")
	s.oc("logs", "build/web-1", "-n", project).Refuses("Forbidden")
	s.oc("adm", "policy", "who-can", "list", "builds", "-n", project).Refuses("Forbidden")
	s.oc("get", "--raw", "/oapi/v1/namespaces/"+project+"/routes").Refuses("Forbidden")
}

func TestOC_FindsItsMasterUnchangedAfterARestart(t *testing.T) {
	t.Parallel()
	m := startMaster(t)
	alice := m.login("alice")
	alice.oc("new-project", "shop").OK()
	alice.eventually("builder.*default.*deployer", "get", "serviceaccounts")
	m.admin().oc("adm", "policy", "add-scc-to-user", "anyuid", "-z", "default", "-n", "shop").Says("system:openshift:scc:anyuid added")
	m.admin().oc("get", "scc", "privileged").Says(`privileged +true +\*`)
	m.admin().oc("adm", "policy", "remove-cluster-role-from-group", "self-provisioner", "system:authenticated:oauth").OK()
	token := alice.oc("whoami", "--show-token").OK()

	// Once the plugin sleeps it has done all that a start asks of it.
	restart := func() (version string) {
		harness.Must(t, m.Stop())
		m.Server = harness.StartIn(t, m.DataDir, "--enable", "openshift", "--plugin-idle-timeout", "1s")
		m.stranger().oc("whoami", "--server", m.Config.Host, "--certificate-authority", m.authority(), "--token", token).Is("alice")
		m.admin().eventually("Sleeping", "get", "plugins")
		return m.admin().oc("get", "namespaces,cm,sa,rolebindings,clusterroles,clusterrolebindings,scc,oauthclients,oauthaccesstokens", "-A", "-o", "jsonpath={..resourceVersion}").OK()
	}
	if first, second := restart(), restart(); first != second {
		t.Errorf("the resource versions were %s, and after a restart %s", first, second)
	}
	m.admin().oc("auth", "can-i", "create", "projectrequests", "--as", "bob", "--as-group", "system:authenticated:oauth").Refuses("no")
}
