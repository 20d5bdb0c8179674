package contract

import (
	"io"
	"net/http"
	"os"
	"testing"

	"github.com/outrigger-project/outrigger/core/coretest"
)

func (s *suite) routesAreProtected(t *testing.T) {
	const path = "/harbour/hello/pier?wind=fair"
	s.expect(t, call{user: "stowaway", path: path}, 401)
	s.expect(t, call{user: "moana", path: path}, 403, "moana")
	s.grant(t, "moana", "/harbour/*")
	s.expect(t, call{user: "moana", path: path}, 200, "moana [sailors", `at pier, fair, token=""`)
}

func (s *suite) anUnprotectedRouteSeesCredentials(t *testing.T) {
	s.expect(t, call{user: "stowaway", path: "/gate"}, 200, "shown Bearer harbour_stowaway")
	s.expect(t, call{user: "stowaway", path: "/gate/house"}, 401)

	resp, err := s.server.HTTPClient().Get(s.server.URL() + "/gate")
	must(t, err)
	defer resp.Body.Close()
	if body, _ := io.ReadAll(resp.Body); resp.StatusCode != http.StatusOK || string(body) != "shown " {
		t.Errorf("a stranger gets %s %q", resp.Status, body)
	}
}

func (s *suite) onlyALongRunningRouteOutlivesTheDeadline(t *testing.T) {
	talk := s.converse(t, call{path: "/channel/16?timeout=100ms"}, " here")
	coretest.Eventually(t, func() error { // on a busy machine, the time can be up before the handler is reached
		s.expect(t, call{path: "/harbour/becalmed?timeout=200ms"}, 504)
		_, err := os.Stat(s.path("becalmed"))
		return err
	})
	s.awaitNote(t, "becalmed", "gave up")
	talk.say("still there?", "STILL THERE?")
	talk.hangUp()
}

func (s *suite) aPanicFailsOneRequest(t *testing.T) {
	s.expect(t, call{path: "/harbour/panic"}, 500)
	s.expect(t, post(boats, "whale", "{skipper: Jonah}"), 500)
	s.expect(t, post(boats, "whale", "{skipper: a}"), 201)
}

func (s *suite) admissionReviewsOtherKinds(t *testing.T) {
	const configMaps = "/api/v1/namespaces/default/configmaps"
	s.expect(t, call{method: "POST", path: configMaps, body: "metadata: {name: contraband}"}, 422, "it may not be landed")
	s.expect(t, call{method: "POST", path: configMaps + "?dryRun=All", body: "metadata: {name: bonded}"}, 201, "CREATE dry=true")
	s.expect(t, call{method: "POST", path: configMaps, body: "metadata: {name: bonded}"}, 201, "CREATE dry=false")
	s.expect(t, call{method: "PATCH", path: configMaps + "/bonded", body: `{"data":{"a":"b"}}`}, 200, "UPDATE dry=false")
	s.expect(t, call{method: "DELETE", path: configMaps + "/bonded"}, 403, "customs", "it is in bond")
}

func (s *suite) checksDecideReadiness(t *testing.T) {
	must(t, s.note("storm", ""))
	s.await(t, call{path: "/readyz?verbose"}, 500, "weather")
	s.expect(t, call{path: "/livez"}, 200)
	must(t, os.Remove(s.path("storm")))
	s.await(t, call{path: "/readyz"}, 200)
}

func (s *suite) tasksAreRetriedAndCallTheAPI(t *testing.T) {
	s.expect(t, post(boats, "beagle", "{skipper: FitzRoy}"), 201)
	s.awaitNote(t, "sightings", "ADDED beagle")
	must(t, s.boatClient().Delete(t.Context(), "beagle"))
	s.awaitNote(t, "sightings", "DELETED beagle")
	s.awaitLog(t, "lookout.*fog")
}

func (s *suite) asCallerHasTheCallersRights(t *testing.T) {
	s.expect(t, call{method: "POST", path: "/api/v1/namespaces/default/secrets", body: "{metadata: {name: chart}, stringData: {mark: X}}"}, 201)
	s.grant(t, "silver", "/harbour/*")
	s.grant(t, "flint", "/harbour/*", "secrets")
	s.expect(t, call{user: "silver", path: "/harbour/peek"}, 200, "refused: ", `"silver" cannot get`)
	s.expect(t, call{user: "flint", path: "/harbour/peek"}, 200, "read: X")
	s.await(t, call{user: "flint", path: "/harbour/peek-as-earlier"}, 200, "refused: ")
	s.expect(t, call{user: "flint", path: "/harbour/peek-as-nobody"}, 200, "refused: ")
}

func (s *suite) logsReachTheServer(t *testing.T) {
	s.expect(t, call{path: "/harbour/hello/quay"}, 200)
	s.awaitLog(t, "level=INFO msg=hailed.* knots=12")
	s.awaitLog(t, "hailed.* place=quay")
	s.awaitLog(t, "https://.*"+api+"/boats")
}
