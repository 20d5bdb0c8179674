package compat

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// opened is today's server on a copy of a sample.
type opened struct {
	site
	want expected
	// sameVersions is false once the data has moved, which gives objects new resourceVersions.
	sameVersions bool
}

// isWhole reads all that was stored, and then changes it to see that the rest still agrees.
func (s opened) isWhole(trialEnded string) {
	s.hasRevertedTheTrial(trialEnded)
	s.hasEveryObject()
	s.knowsItsUsers()
	s.keepsClaims()
	s.servesCustomKinds()
	s.canUndo()
}

func (s opened) hasRevertedTheTrial(reason string) {
	s.changeSets().Await("trial", `status: {phase: Reverted, reason: `+reason+`}`)
	configMaps(s.admin, "default").Get("tried").Has(`data: {mtu: "1500"}`)
	configMaps(s.admin, "default").Get("tried-new").Is(404)
	s.admin.Resource("v1", "Secret", "secrets", "default").Get("tried").Has(`data: {k: dg==}`)
}

func (s opened) hasEveryObject() {
	now := s.objects()
	for path, was := range s.want.Objects {
		is, exists := now[path]
		switch {
		case strings.HasPrefix(path, "/apis/outrigger.io/v1/peers/") || strings.HasPrefix(path, "/apis/outrigger.io/v1/plugins/"):
			// These show the state of running programs.
		case !exists && strings.Contains(path, "/events/"):
			// It has expired.
		case !exists:
			s.t.Errorf("%s is gone", path)
		case s.mayDiffer(was, is):
			if before, after := metadata(s.t, was).UID, metadata(s.t, is).UID; before != after {
				s.t.Errorf("%s has the UID %s, want %s", path, after, before)
			}
		default:
			s.same(path, was, is)
		}
	}
}

// mayDiffer is true of the server's own objects, such as its roles and its Endpoints, unless
// their versions show that it has not written them since.
func (s opened) mayDiffer(was, is json.RawMessage) bool {
	if metadata(s.t, was).Labels[userLabel] != "" {
		return false
	}
	version, err := strconv.ParseUint(metadata(s.t, is).ResourceVersion, 10, 64)
	last, _ := strconv.ParseUint(s.want.Version, 10, 64)
	return !s.sameVersions || err != nil || version > last
}

func (s opened) same(path string, was, is json.RawMessage) {
	s.t.Helper()
	var before, after map[string]any
	check(s.t, kjson.Unmarshal(was, &before))
	check(s.t, kjson.Unmarshal(is, &after))
	if !s.sameVersions {
		unstructured.RemoveNestedField(before, "metadata", "resourceVersion")
		unstructured.RemoveNestedField(after, "metadata", "resourceVersion")
	}
	if diff := cmp.Diff(before, after); diff != "" {
		s.t.Errorf("%s has changed (-was +is):\n%s", path, diff)
	}
}

func (s opened) knowsItsUsers() {
	as := func(user string) wire.Client {
		config, err := harness.LoadConfig(harness.File(s.t, "kubeconfig", s.want.Kubeconfigs[user]))
		check(s.t, err)
		config.Host = s.Config.Host
		return wire.New(s.t, config)
	}
	s.in("v1", "Secret").Via(as("admin")).Get("password").Is(200)
	configMaps(as("bob"), "shop").Get("owner").Is(401)

	readers := []wire.Client{as("ann"), wire.WithToken(s.t, s.Config, s.want.Tokens["secret"])}
	if age := time.Since(s.want.Written); age > 0 && age < tokenLife { // a requested token follows the clock
		readers = append(readers, wire.WithToken(s.t, s.Config, s.want.Tokens["requested"]))
	}
	for _, reader := range readers {
		configMaps(reader, "shop").Get("owner").Is(200)
		s.in("v1", "Secret").Via(reader).Get("password").Is(403)
	}
}

func (s opened) keepsClaims() {
	services := s.in("v1", "Service")
	services.Create("rival", `spec: {clusterIP: 10.0.0.80, ports: [{port: 80}]}`).Is(422).Mentions("10.0.0.80")
	services.Create("rival", `spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}`).Is(422).Mentions("30080")
	services.Add("second", `spec: {ports: [{port: 80}]}`)
	services.Create("third", `spec: {ports: [{port: 80}]}`).Is(403).Mentions("exceeded quota")

	maps := s.in("v1", "ConfigMap")
	maps.Delete("owner").Is(200)
	maps.AwaitGone("part")
	maps.Merge("held", `metadata: {finalizers: null}`).Is(200)
	maps.AwaitGone("held")
	configMaps(s.admin, "default").Get("factory-deleted").Is(404)

	maps.Add("trust-again", `metadata: {annotations: {service.beta.openshift.io/inject-cabundle: "true"}}`)
	maps.Await("trust-again", "data: "+wire.Encode(maps.Get("trust").Is(200).Value("data")))
	s.in("v1", "Secret").Merge("password", `stringData: {password: new}`).Has(`data: {password: bmV3}`)
}

func (s opened) servesCustomKinds() {
	gadgets := s.in("example.com/v2", "Gadget")
	gadgets.List("fieldSelector=spec.size=1&labelSelector=" + userLabel).Lists("first")
	gadgets.Create("third", `spec: {size: 0}`).Invalid("spec.size")
	gadgets.Apply("second", "rival", `spec: {size: 2}`).Is(409).Mentions(`"author"`)
	gadgets.Apply("second", "author", `spec: {size: 2}`).Has(`spec: {size: 2, unit: mm}`)

	s.lamps().Merge("hall", `spec: {colour: green}`).Is(200)
	s.lamps().Await("hall", `status: {shows: green}`)
	s.lamps().Delete("hall").Has(`metadata: {deletionTimestamp: "~."}`)
	s.lamps().AwaitGone("hall")
}

func (s opened) canUndo() {
	for path, was := range s.want.Histories {
		s.same("the history of "+path, was, s.admin.Fetch(path+"?history=true").Is(200).Body)
	}
	for name, step := range map[string]string{"edited": "one", "deleted": "last"} {
		harness.Run(s.t, s.Command(harness.Outrigger.Path(s.t), "undo", "configmap", name, "--namespace", "shop")).OK()
		s.in("v1", "ConfigMap").Get(name).Has(`data: {step: ` + step + `}`)
	}
}

func (s opened) resumesAWatch() {
	maps := s.in("v1", "ConfigMap")
	watch := maps.Watch("resourceVersion=" + s.want.WatchFrom)
	watch.Next("ADDED", `metadata: {name: edited}, data: {step: one}`)
	last := metadata(s.t, s.want.Objects[maps.Path+"/edited"]).ResourceVersion
	watch.Next("MODIFIED", `metadata: {name: edited, resourceVersion: "`+last+`"}, data: {step: two}`)
	watch.Sees("ADDED", "deleted")
	watch.Sees("DELETED", "deleted")
	maps.Add("today", "")
	watch.Sees("ADDED", "today")
}

// hasPeers has a newcomer use an old invitation. It then checks the old members' signatures.
func (s opened) hasPeers() {
	shed := `status: {invitedBy: gate, address: "` + s.want.PeerAddress + `"}`
	peers := s.global("outrigger.io/v1", "Peer")
	peers.Get("shed").Has(shed)
	s.administer("peer", "invite", "former").Refuses("removed")

	invitation := strings.Replace(s.want.Invitation, s.want.Address, addressOf(s.Server), 1)
	barn := harness.Start(s.t, "--join", harness.File(s.t, "join", invitation))
	peers.Await("barn", `status: {state: Alive}`)
	peers.Via(barn.Client(s.t)).Await("shed", shed)
}
