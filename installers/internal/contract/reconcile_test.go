package contract

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
)

func (s *suite) reconcileAndFinalizeRun(t *testing.T) {
	client := s.boatClient()
	s.expect(t, post(boats, "spray", "{skipper: Slocum}"), 201, "outrigger.io/finalize")
	coretest.WaitReady(t, client, "spray")
	_, err := client.Patch(t.Context(), "spray", types.MergePatchType, []byte(`{"spec":{"skipper":"Joshua"}}`))
	must(t, err)
	if got := coretest.WaitReady(t, client, "spray").Status.Berth; got != "for Joshua" {
		t.Errorf("status.berth = %q", got)
	}
	must(t, client.Delete(t.Context(), "spray"))
	coretest.WaitGone(t, client, "spray")
	if moored, departed := strings.Count(s.notes("moored"), "spray"), strings.Count(s.notes("departed"), "spray"); moored != 2 || departed != 1 {
		t.Errorf("Reconcile ran %d times and Finalize %d, want 2 and 1", moored, departed)
	}
}

// versions returns the resourceVersions of a boat and of its Events.
func (s *suite) versions(t *testing.T, name string) []string {
	t.Helper()
	b, err := s.boatClient().Get(t.Context(), name)
	must(t, err)
	all := []string{b.ResourceVersion}
	for event, err := range installers.ClientFor[corev1.Event](s.admin, "v1", "events").MatchingFields("involvedObject.name=" + name).List(t.Context()) {
		must(t, err)
		all = append(all, event.ResourceVersion)
	}
	return all
}

func (s *suite) aFailureIsShownOnceAndRetried(t *testing.T) {
	must(t, s.note("blocked-given", ""))
	s.expect(t, post(boats, "given", "{skipper: a}"), 201)
	s.await(t, call{path: boats + "/given"}, 200, `"message":"the channel is blocked"`, `"status":"False"`, `"berth":"outside"`)
	s.await(t, call{path: "/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=given"}, 200, "the channel is blocked", "Warning")

	before := s.versions(t, "given")
	s.awaitNotes(t, "turned-away", "given", strings.Count(s.notes("turned-away"), "given")+2)
	if after := s.versions(t, "given"); len(after) != 2 || !slices.Equal(before, after) {
		t.Errorf("retries took the boat and its Events from the versions %v to %v", before, after)
	}

	must(t, os.Remove(s.path("blocked-given")))
	coretest.WaitReady(t, s.boatClient(), "given")
}

func (s *suite) aFailedFinalizeHoldsItsObject(t *testing.T) {
	s.expect(t, post(boats, "vasa", "{skipper: a}"), 201)
	coretest.WaitReady(t, s.boatClient(), "vasa")
	must(t, s.note("blocked-vasa", ""))
	must(t, s.boatClient().Delete(t.Context(), "vasa"))
	s.await(t, call{path: boats + "/vasa"}, 200, "deletionTimestamp", "FinalizeFailed", "the channel is blocked")
	must(t, os.Remove(s.path("blocked-vasa")))
	coretest.WaitGone(t, s.boatClient(), "vasa")
}

func (s *suite) resyncWritesNothing(t *testing.T) {
	client := s.lighthouses().Client(s.admin)
	s.expect(t, send("POST", api+"/lighthouses", "metadata: {name: pharos}"), 201)
	before := coretest.WaitReady(t, client, "pharos").ResourceVersion
	s.awaitNotes(t, "flashes", "pharos", strings.Count(s.notes("flashes"), "pharos")+3)
	if after := coretest.WaitReady(t, client, "pharos").ResourceVersion; after != before {
		t.Errorf("the resourceVersion went from %s to %s", before, after)
	}
	must(t, client.Delete(t.Context(), "pharos"))
}

func (s *suite) aBootReconcilesEveryObject(t *testing.T) {
	s.start(t)
	before := map[string]string{}
	for i := range 10 {
		name := fmt.Sprint("armada-", i)
		s.expect(t, post(boats, name, "{skipper: a}"), 201)
		before[name] = coretest.WaitReady(t, s.boatClient(), name).ResourceVersion
	}
	s.server.Close()
	must(t, os.Remove(s.path("moored")))

	s.start(t)
	for name, version := range before {
		s.awaitNote(t, "moored", name)
		if after := coretest.WaitReady(t, s.boatClient(), name).ResourceVersion; after != version {
			t.Errorf("the boot took %s from version %s to %s", name, version, after)
		}
	}
}
