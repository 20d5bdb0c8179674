package contract

import (
	"bufio"
	"net/http"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/installers"
)

const (
	pilots    = api + "/pilots"
	oldPilots = "/old/v0/pilots"
	rbacAPI   = "/apis/rbac.authorization.k8s.io/v1"
)

func newPilot(name, fields string) call {
	return call{method: "POST", path: pilots, body: "{apiVersion: " + apiVersion + ", kind: Pilot, metadata: {name: '" + name + "'}, " + fields + "}"}
}

func (s *suite) wholeObjectsAreDescribed(t *testing.T) {
	s.expect(t, newPilot("ada", "grade: first, ports: [cork, leith], kit: [{name: lamp}], status: {trips: 1}"), 201, `"trips":1`, `"generation":1`)
	s.expect(t, newPilot("ben", "retired: true"), 201)
	s.expect(t, newPilot("cy", "rations: {limits: {rum: '1e-999999999'}}"), 422, "rations.limits[rum]", "exponent")
	s.expect(t, call{path: pilots, accept: asTable}, 200, `["ada","first","cork,leith",2]`, `["ben",null,null,0]`)
	s.expect(t, call{path: pilots + "?fieldSelector=retired=false", accept: asTable}, 200, `"rows":[{"cells":["ada"`)

	ada, err := installers.ClientFor[pilot](s.admin, apiVersion, "pilots").Patch(t.Context(), "ada", types.StrategicMergePatchType, []byte(`{"kit":[{"name":"rope"}]}`))
	if must(t, err); len(ada.Kit) != 2 {
		t.Errorf("the merged kit is %v, want the lamp and the rope", ada.Kit)
	}
	s.expect(t, call{method: "PATCH", path: pilots + "/ada", body: `{"status":{"trips":2}}`}, 200, `"trips":2`, `"generation":3`)
	s.expect(t, call{method: "PATCH", path: pilots + "/ada/status", body: `{"metadata":{"annotations":{"log":"calm"}},"status":{"trips":3}}`}, 200, `"trips":3`, "calm", `"generation":3`)
}

func (s *suite) aTildeIsTheCaller(t *testing.T) {
	s.grant(t, "dora", "pilots")
	s.expect(t, call{user: "dora", path: pilots + "/~"}, 200, `"kind":"Pilot"`, `"name":"dora"`)
	s.expect(t, newPilot("~", ""), 422, "stands for the caller")
}

func (s *suite) aStorageAnswersWithAStatus(t *testing.T) {
	s.expect(t, call{method: "POST", path: api + "/examinedpilots", body: "{}"}, 202, `"status":"Success"`, "to be examined")
	s.expect(t, call{path: api + "/examinedpilots", accept: asTable}, 200, `"kind":"Status"`, "ask at the office")

	s.grant(t, "kim", "examinedpilots")
	resp := s.open(t, call{user: "kim", method: "POST", path: api + "/examinedpilots"}, strings.NewReader("metadata: {name: passed}"))
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusNoContent || resp.ContentLength > 0 {
		t.Errorf("with nothing due: %s, of length %d; want 204 and no body", resp.Status, resp.ContentLength)
	}
}

func (s *suite) aNameCanBeANamespace(t *testing.T) {
	s.expect(t, call{method: "POST", path: rbacAPI + "/namespaces/default/roles", body: "metadata: {name: berther}\nrules: [{verbs: [update, delete], apiGroups: ['*'], resources: [berths]}]"}, 201)
	s.expect(t, call{method: "POST", path: rbacAPI + "/namespaces/default/rolebindings", body: "metadata: {name: berther}\nroleRef: {kind: Role, name: berther}\nsubjects: [{kind: User, name: eve}]"}, 201)
	s.expect(t, call{user: "eve", method: "DELETE", path: api + "/berths/kube-system"}, 403)
	s.expect(t, call{user: "eve", method: "DELETE", path: api + "/berths/default?propagationPolicy=Orphan"}, 200)
	s.awaitNote(t, "berths", "default Orphan")

	put := call{method: "PUT", path: api + "/berths/default", body: "metadata: {name: default}"}
	s.expect(t, put, 201)
	put.user = "eve"
	s.expect(t, put, 403, "cannot create")
}

