package changes_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/internal/changeset"
)

func TestTrial_IsRevertedAtItsDeadline(t *testing.T) {
	onBoth(t, func(s *site) {
		s.commit(configMap("a", "1")).ok()
		s.post(changeset.Path, setOf("t", "confirmWithin: 1s", configMap("a", "2"))).ok()
		s.awaitPhase("t", changeset.Reverted).has("status.reason", "NotConfirmed", "status.secondsLeft", "")
		s.get(configMaps+"/a").has("data.v", "1")
		s.get(configMaps+"/a?history=true").has("versions.0.author", "system:changeset:t", "versions.1.author", "root")
		s.confirm("t").refused(409, "not confirmed within 1s")
		s.revert("t").ok()
		s.patch(configMaps+"/a", "{data: {v: free}}").ok()
	})
}

func TestTrial_StaysOnceConfirmed(t *testing.T) {
	onBoth(t, func(s *site) {
		set := s.try("t", configMap("a", "1")).ok().has("status.phase", "OnTrial", "status.awaiting", `["Confirmation"]`)
		if left, _ := strconv.Atoi(set.field("status.secondsLeft")); left <= 0 || left > 3600 {
			s.Errorf("%d seconds are left of an hour", left)
		}
		s.try("t", configMap("a", "1")).refused(409, "already exists")
		s.post(changeset.Path+"/t/confirm", "{metadata: {uid: other}}").refused(409, "UID")
		s.delete(changeset.Path + "/t?dryRun=All").ok()
		s.confirm("t").ok().has("status.phase", "Confirmed")
		s.confirm("t").ok()
		s.revert("t").refused(409, `confirmed by "root"`)
		s.delete(changeset.Path + "/t").ok()
		s.patch(configMaps+"/a", "{data: {w: free}}").ok().has("data.v", "1")
		s.confirm("t").refused(404)
	})
}

func TestTrial_EndsOneWayWhenBothAreAskedAtOnce(t *testing.T) {
	onBoth(t, func(s *site) {
		for i := range 5 {
			name := "t" + strconv.Itoa(i)
			s.try(name, configMap(name, "1")).ok()
			var confirmed, reverted reply
			var both sync.WaitGroup
			both.Go(func() { confirmed = s.confirm(name) })
			both.Go(func() { reverted = s.revert(name) })
			both.Wait()
			if got := fmt.Sprint(confirmed.code, reverted.code, s.get(configMaps+"/"+name).code); got != "201 409 200" && got != "409 201 404" {
				s.Errorf("confirm, revert and get = %s", got)
			}
		}
	})
}

func TestTrial_LocksWhatItHasChanged(t *testing.T) {
	onBoth(t, func(s *site) {
		const carts = "/apis/shop.test/v1/namespaces/home/carts"
		s.commit(definition("carts"), apply("v1", "Namespace", "home", ""), configMap("a", "1"), configMap("gone", "1"), configMap("same", "1")).ok()
		s.commit(apply("shop.test/v1", "Cart", "c, namespace: home", "")).ok()
		s.try("t", configMap("a", "2"), remove("v1", "ConfigMap", "gone"), configMap("same", "1"), lamp("mast", 1),
			remove("shop.test/v1", "Cart", "c, namespace: home"), apply("v1", "Namespace", "new", "")).ok()
		for _, r := range []reply{
			s.patch(configMaps+"/a", "{data: {v: '3'}}"),
			s.patch(configMaps+"/a?dryRun=All", "{metadata: {labels: {a: b}}}"),
			s.delete(configMaps + "/a"),
			s.delete(lamps + "/mast"),
			s.post(configMaps, "{metadata: {name: gone}}"),
			s.post(carts, "{apiVersion: shop.test/v1, kind: Cart, metadata: {name: c}}"),
			s.delete("/api/v1/namespaces/home"),
			s.delete("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/carts.shop.test"),
			s.commit(configMap("a", "3")),
			s.try("other", configMap("gone", "3")),
			s.try("other", configMap("inside, namespace: new", "1")),
		} {
			r.refused(409, `on trial in change set "t"`).has("details.causes.0.reason", "OnTrial")
		}
		s.patch(configMaps+"/same", "{data: {v: '2'}}").ok()
		s.patch(configMaps+"/a", "{data: {v: '2'}}").ok()
		s.patch(configMaps+"/a", "{metadata: {finalizers: [a.test/b]}}").ok()
		s.patch(lamps+"/mast/status", "{status: {note: seen}}").ok()
		s.patch("/api/v1/namespaces/home", "{metadata: {labels: {a: b}}}").ok()
		s.awaitLit("mast", "1")
	})
}

