package compat

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// A user's object has this label. No release may rewrite it, as one may its own defaults.
const (
	userLabel = "sample"
	labelled  = "labels: {" + userLabel + ": user}"
	byUser    = "metadata: {" + labelled + "}, "
)

// writeSample has today's binary store something of every sort, and saves that in the folder sample.
// The flags are those of the server and of its peer.
func writeSample(t *testing.T, sample string, flags, peerFlags []string) {
	t.Helper()
	s := startSite(t, filepath.Join(t.TempDir(), "data"), flags...)
	want := expected{Written: time.Now().UTC(), Address: addressOf(s.Server)}
	s.global("v1", "Namespace").Add("shop", byUser)
	s.writeAccess(&want)
	s.writeCustomKinds()
	s.writeClaims()
	s.writeOpenShift()
	s.writeHistory(&want)
	s.writeChangeSets()
	s.writePeers(&want, peerFlags)

	want.Version = configMaps(s.admin, "default").List("").RV()
	want.Objects = s.objects()
	s.changeSets().Add("trial", `spec: {confirmWithin: 1h, operations: [
		{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: tried}, data: {mtu: "9000"}}, force: true},
		{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: tried-new}}},
		{delete: {apiVersion: v1, kind: Secret, name: tried}}]}`).Has(`status: {phase: OnTrial}`)

	s.administer("backup", filepath.Join(sample, backupFile)).OK()
	check(t, s.Stop())
	pack(t, s.DataDir, filepath.Join(sample, folderFile))
	writeJSON(t, filepath.Join(sample, expectedFile), want)
	writeEtcd(s, sample, flags)
}

func addressOf(s *harness.Server) string { return strings.TrimPrefix(s.Config.Host, "https://") }

func (s site) writeAccess(want *expected) {
	want.Kubeconfigs = map[string]string{
		"admin": readFile(s.t, s.Kubeconfig),
		"ann":   s.administer("user", "add", "ann", "--group", "ops").OK(),
		"bob":   s.administer("user", "add", "bob", "--group", "ops").OK(),
	}
	s.administer("user", "revoke", "bob").OK()

	const rbac = "rbac.authorization.k8s.io"
	accounts, secrets := s.in("v1", "ServiceAccount"), s.in("v1", "Secret")
	accounts.Add("robot", byUser)
	s.in(rbac+"/v1", "Role").Add("reader", byUser+`rules: [{apiGroups: [""], resources: [configmaps], verbs: [get, list]}]`)
	s.in(rbac+"/v1", "RoleBinding").Add("readers", byUser+`roleRef: {apiGroup: `+rbac+`, kind: Role, name: reader},
		subjects: [{apiGroup: `+rbac+`, kind: Group, name: ops}, {kind: ServiceAccount, name: robot, namespace: shop}]`)

	secrets.Add("password", byUser+`stringData: {password: `+password+`}`)
	secrets.Add("robot", `type: kubernetes.io/service-account-token, metadata: {`+labelled+`, annotations: {kubernetes.io/service-account.name: robot}}`)
	lasting, err := base64.StdEncoding.DecodeString(secrets.Await("robot", `data: {token: "~."}`).String("data.token"))
	check(s.t, err)
	requested := accounts.Send("POST", "robot/token", wire.JSON, fmt.Sprintf(`{"spec": {"expirationSeconds": %.0f}}`, tokenLife.Seconds()))
	want.Tokens = map[string]string{"secret": string(lasting), "requested": requested.Is(201).String("status.token")}
}

const (
	password  = "open-sesame-4711"
	tokenLife = 100 * 365 * 24 * time.Hour
)

func definition(group, versions string) string {
	return `spec: {group: ` + group + `, scope: Namespaced, names: {kind: Gadget, plural: gadgets}, versions: [` + versions + `]}`
}

func version(name string, stored bool) string {
	return fmt.Sprintf(`{name: %s, served: true, storage: %t, selectableFields: [{jsonPath: .spec.size}], schema: {openAPIV3Schema: {type: object,
		properties: {spec: {type: object, properties: {size: {type: integer, minimum: 1}, unit: {type: string, default: mm}}}}}}}`, name, stored)
}

func (s site) definitions() wire.Resource {
	return s.global("apiextensions.k8s.io/v1", "CustomResourceDefinition")
}

