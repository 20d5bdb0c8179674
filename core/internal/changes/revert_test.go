package changes_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/changeset"
)

// content returns an object without its resourceVersion.
func (r reply) content() string {
	return strings.Replace(string(r.ok().body), `"`+r.field("metadata.resourceVersion")+`"`, "", 1)
}

func TestRevert_RestoresWhatWasStored(t *testing.T) {
	onBoth(t, func(s *site) {
		s.commit(configMap("a, labels: {side: port}", "<1>"), configMap("gone, labels: {side: port}", "1")).ok()
		a, gone := s.get(configMaps+"/a").content(), s.get(configMaps+"/gone").content()
		s.try("t", apply("v1", "ConfigMap", "a, finalizers: [a.test/b]", "immutable: true"), remove("v1", "ConfigMap", "gone"),
			configMap("new, finalizers: [a.test/b]", "1"), apply("v1", "Namespace", "new", ""), configMap("inside, namespace: new", "1")).ok()
		s.post("/api/v1/namespaces/new/configmaps", "{metadata: {name: later}}").ok()
		s.revert("t").ok().has("status.phase", "Reverted", "status.reason", "Requested")

		s.same("objects", []string{s.get(configMaps + "/a").content(), s.get(configMaps + "/gone").content()}, a, gone)
		s.get(configMaps+"/a?history=true").has("versions.0.author", "root")
		s.get(configMaps+"?labelSelector=side=port").has("items.0.metadata.name", "a", "items.1.metadata.name", "gone")
		s.get(configMaps + "/new").refused(404)
		s.get("/api/v1/namespaces/new/configmaps/inside").refused(404)
		s.awaitGone("/api/v1/namespaces/new")
	})
}

func TestRevert_KeepsWhatControllersHaveWritten(t *testing.T) {
	onBoth(t, func(s *site) {
		s.commit(lamp("mast", 1)).ok()
		s.try("t", lamp("mast", 2), configMap("new", "1")).ok()
		s.awaitLit("mast", "2")
		s.patch(lamps+"/mast/status", "{status: {note: seen}}").ok()
		s.patch(lamps+"/mast", "{metadata: {finalizers: [outrigger.io/finalize, a.test/b]}}").ok()
		s.patch(configMaps+"/new", "{metadata: {finalizers: [a.test/b]}}").ok()
		s.revert("t").ok()
		s.awaitLit("mast", "3").has("spec.watts", "1", "status.note", "seen", "metadata.finalizers", `["outrigger.io/finalize","a.test/b"]`)
		if s.get(configMaps+"/new").ok().field("metadata.deletionTimestamp") == "" {
			s.Error("the created object is not marked as deleted")
		}
		s.patch(configMaps+"/new", "{metadata: {finalizers: null}}").ok()
		s.get(configMaps + "/new").refused(404)
	})
}

func TestRevert_NeedsNoHookAndNoAdmission(t *testing.T) {
	s := onBolt(t)
	var closed atomic.Bool
	admitting(func(context.Context, *installers.Change) error {
		if closed.Load() {
			return errors.New("closed")
		}
		return nil
	})(s)
	s.start().commit(lamp("mast", 1), configMap("a", "1")).ok()
	s.try("t", lamp("mast", 2), lamp("new", 3), configMap("a", "2")).ok()
	s.awaitLit("mast", "2")
	s.awaitLit("new", "1")
	closed.Store(true)
	s.deck.down.Store(true)
	s.revert("t").ok()
	s.get(lamps+"/mast").has("spec.watts", "1")
	s.get(configMaps+"/a").has("data.v", "1")

	s.deck.drain()
	s.deck.down.Store(false)
	s.awaitLit("mast", "3")
	s.awaitGone(lamps + "/new")
	if calls := s.deck.drain(); !slices.Contains(calls, "mast 1") || !slices.Contains(calls, "new off") {
		t.Errorf("calls = %q, want the one lamp put back and the other off", calls)
	}
}