func TestTrial_RefusesASetThatRepeatsIt(t *testing.T) {
	onBoth(t, func(s *site) {
		s.commit(configMap("a", "1"), configMap("gone", "1")).ok()
		change, removal := configMap("a", "2"), with(remove("v1", "ConfigMap", "gone"), "ignoreNotFound: true")
		s.try("t", change, removal).ok()
		for _, r := range []reply{
			s.try("again", change),
			s.try("again", removal),
			s.post(changeset.Path, setOf("again", "confirmWithin: 1h, fieldManager: other", change)),
			s.commit(change),
		} {
			r.refused(409, `on trial in change set "t"`).has("details.causes.0.reason", "OnTrial")
		}
		s.revert("t").ok()
		s.get(configMaps+"/a").has("data.v", "1")
	})
}

func TestTrial_OnlyDelaysTheServersOwnWrites(t *testing.T) {
	s := onBolt(t).start()
	asking := func(name string) string {
		return configMap(name+", annotations: {service.beta.openshift.io/inject-cabundle: 'true'}", "1")
	}
	filled := func(name string) func() error {
		return func() error {
			if r := s.get(configMaps + "/" + name); !strings.Contains(r.field("data"), "CERTIFICATE") {
				return fmt.Errorf("no CA in %s", r.body)
			}
			return nil
		}
	}
	s.try("t", asking("tried")).ok()
	s.commit(asking("later")).ok()
	coretest.Eventually(t, filled("later"))
	s.get(configMaps+"/tried").has("data", `{"v":"1"}`)
	s.confirm("t").ok()
	coretest.Eventually(t, filled("tried"))
}

func TestTrial_LocksOnEveryReplica(t *testing.T) {
	first := onEtcd(t).start()
	second := first.replica()
	for i := range 3 {
		name := "c" + strconv.Itoa(i)
		first.commit(configMap(name, "0")).ok()
		// Wherever the trial falls among these writes, a revert must restore the last that succeeded.
		last := make(chan string)
		go func() {
			n := 0
			for n < 10 && second.patch(configMaps+"/"+name, fmt.Sprintf("{data: {count: '%d'}}", n+1)).code == 200 {
				n++
			}
			last <- strconv.Itoa(n)
		}()
		first.await(configMaps+"/"+name, "metadata.managedFields.1.operation", "Update")
		first.try(name, configMap(name, "tried")).ok()
		want := <-last
		second.revert(name).ok()
		first.get(configMaps+"/"+name).has("data.v", "0", "data.count", want)
	}
}

