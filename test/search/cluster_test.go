package search

import (
	"encoding/base64"
	"flag"
	"fmt"
	"net/http"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

var reference = flag.Bool("reference", false, "make kube-apiserver the member that a Cluster names")

// startMember returns the administrator of a server that is no peer.
func startMember(t *testing.T) *rest.Config {
	t.Helper()
	if !*reference {
		return harness.Start(t).Config
	}
	server, err := harness.LaunchReference(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	return server.Config
}

// addCluster makes a server a member, with the token of a ServiceAccount that has the given rules.
func addCluster(t *testing.T, hub *harness.Server, name string, member *rest.Config, rules string) {
	t.Helper()
	const rbac = "rbac.authorization.k8s.io"
	there := wire.New(t, member)
	accounts := there.Resource("v1", "ServiceAccount", "serviceaccounts", "default")
	wire.Until(t, http.StatusCreated, "", func() wire.Reply { return accounts.Create("hub", "") }) // the namespace may come late
	there.Resource(rbac+"/v1", "ClusterRole", "clusterroles", "").Add("site", `rules: [`+rules+`]`)
	there.Resource(rbac+"/v1", "ClusterRoleBinding", "clusterrolebindings", "").Add("site",
		`roleRef: {apiGroup: `+rbac+`, kind: ClusterRole, name: site}, subjects: [{kind: ServiceAccount, namespace: default, name: hub}]`)
	token := accounts.Send(http.MethodPost, "hub/token", wire.JSON, `{"apiVersion":"authentication.k8s.io/v1","kind":"TokenRequest","spec":{}}`).
		Is(http.StatusCreated).String("status.token")

	member = rest.CopyConfig(member)
	if err := rest.LoadTLSFiles(member); err != nil {
		t.Fatal(err)
	}
	hub.Kubectl(t, "create", "namespace", "outrigger-search").OK()
	hub.Kubectl(t, "create", "secret", "generic", name, "-n=outrigger-search", "--from-file=token="+harness.File(t, "token", token+"\n")).OK()
	hub.Client(t).Resource(group, "Cluster", "clusters", "").Add(name,
		fmt.Sprintf(`spec: {apiEndpoint: %q, caBundle: %q, secretRef: {name: %s}}`, member.Host, base64.StdEncoding.EncodeToString(member.CAData), name))
}

func TestCluster_IsAMemberLikeAnyOther(t *testing.T) {
	t.Parallel()
	hub, member := startHub(t), startMember(t)
	there := wire.New(t, member)
	there.Resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", "").Add("fans.example.com", `spec: {
		group: example.com, scope: Namespaced, names: {kind: Fan, plural: fans},
		versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}},
			subresources: {scale: {specReplicasPath: .spec.speed, statusReplicasPath: .status.speed}}}]}`)
	fans := there.Resource("example.com/v1", "Fan", "fans", "default")
	addCluster(t, hub, "kube", member, `{apiGroups: ["", example.com, apps], resources: [configmaps, fans, fans/scale, deployments], verbs: ["*"]}`)
	wire.Until(t, http.StatusCreated, "", func() wire.Reply { return fans.Create("attic", `spec: {speed: 1}`) })
	registries(t, hub).Add("site", `spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap, namespace: default}, {apiVersion: example.com/v1, kind: Fan}]}`)
	registries(t, hub).Await("site", `status: {conditions: [{type: Ready, status: "True"}]}`)
	site := through(t, hub, proxy)

	configMaps(t, hub.Config).Add("a", "")
	for _, name := range []string{"b", "c", "d"} {
		configMaps(t, member).Add(name, "")
	}
	for _, size := range []string{"0", "1", "2", "500"} {
		site.Kubectl(t, "get", "cm", "-A", "--chunk-size="+size, marks).Is("hub:a kube:b kube:c kube:d")
	}
	site.Kubectl(t, "get", "cm").Says(`^NAME +DATA +AGE +MEMBER\na +0 +\w+ +hub(\n[bcd] +0 +\w+ +kube){3}$`)
	site.Kubectl(t, "get", "fans", marks).Is("kube:attic")
	site.Kubectl(t, "scale", "fan", "attic", "--current-replicas=1", "--replicas=3").OK()
	fans.Get("attic").Has(`metadata: {annotations: null}, spec: {speed: 3}`)

	watch := harness.Background(t, site.Command(harness.Kubectl.Path(t), "get", "cm", "-w", "--output-watch-events"))
	watch.AwaitOutput(t, `ADDED +d `)
	all := startInformers(t, site.Config)
	all.await(t, "hub:a kube:b kube:c kube:d")
	all.checkUpdates(t, site.Config, "b")
	site.Kubectl(t, "label", "cm", "c", "floor=1").OK()
	site.Kubectl(t, "delete", "cm", "-l", "floor=1").Says(`"c" deleted`)
	watch.AwaitOutput(t, `MODIFIED +b +1 +\w+ +kube\n.*DELETED +c +0 +\w+ +kube\n`)
	all.await(t, "hub:a kube:b kube:d")

	registries(t, hub).Add("secrets", `spec: {resourceSelectors: [{apiVersion: v1, kind: Secret}]}`)
	site.Kubectl(t, "get", "secrets").Says(`Warning: left out member "kube" \(Refused\): .*"system:serviceaccount:default:hub"`)
	registries(t, hub).Await("secrets", `status: {members: [{name: hub, state: Ready}, {name: kube, state: Refused}]}`)

	if *reference {
		checkWorkloads(t, hub)
	}
}

// checkWorkloads uses a built-in kind that only Kubernetes has.
func checkWorkloads(t *testing.T, hub *harness.Server) {
	registries(t, hub).Add("workloads", `spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]}`)
	through(t, hub, "member:kube").Kubectl(t, "create", "deployment", "web", "--image=web:1").OK()
	site := through(t, hub, "workloads") // a name for which kubectl has no discovery yet
	site.Kubectl(t, "set", "image", "deployment/web", "web=web:2").OK()
	site.Kubectl(t, "get", "deploy", "-o=wide").Says(`READY .* IMAGES .* MEMBER\nweb +0/1 .* web:2 .* kube$`)
	hub.Client(t).Fetch("/apis/" + group + "/search/cache/apis/apps/v1/namespaces/default/deployments/web").
		Has(`kind: DeploymentList, items: [{kind: Deployment, metadata: {name: web, annotations: {` + source + `: kube}}}]`)
}
