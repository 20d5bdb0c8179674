package e2e

import (
	"net/http"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/widget"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

const ownerIsGone = `metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: gone, uid: gone}]}`

func (s server) controllers(method string) wire.Reply { return s.Do(method, "/controllers", "", "") }

// leaveGarbage creates an object for the collector, and checks that it is left alone.
func (s server) leaveGarbage() {
	s.t.Helper()
	r := s.configMaps()
	r.Watch("timeoutSeconds=1&resourceVersion=" + r.Add("garbage", ownerIsGone).RV()).Ends()
}

func TestControllers_RunByDefaultAndAnswerToAdministrators(t *testing.T) {
	t.Parallel()
	s := start(t, withUsers(t))
	for _, method := range []string{http.MethodGet, http.MethodPut, http.MethodDelete} {
		s.withToken("alice-token").Do(method, "/controllers", "", "").Fails(403, "Forbidden")
		s.withToken("").Do(method, "/controllers", "", "").Fails(403, "Forbidden")
	}
	s.controllers(http.MethodGet).Is(200).Mentions("ok")
	s.controllers(http.MethodPut).Is(200)
	s.controllers(http.MethodDelete).Is(202).Mentions("terminating")
	harness.Must(t, s.Wait())
}

func TestControllers_CatchUpAfterAPause(t *testing.T) {
	t.Parallel()
	s := start(t, "--controllers=paused")
	namespaces := s.cluster("v1", "Namespace")
	namespaces.Add("doomed", "")
	namespaces.Delete("doomed").Is(200)
	s.leaveGarbage()
	namespaces.Get("doomed").Has(`status: {phase: Terminating}`)
	s.controllers(http.MethodGet).Is(202).Mentions("waiting")

	s.controllers(http.MethodPut).Is(200).Mentions("ok")
	s.controllers(http.MethodGet).Is(200)
	s.configMaps().AwaitGone("garbage")
	namespaces.AwaitGone("doomed")
}

func TestControllers_StayOffWhenDisabled(t *testing.T) {
	t.Parallel()
	s := start(t, "--controllers=disabled")
	s.controllers(http.MethodPut).Is(405).Mentions("disabled")
	s.controllers(http.MethodGet).Is(405).Mentions("disabled")
	s.leaveGarbage()
	s.controllers(http.MethodDelete).Is(202).Mentions("terminating")
	harness.Must(t, s.Wait())

	startIn(t, s.DataDir).configMaps().AwaitGone("garbage")
}

func TestControllers_KnowANewKindAtOnce(t *testing.T) {
	t.Parallel()
	s := start(t)
	r := s.define("Gadget")
	s.namespaced("v1", "ResourceQuota").Add("limit", `spec: {hard: {count/gadgets.test.example.com: "2"}}`)
	watch := r.Watch("timeoutSeconds=20&resourceVersion=" + r.Add("child", ownedBy(r.Add("owner", ""))).RV())
	r.Create("third", "").Fails(403, "Forbidden").Mentions("exceeded quota")
	r.Delete("owner").Is(200)
	watch.Sees("DELETED", "owner")
	watch.Sees("DELETED", "child")
}

func TestGC_LeavesAKindThatOptsOut(t *testing.T) {
	t.Parallel()
	s := start(t, withPlugins(t, harness.Widgets))
	r := served(s.namespaced(widget.PluginGroup+"/v1", "Keepsake"))
	r.Add("a", ownerIsGone)
	r.Add("b", ownerIsGone)
	s.widgets().Add("garbage", ownerIsGone)
	s.widgets().AwaitGone("garbage")

	r.DeleteWith("a", `propagationPolicy: Foreground`).Has(`status: Success`)
	r.DeleteWith("b", `propagationPolicy: Orphan`).Has(`status: Success`)
}