func TestRevert_FitsHoweverStatusHasGrown(t *testing.T) {
	onBoth(t, func(s *site) {
		s.commit(lamp("a", 1), quota("q", "configmaps: 9")).ok()
		s.try("t", lamp("a", 2), lamp("b", 2), configMap("c", "1")).ok()
		for _, name := range []string{"a", "b"} {
			s.patch(lamps+"/"+name+"/status", "{status: {note: "+strings.Repeat("x", 800<<10)+"}}").ok()
		}
		s.revert("t").ok()
		s.get(lamps+"/a").has("spec.watts", "1", "status.note", "")
		s.get(quotas+"/q").has("status.used.configmaps", "0")
		s.awaitGone(lamps + "/b")
	})
}

func TestRevert_IsNotStarvedByStatusWrites(t *testing.T) {
	s := onBolt(t).start()
	s.commit(definition("carts")).ok()
	const busy = "/apis/shop.test/v1/namespaces/default/carts/busy"
	var operations []string
	for i := range 40 {
		operations = append(operations, configMap("c"+strconv.Itoa(i), "1"))
	}
	s.try("t", append(operations, apply("shop.test/v1", "Cart", "busy", ""))...).ok()
	var writers sync.WaitGroup
	for _, field := range []string{"a", "b"} {
		writers.Go(func() {
			for n := 0; s.patch(busy+"/status", fmt.Sprintf("{status: {%s: %d, begun: true}}", field, n)).code == 200; {
				n++
			}
		})
	}
	s.await(busy, "status.begun", "true")
	s.revert("t").ok()
	writers.Wait()
	s.get(busy).refused(404)
}

func TestRevert_WorksInAFullStore(t *testing.T) {
	s := onBolt(t)
	s.cfg.Store.MaxSize = 2 << 20
	large := strings.Repeat("x", 40<<10)
	s.start().commit(configMap("a", large), configMap("gone", large)).ok()
	s.try("t", configMap("a", "small"), remove("v1", "ConfigMap", "gone")).ok()
	s.try("other", configMap("b", "1")).ok()
	for i, size := 0, 32<<10; size > 1<<10; i++ {
		if r := s.post(configMaps, fmt.Sprintf("{metadata: {name: f%d}, data: {v: %s}}", i, large[:size])); r.code != 201 {
			r.refused(507)
			size /= 2
		}
	}
	s.revert("t").ok()
	s.confirm("other").ok()
	s.get(configMaps+"/a").has("data.v", large)
	s.get(configMaps+"/gone").has("data.v", large)
}

func TestRevert_LeavesQuotasRight(t *testing.T) {
	onBoth(t, func(s *site) {
		s.commit(quota("q", "configmaps: 2"), quota("dropped", "configmaps: 9"), configMap("a", "1"), configMap("b", "1")).ok()
		s.try("t", remove("v1", "ConfigMap", "a"), remove("v1", "ResourceQuota", "dropped"), quota("q", "configmaps: 3"), quota("added", "secrets: 0")).ok()
		s.commit(configMap("c", "1"), configMap("d", "1")).ok()
		s.revert("t").ok()
		s.get(quotas+"/q").has("status", `{"hard":{"configmaps":"2"},"used":{"configmaps":"4"}}`)
		s.delete(configMaps + "/d").ok()
		s.get(quotas+"/dropped").has("status.used.configmaps", "3")
		s.commit(secret("s", "1")).ok()
	})
}

func TestTrial_HoldsAddressesUntilItEnds(t *testing.T) {
	onBoth(t, func(s *site) {
		at := func(name string, n int) string {
			return service(name, fmt.Sprintf("type: NodePort, clusterIP: 10.0.0.%d, ports: [{port: 80, nodePort: %d}]", n, 30000+n))
		}
		free := func(n int) bool { return s.dryRun("", at("probe", n)).code == 201 }
		s.commit(at("old", 10)).ok()
		for i, end := range []func(string) reply{s.revert, s.confirm} {
			name := "t" + strconv.Itoa(i)
			s.try(name, remove("v1", "Service", "old"), at("new", 20)).ok()
			if free(10) || free(20) {
				s.Error("an address is free during the trial")
			}
			end(name).ok()
			if confirmed := i == 1; free(10) != confirmed || free(20) == confirmed {
				s.Errorf("confirmed: %v; the old address is free: %v, and the new one: %v", confirmed, free(10), free(20))
			}
		}
	})
}

