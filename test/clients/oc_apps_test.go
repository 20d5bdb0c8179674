package clients

import (
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

// shop returns alice's session in a project of her own.
func shop(t *testing.T, flags ...string) (*master, session) {
	t.Helper()
	m := startMaster(t, flags...)
	alice := m.login("alice")
	alice.oc("new-project", "shop").OK()
	return m, alice
}

func TestOC_ExposesServicesAsRoutes(t *testing.T) {
	t.Parallel()
	m, alice := shop(t, "--route-subdomain", "apps.example.com")
	alice.oc("create", "deploymentconfig", "web", "--image", "web:1").OK()
	alice.oc("expose", "dc/web", "--port", "8080").Says("service/web exposed")
	alice.oc("expose", "service/web").Says("web exposed")
	alice.oc("create", "route", "edge", "secure", "--service", "web", "--hostname", "shop.example.com", "--insecure-policy", "Redirect").OK()
	alice.oc("create", "route", "passthrough", "through", "--service", "web").OK()
	alice.oc("set", "route-backends", "web", "web=3", "next=1").OK()
	alice.oc("get", "routes").Says(`secure +shop.example.com +web +<all> +edge/Redirect +None.*through-shop.*passthrough.*` +
		`web +web-shop.apps.example.com +web\(75%\),next\(25%\)`)
	alice.oc("describe", "route", "secure").Says(`Requested Host:\s+shop.example.com.*TLS Termination:\s+edge`)
	alice.oc("status").Says(`https://shop.example.com.*svc/web.*dc/web deploys \S*web:1.*has not installed a router`)
	alice.oc("patch", "route", "secure", "-p", `{"spec": {"host": "bank.example.com"}}`).Refuses("update on routes/custom-host")
	m.login("bob").oc("get", "routes", "-n", "shop").Refuses("Forbidden")
}

func TestOC_RollsADeploymentConfigOutAndBack(t *testing.T) {
	t.Parallel()
	_, alice := shop(t)
	rolledOut := func(version, image string) {
		t.Helper()
		alice.oc("rollout", "status", "dc/web").Says(`"web-` + version + `" is recorded.*runs no pods`)
		alice.oc("get", "rc/web-"+version, "-o", "jsonpath={.spec.template.spec.containers[0].image}").Is(image)
	}
	alice.oc("create", "deploymentconfig", "web", "--image", "web:1").OK()
	rolledOut("1", "web:1")
	alice.oc("set", "image", "dc/web", "*=web:2").OK()
	rolledOut("2", "web:2")
	alice.oc("rollout", "latest", "dc/web").Says("rolled out")
	rolledOut("3", "web:2")
	alice.oc("rollout", "history", "dc/web").Says(`1\s+Complete\s+config change\s+2\s+Complete\s+config change\s+3\s+Complete\s+manual change`)
	alice.oc("rollout", "history", "dc/web", "--revision", "1").Says(`Image:\s+web:1`)
	alice.oc("rollout", "undo", "dc/web", "--to-revision", "1").Says("rolled back")
	rolledOut("4", "web:1")
	alice.oc("rollback", "web-2").Says("rolled back to web-2")
	rolledOut("5", "web:2")

	alice.oc("rollout", "pause", "dc/web").Says("paused")
	alice.oc("set", "env", "dc/web", "MODE=fast").OK()
	alice.oc("set", "probe", "dc/web", "--readiness", "--get-url", "http://:8080/ready").OK()
	alice.oc("set", "resources", "dc/web", "--limits", "memory=64Mi").OK()
	alice.oc("rollout", "latest", "dc/web").Refuses("paused")
	alice.oc("rollout", "resume", "dc/web").Says("resumed")
	rolledOut("6", "web:2")

	alice.oc("scale", "dc/web", "--replicas", "2").Says("scaled")
	alice.oc("scale", "dc/web", "--current-replicas", "2", "--replicas", "3").Says("scaled")
	alice.eventually(`web-5 +0 .*web-6 +3 `, "get", "rc")
	alice.oc("get", "all").Says(`deploymentconfig.apps.openshift.io/web +6 +3 +0 +config`)
	alice.oc("describe", "dc/web").Says(`Latest Version:\s+6.*MODE:\s+fast.*Deployment #6 \(latest\).*Status:\s+Complete`)
	alice.oc("logs", "dc/web").Refuses("runs no pods")

	alice.oc("set", "deployment-hook", "dc/web", "--pre", "--", "migrate").OK()
	alice.oc("rollout", "latest", "dc/web").OK()
	alice.eventually(`7\s+New`, "rollout", "history", "dc/web")
	alice.oc("rollout", "cancel", "dc/web").OK()
	alice.eventually(`7\s+Failed\s+cancelled by the user`, "rollout", "history", "dc/web")
	alice.oc("rollout", "status", "dc/web").Refuses("cancelled")
	alice.oc("rollout", "retry", "dc/web").Says("retried")
	alice.eventually(`7\s+New`, "rollout", "history", "dc/web")

	alice.oc("delete", "dc/web").OK()
	alice.eventually("No resources found", "get", "rc")
}

func TestOC_DeploysWhatATagNames(t *testing.T) {
	t.Parallel()
	_, alice := shop(t)
	manifest := harness.File(t, "web.yaml", `
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata: {name: web}
spec:
  replicas: 1
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: " ", ports: [{containerPort: 8080}]}]}
  triggers:
  - type: ImageChange
    imageChangeParams: {automatic: true, containerNames: [web], from: {kind: ImageStreamTag, name: "web:live"}}
`)
	alice.oc("apply", "-f", manifest).Says("created")
	for _, version := range []string{"1", "2"} {
		alice.oc("tag", "--source=docker", "--reference", "registry.example.com/web:"+version, "web:live").OK()
		alice.eventually(`web-`+version+` +1 .*registry.example.com/web:`+version, "get", "rc/web-"+version, "-o", "wide")
	}
	alice.oc("apply", "-f", manifest).OK()
	alice.oc("rollout", "status", "dc/web").Says(`"web-2" is recorded`)
	alice.oc("rollout", "undo", "dc/web").Says("rolled back")
	alice.oc("rollout", "status", "dc/web").Says(`"web-3" is recorded`)
	alice.oc("set", "triggers", "dc/web").Says(`web:live \(web\)\s+false`)
	alice.oc("set", "triggers", "dc/web", "--auto").OK()
	alice.eventually(`web +4 +1 +0 +config,image\(web:live\)|web +4 +1 +0 +image\(web:live\),config`, "get", "dc")
}

func TestOC_KeepsTheNetworkKinds(t *testing.T) {
	t.Parallel()
	admin := startMaster(t).admin()
	admin.oc("apply", "-f", harness.File(t, "network.yaml", `# The cluster, and one host.
{apiVersion: network.openshift.io/v1, kind: ClusterNetwork, metadata: {name: default}, network: 10.128.0.0/14, serviceNetwork: 172.30.0.0/16}
---
{apiVersion: network.openshift.io/v1, kind: HostSubnet, metadata: {name: a}, host: a, hostIP: 192.0.2.1, subnet: 10.128.0.0/23, egressIPs: [192.0.2.2, 192.0.2.3]}
`)).OK()
	admin.oc("get", "clusternetworks,hostsubnets").Says(`default +10.128.0.0/14 +172.30.0.0/16.*a +a +192.0.2.1 +10.128.0.0/23 +192.0.2.2,192.0.2.3`)
}