func (s *suite) anAliasTranslates(t *testing.T) {
	own, old := s.open(t, call{path: pilots + "?watch=1&fieldSelector=metadata.name=finn"}, nil), s.open(t, call{path: "/old/v0/watch/pilots/finn"}, nil)
	defer own.Body.Close()
	defer old.Body.Close()
	s.expect(t, call{method: "POST", path: oldPilots, body: "{apiVersion: v0, kind: Pilot, metadata: {name: finn}}"}, 201, `{"apiVersion":"v0"`)
	for version, stream := range map[string]*bufio.Reader{apiVersion: bufio.NewReader(own.Body), "v0": bufio.NewReader(old.Body)} {
		if event, err := stream.ReadString('\n'); !strings.Contains(event, `"object":{"apiVersion":"`+version+`"`) {
			t.Errorf("the watch in %s got %q, %v", version, event, err)
		}
	}
	s.expect(t, call{path: pilots + "/finn"}, 200, `{"apiVersion":"`+apiVersion)
	s.expect(t, call{path: oldPilots}, 200, `{"apiVersion":"v0","kind":"PilotList","items":[{"apiVersion":"v0"`)
	s.expect(t, call{path: oldPilots + "/finn", accept: "application/yaml"}, 200, "apiVersion: v0\n")
	s.expect(t, call{method: "PATCH", path: oldPilots + "/finn", body: `{"apiVersion":"v0","grade":"third"}`}, 200, `{"apiVersion":"v0","grade":"third"`)
	s.expect(t, call{user: "gus", path: oldPilots}, 403, `cannot list resource \"pilots\" in API group \"`+group)
	s.expect(t, call{path: "/old/v0/secrets"}, 404)
}

func (s *suite) aSecretPathIsMaskedAndCanBeOpened(t *testing.T) {
	s.expect(t, call{method: "POST", path: pilots + "/nobody/signal/swordfish/x"}, 200, "nobody got swordfish/x at "+pilots+`/nobody/signal/REDACTED by ""`)
	s.expect(t, call{method: "POST", path: oldPilots + "/nobody/signal/swordfish"}, 200, oldPilots+`/nobody/signal/REDACTED by "/old/v0"`)

	anonymous := func(path string) int {
		resp, err := s.server.HTTPClient().Get(s.server.URL() + path)
		must(t, err)
		defer resp.Body.Close()
		return resp.StatusCode
	}
	if code := anonymous(pilots + "/ada/signal/swordfish"); code == 200 {
		t.Error("an anonymous caller needs no grant")
	}
	s.grant(t, "system:anonymous", "pilots", "pilots/signal")
	if signal, object := anonymous(pilots+"/ada/signal/swordfish"), anonymous(pilots+"/ada"); signal != 200 || object == 200 {
		t.Errorf("with a grant to both, the signal gives %d and the pilot %d; want only the first open", signal, object)
	}
}

func (s *suite) scopesConfineAToken(t *testing.T) {
	_, err := installers.ClientFor[rbacv1.ClusterRole](s.admin, "rbac.authorization.k8s.io/v1", "clusterroles").Create(t.Context(), &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: "lookout"},
		Rules:      []rbacv1.PolicyRule{{Verbs: []string{"list", "impersonate"}, APIGroups: []string{"*"}, Resources: []string{"configmaps", "secrets", "users"}}},
	})
	must(t, err)
	s.grant(t, "hal", "configmaps", "services", "users")
	s.grant(t, "ida", "*")
	const home, system = "/api/v1/namespaces/default/", "/api/v1/namespaces/kube-system/"
	for c, want := range map[call]int{
		{user: "hal", path: home + "services"}:                     200,
		{user: "hal@lookout", path: home + "services"}:             403,
		{user: "hal@lookout", path: system + "configmaps"}:         200,
		{user: "hal@lookout", path: home + "secrets"}:              403, // a scope grants nothing
		{user: "hal@default/lookout", path: home + "configmaps"}:   200,
		{user: "hal@default/lookout", path: system + "configmaps"}: 403,
		{user: "hal@default/lookout", path: "/api/v1/configmaps"}:  403,
		{user: "hal@missing", path: home + "configmaps"}:           403,
		{user: "hal@missing", path: "/apis"}:                       200,
		{user: "hal@lookout", as: "ida", path: home + "secrets"}:   200,
		{user: "hal@lookout", as: "ida", path: home + "services"}:  403,
	} {
		s.expect(t, c, want)
	}
}

func (s *suite) observersAreCalled(t *testing.T) {
	s.expect(t, newPilot("jo", ""), 201)
	s.expect(t, call{method: "PATCH", path: pilots + "/jo", body: `{"metadata":{"labels":{"duty":"day"}}}`}, 200)
	s.awaitNote(t, "roster", "jo is on duty")
	s.expect(t, call{path: pilots + "/own"}, 200, "by the harbour: true")
	s.expect(t, call{method: "DELETE", path: pilots + "/jo"}, 200)
	s.awaitNote(t, "roster", "jo has gone")
	if notes := s.notes("roster"); strings.Count(notes, "\n") != strings.Count(notes, "jo ") {
		t.Errorf("the observer was told of pilots without the label: %q", notes)
	}
	s.awaitLog(t, "the glass is misted")
	if log := s.log.String(); strings.Contains(log, "call again") || strings.Contains(log, "ghosts") {
		t.Error("the log must show neither Later nor the kind that is not served")
	}
}