func TestRestart_RevertsBeforeAnythingIsReconciled(t *testing.T) {
	s := onBolt(t).start()
	s.commit(lamp("mast", 1)).ok()
	s.try("t", lamp("mast", 2), lamp("new", 3)).ok()
	s.try("kept", configMap("a", "1")).ok()
	s.confirm("kept").ok()
	s.server.Close()
	s.deck.drain()

	s.start().get(changeset.Path+"/t").has("status.phase", "Reverted", "status.reason", "Restarted")
	s.awaitLit("mast", "3")
	s.awaitGone(lamps + "/new")
	s.same("calls", slices.Compact(slices.Sorted(slices.Values(s.deck.drain()))), "mast 1", "new off")
	s.get(configMaps + "/a").ok()
}

func TestRestart_RevertsObjectsWhoseKindIsNotServed(t *testing.T) {
	s := onBolt(t).start()
	s.commit(lamp("mast", 1), quota("q", "count/lamps.boat.test: 9")).ok()
	uid := s.get(lamps + "/mast").field("metadata.uid")
	s.try("t", lamp("mast", 2), lamp("new", 3)).ok()
	s.server.Close()

	without := *s
	without.cfg.Installers = nil
	without.start().get(changeset.Path+"/t").has("status.phase", "Reverted")
	without.server.Close()
	s.start().awaitLit("mast", "3").has("spec.watts", "1", "metadata.uid", uid)
	s.awaitGone(lamps + "/new")
	s.await(quotas+"/q", "status.used", `{"count/lamps.boat.test":"1"}`)
}

// interruptWithoutKey restarts in the middle of a trial with the key file gone, and returns what puts that back.
func (s *site) interruptWithoutKey() (mend func()) {
	s.start().commit(lamp("mast", 1)).ok()
	s.try("t", lamp("mast", 2)).ok()
	s.server.Close()
	s.deck.drain()
	key, aside := filepath.Join(s.cfg.DataDir, "pki", "encryption.key"), filepath.Join(s.TempDir(), "key")
	s.must(os.Rename(key, aside))
	s.start().get(changeset.Path+"/t").has("status.phase", "OnTrial", "status.secondsLeft", "0")
	s.patch(lamps+"/mast", "{spec: {watts: 3}}").refused(409, "on trial")
	return func() { s.must(os.Rename(aside, key)) }
}

func TestRestart_ReconcilesNothingUntilItCanRevert(t *testing.T) {
	s := onBolt(t)
	s.interruptWithoutKey()()
	s.awaitLit("mast", "3")
	s.same("calls", slices.Compact(s.deck.drain()), "mast 1")
}

func TestRestart_LetsATrialBeConfirmedThatCannotBeReverted(t *testing.T) {
	s := onBolt(t)
	s.interruptWithoutKey()
	s.revert("t").refused(503)
	s.confirm("t").ok()
	s.awaitLit("mast", "2")
}

func TestRestart_AbandonsATrialWhoseKeyIsLost(t *testing.T) {
	s := onBolt(t)
	s.interruptWithoutKey()
	coretest.Eventually(t, func() error {
		_, err := core.NewAdmin(s.cfg.DataDir).RotateEncryptionKeys(t.Context(), core.RotateOptions{AbandonLostKeys: true})
		return err
	})
	s.awaitPhase("t", changeset.Abandoned)
	s.patch(lamps+"/mast", "{spec: {watts: 3}}").ok()
}

func TestReplica_LeavesATrialToItsDeadline(t *testing.T) {
	first := onEtcd(t).start()
	first.try("long", configMap("a", "1")).ok()
	first.post(changeset.Path, setOf("short", "confirmWithin: 2s", configMap("b", "1"))).ok()
	first.server.Close()

	second := first.replica()
	second.awaitPhase("short", changeset.Reverted).has("status.reason", "NotConfirmed")
	second.get(configMaps + "/b").refused(404)
	second.delete(configMaps+"/a").refused(409, "on trial")
	second.confirm("long").ok()
}
