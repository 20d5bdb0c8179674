package contract

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
)

const (
	api      = "/apis/" + apiVersion
	boats    = api + "/namespaces/default/boats"
	oldBoats = api + "beta1/namespaces/default/boats"
	asTable  = "application/json;as=Table;v=v1;g=meta.k8s.io"
)

// send returns a call whose body has those fields, and the type that its path is for.
func send(method, path, fields string) call {
	kinds := map[string]string{
		"boats": "Boat", "buoys": "Buoy", "flares": "Flare", "fleets": "Fleet", "lighthouses": "Lighthouse",
		"notices": "Notice", "hail": "Hail", "logbook": "Logbook",
	}
	segments := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '?' })
	var kind string
	for _, segment := range segments {
		kind = cmp.Or(kinds[segment], kind)
	}
	version := segments[2]
	if kind == "Hail" {
		version = "v1" // under each of its parent's
	}
	return call{method: method, path: path, body: fmt.Sprintf("{apiVersion: %s/%s, kind: %s, %s}", group, version, kind, fields)}
}

func post(path, name, spec string) call {
	return send("POST", path, fmt.Sprintf("metadata: {name: %s}, spec: %s", name, spec))
}

func (s *suite) boatClient() installers.ResourceClient[boat] {
	return s.boats().Client(s.admin).In("default")
}

func (s *suite) schemaComesFromTags(t *testing.T) {
	for spec, want := range map[string]string{
		"{}":                                  "spec.skipper: Required value",
		"{skipper: 7}":                        "spec.skipper",
		"{skipper: a, hull: tanker}":          "Unsupported value",
		"{skipper: a, metres: 101}":           "less than or equal to 100",
		"{skipper: a, hull: raft, metres: 6}": "a raft is 5 metres at most",
		"{skipper: a, crew: [{name: b}, {name: b}]}": "Duplicate value",
		"{skipper: a, cargo: {tea: 1, rum: 2}}":      "spec.cargo: Too many",
		"{skipper: a, radio: loud}":                  `"field":"spec.radio"`,
	} {
		s.expect(t, post(boats, "bad", spec), 422, want)
	}
	s.expect(t, post(boats, "plain", "{skipper: a, sails: 2, cargo: {tea: 9007199254740993}}"), 201,
		`"hull":"canoe"`, `"metres":4`, `"tea":9007199254740993`, "unknown field")
	s.expect(t, call{path: "/openapi/v3" + api}, 200, "Who is in charge.", "A boat in the harbour.")
	s.expect(t, call{path: api}, 200, `"shortNames":["bt"]`, "boats/status", "boats/hail")
}

func (s *suite) tablesAndSelectorsComeFromTags(t *testing.T) {
	s.expect(t, post(boats, "kontiki", "{skipper: Thor, hull: raft}"), 201)
	s.await(t, call{path: boats + "?fieldSelector=spec.hull=raft", accept: asTable}, 200, `"name":"Skipper"`, `["kontiki","Thor",4,"True",`)
}

func (s *suite) defaultAndValidateRun(t *testing.T) {
	s.expect(t, post(boats, "pequod", "{skipper: Ahab}"), 422, "has lost his licence", `"field":"spec.skipper"`, `"field":"spec.crew"`)
	s.expect(t, post(boats, "pequod", "{skipper: Crowd}"), 429, "the harbour is full")
	s.expect(t, post(boats, "pequod", "{skipper: Starbuck}"), 201, `"port":"Apia"`)
	s.expect(t, call{method: "PATCH", path: boats + "/pequod", body: `{"spec":{"port":"Suva"}}`}, 422, "it is registered in Apia")
}

func (s *suite) hooksKnowTheirCaller(t *testing.T) {
	s.grant(t, "huck", "boats")
	launch := post(boats+"?dryRun=All", "drifter", "{skipper: Jim, hull: raft}")
	launch.user = "huck"
	s.expect(t, launch, 201, `"launched-by":"huck"`, "rafts drift")
}

func (s *suite) versionsConvert(t *testing.T) {
	s.expect(t, post(oldBoats, "ark", "{captain: Ahab}"), 422, "has lost his licence")
	s.expect(t, post(oldBoats, "ark", "{captain: Noah}"), 201, `"captain":"Noah"`, `"port":"Apia"`, "v1beta1 is leaking")
	if got := coretest.WaitReady(t, s.boatClient(), "ark").Spec; got.Skipper != "Noah" || got.Hull != "canoe" {
		t.Errorf("in v1 the spec is %+v", got)
	}
	s.expect(t, call{path: oldBoats + "/ark"}, 200, `"berth":"for Noah"`, `"type":"Ready"`)
	s.expect(t, call{path: oldBoats}, 200, `"captain":"Noah"`)
}

func (s *suite) clientsWrite(t *testing.T) {
	ctx, client := t.Context(), s.boats().Client(s.admin)
	wanted := &boat{ObjectMeta: metav1.ObjectMeta{Name: "hokulea", Namespace: "default", Labels: map[string]string{"fleet": "far"}}, Spec: Boat{Skipper: "Mau"}}
	_, err := client.Apply(ctx, "suite", wanted)
	must(t, err)
	b := coretest.WaitReady(t, client.In("default"), "hokulea")
	b.Status.Berth = "by hand"
	b, err = client.UpdateStatus(ctx, b)
	must(t, err)
	if b.Status.Berth != "by hand" || b.Ready() != nil {
		t.Errorf("after UpdateStatus the status is %+v, and Ready = %v", b.Status, b.Ready())
	}
	b.Spec.Metres = 19
	_, err = client.Update(ctx, b)
	must(t, err)
	var found []int
	for b, err := range client.MatchingLabels("fleet=far").List(ctx) {
		must(t, err)
		found = append(found, b.Spec.Metres)
	}
	if len(found) != 1 || found[0] != 19 {
		t.Errorf("listed boats of %v metres, want one of 19", found)
	}
}

func (s *suite) plainDescriptionsAreFollowed(t *testing.T) {
	const fleets = api + "/fleets"
	s.expect(t, send("POST", fleets, "metadata: {name: a.b}, flag: red"), 422, "metadata.name")
	s.expect(t, send("POST", fleets, "metadata: {name: pirates}, flag: black"), 422, "flag", "CREATE fleets")
	s.expect(t, send("POST", fleets, "flag: red, spec: {size: 2}"), 201, `"name":"red-fleet"`)
	s.expect(t, send("PUT", fleets+"/blue", "metadata: {name: blue}, flag: blue"), 201)
	s.expect(t, call{method: "PATCH", path: fleets + "/red-fleet/scale", body: `{"spec":{"replicas":5}}`}, 200, `"kind":"Scale"`)
	s.expect(t, call{path: fleets + "?fieldSelector=flag=red", accept: asTable}, 200, `"rows":[{"cells":["red-fleet",5]`)
	s.expect(t, call{method: "DELETE", path: fleets}, 405)
	s.expect(t, call{method: "DELETE", path: fleets + "/blue"}, 200, `"flag":"blue"`)
}

func (s *suite) objectsExpire(t *testing.T) {
	s.expect(t, send("POST", api+"/flares", "metadata: {name: help}"), 201)
	s.await(t, call{path: api + "/flares/help"}, 404)
}