func TestTrial_RefusesWhatCannotBeTakenBack(t *testing.T) {
	onBoth(t, func(s *site) {
		s.commit(lamp("mast", 1), configMap("held, finalizers: [a.test/b]", "1"), configMap("going, finalizers: [a.test/b]", "1"),
			configMap("owner", "1"), configMap("plain", "1"), apply("v1", "Namespace", "home", "")).ok()
		s.delete(configMaps + "/going").ok()
		owned := func(name, owner string) string {
			uid := s.get(configMaps + "/" + owner).field("metadata.uid")
			return configMap(fmt.Sprintf("%s, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: %s, uid: %s}]", name, owner, uid), "1")
		}
		s.commit(owned("dependent", "owner")).ok()
		token := apply("v1", "Secret", "s, annotations: {kubernetes.io/service-account.name: a}", "type: kubernetes.io/service-account-token")
		for op, why := range map[string]string{
			apply("rbac.authorization.k8s.io/v1", "Role", "r", ""):                "access",
			remove("rbac.authorization.k8s.io/v1", "ClusterRole", "view"):         "access",
			apply("v1", "ServiceAccount", "a", ""):                                "credential",
			token:                                                                 "credential",
			apply("coordination.k8s.io/v1", "Lease", "l", ""):                     "renewed",
			definition("carts"):                                                   "definition",
			remove("v1", "Namespace", "home"):                                     "namespace",
			remove("boat.test/v1", "Lamp", "mast"):                                "finalizers",
			remove("v1", "ConfigMap", "held"):                                     "finalizers",
			with(remove("v1", "ConfigMap", "plain"), "propagationPolicy: Orphan"): "finalizers",
			remove("v1", "ConfigMap", "owner"):                                    "dependents",
			configMap("going", "2"):                                               "being deleted",
		} {
			s.try("t", configMap("first", "1"), op).refused(422, "spec.operations[1]", "cannot be put on trial", why)
		}
		s.try("t", remove("v1", "ConfigMap", "plain"), owned("late", "plain")).refused(422, "dependents")
		s.get(configMaps + "/first").refused(404)

		s.try("t", remove("v1", "ConfigMap", "owner"), remove("v1", "ConfigMap", "dependent")).ok()
		s.revert("t").ok()
		s.delete(configMaps + "/owner").ok()
		s.awaitGone(configMaps + "/dependent") // so the revert has restored the index of owners
	})
}

func TestTrial_IsRefusedIfItsRevertMightNotFit(t *testing.T) {
	s := onBolt(t).start()
	var many []string
	for i := range 70 { // marking one as deleted takes an index entry, which creating it did not
		many = append(many, lamp("l"+strconv.Itoa(i), 1))
	}
	s.try("t", many...).refused(413, "reverting the change set")
	s.try("t", many[:61]...).ok()
	s.revert("t").ok()
}

func TestTrial_IsLimitedForEachAuthor(t *testing.T) {
	s := onBolt(t).start()
	s.grant("alice", rule("configmaps", "patch, create"))
	for i := range 32 {
		s.as("alice").try("t"+strconv.Itoa(i), configMap("c"+strconv.Itoa(i), "1")).ok()
	}
	s.as("alice").try("more", configMap("more", "1")).refused(403, "32 change sets on trial")
	s.try("more", configMap("more", "1")).ok()
}

func TestTrial_IsRevertedUnlessReady(t *testing.T) {
	onBoth(t, func(s *site) {
		s.commit(lamp("mast", 1)).ok()
		s.awaitLit("mast", "1")
		s.grant("alice", rule("lamps", "patch"))
		s.as("alice").post(changeset.Path, setOf("t", "readyWithin: 1s, confirmWithin: 1h", lamp("mast", blown))).ok()
		if message := s.awaitPhase("t", changeset.Reverted).has("status.reason", "NotReady").field("status.message"); !strings.Contains(message, `Lamp "default/mast"`) {
			s.Errorf("message = %q, want the object's name", message)
		}
		s.as("alice").get(changeset.Path+"/t").has("status.message", "it was reverted, since an object was not Ready within 1s")
		s.awaitLit("mast", "3").has("spec.watts", "1")
	})
}

func TestTrial_GoesOnOnceReady(t *testing.T) {
	onBoth(t, func(s *site) {
		s.post(changeset.Path, setOf("alone", "readyWithin: 1h", lamp("a", 1), configMap("a", "1"))).ok()
		s.awaitPhase("alone", changeset.Confirmed).has("status.reason", "Ready")

		s.commit(definition("carts")).ok()
		s.post(changeset.Path, setOf("both", "readyWithin: 1h, confirmWithin: 1h", apply("shop.test/v1", "Cart", "c", ""))).ok().
			has("status.awaiting", `["Ready","Confirmation"]`)
		s.patch("/apis/shop.test/v1/namespaces/default/carts/c/status", "{status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}}").ok()
		s.await(changeset.Path+"/both", "status.awaiting", `["Confirmation"]`).has("status.phase", "OnTrial")

		if r := s.post(changeset.Path, setOf("none", "readyWithin: 1h", configMap("b", "1"))).ok(); !strings.Contains(r.header.Get("Warning"), "Ready at once") {
			s.Errorf("warning = %q, want one that there is nothing to wait for", r.header.Get("Warning"))
		}
	})
}