// writeCustomKinds leaves a Gadget stored in each of two versions, and a Lamp.
func (s site) writeCustomKinds() {
	const name = "gadgets.example.com"
	s.definitions().Add(name, byUser+definition("example.com", version("v1", true)))
	s.in("example.com/v1", "Gadget").Add("first", byUser+`spec: {size: 1}`)
	s.definitions().Merge(name, definition("example.com", version("v1", false)+", "+version("v2", true))).Is(200)
	s.in("example.com/v2", "Gadget").Apply("second", "author", byUser+`spec: {size: 9007199254740993, unit: "µm ✓"}`).Is(201)

	s.lamps().Add("hall", byUser+`spec: {colour: amber}`)
	s.lamps().Await("hall", `status: {shows: amber, conditions: [{type: Ready, status: "True"}]}`)
}

// writeClaims stores what other records and the indexes must agree with.
func (s site) writeClaims() {
	s.in("v1", "Service").Add("web", byUser+`spec: {type: NodePort, clusterIP: 10.0.0.80, ports: [{port: 80, nodePort: 30080}]}`)
	s.in("v1", "ResourceQuota").Add("limits", byUser+`spec: {hard: {services: "2"}}`)
	s.in("v1", "ResourceQuota").Await("limits", `status: {used: {services: "1"}}`)

	maps := s.in("v1", "ConfigMap")
	owner := maps.Add("owner", byUser+`binaryData: {bytes: AAEC/w==}`).UID()
	maps.Add("part", `metadata: {`+labelled+`, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: `+owner+`}]}`)
	maps.Add("held", `metadata: {`+labelled+`, finalizers: [example.com/hold]}`)
	maps.Delete("held").Has(`metadata: {deletionTimestamp: "~."}`)
	maps.Add("trust", `metadata: {`+labelled+`, annotations: {service.beta.openshift.io/inject-cabundle: "true"}}`)
	maps.Await("trust", `data: {service-ca.crt: "~."}`)
	s.in("v1", "Event").Add("noted", `involvedObject: {kind: ConfigMap, namespace: shop, name: owner}, reason: Noted`)
	configMaps(s.admin, "default").Delete("factory-deleted").Is(200)
}

func (s site) writeOpenShift() {
	s.global("user.openshift.io/v1", "Group").Add("staff", byUser+`users: [ann]`)
	s.in("route.openshift.io/v1", "Route").Add("web", byUser+`spec: {to: {kind: Service, name: web}}`)
	s.in("template.openshift.io/v1", "Template").Add("blank", byUser+`objects: [], parameters: [{name: SIZE, value: "1"}]`)
	s.in("image.openshift.io/v1", "ImageStream").Add("web", byUser+`spec: {lookupPolicy: {local: true}}`)
	s.in("rbac.authorization.k8s.io/v1", "RoleBinding").Await("system:deployers", "")
}

func (s site) writeHistory(want *expected) {
	maps := s.in("v1", "ConfigMap")
	want.WatchFrom = maps.List("").RV()
	maps.Add("edited", byUser+`data: {step: one}`)
	maps.Merge("edited", `data: {step: two}`).Is(200)
	maps.Add("deleted", `data: {step: last}`)
	maps.Delete("deleted").Is(200)
	want.Histories = map[string]json.RawMessage{}
	for _, name := range []string{"edited", "deleted"} {
		want.Histories[maps.Path+"/"+name] = maps.With("history=true").Get(name).Is(200).Body
	}
}

// writeChangeSets also makes what the trial will change.
func (s site) writeChangeSets() {
	s.changeSets().Add("committed", byUser+`spec: {operations: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: tried}, data: {mtu: "1500"}}}]}`)
	s.changeSets().Add("confirmed", byUser+`spec: {confirmWithin: 1h, operations: [{apply: {apiVersion: v1, kind: Secret, metadata: {name: tried}, data: {k: dg==}}}]}`)
	s.endTrial("confirmed", "confirm")
}

// writePeers leaves a member, a name that was removed, and an invitation.
func (s site) writePeers(want *expected, flags []string) {
	join := func(name string, flags ...string) *harness.Server {
		peer := harness.Start(s.t, append(flags, "--join", harness.File(s.t, "join", s.administer("peer", "invite", name).OK()))...)
		s.global("outrigger.io/v1", "Peer").Await(name, `status: {state: Alive}`)
		return peer
	}
	former := join("former", flags...)
	s.administer("peer", "remove", "former").OK()
	check(s.t, former.Stop())

	shed := join("shed", flags...)
	check(s.t, shed.Stop())
	want.PeerAddress, want.Invitation = addressOf(shed), s.administer("peer", "invite", "barn").OK()
}
