package changes_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/changeset"
)

func TestChangeSet_CommitsEveryKindOfOperation(t *testing.T) {
	onBoth(t, func(s *site) {
		s.commit(configMap("same", "1"), configMap("applied", "1"), configMap("put", "1"), configMap("gone", "1"), lamp("held", 1)).ok()
		version := s.get(configMaps + "/put").field("metadata.resourceVersion")
		s.post(changeset.Path, setOf("all", "",
			configMap("inside, namespace: new", "1"), apply("v1", "Namespace", "new, namespace: dropped", ""),
			configMap("same", "1"), configMap("applied", "2"),
			fmt.Sprintf("{update: {apiVersion: v1, kind: ConfigMap, metadata: {name: put, resourceVersion: %q}, data: {w: x}}}", version),
			remove("v1", "ConfigMap", "gone"), remove("boat.test/v1", "Lamp", "held"), with(remove("v1", "ConfigMap", "never"), "ignoreNotFound: true"),
		)).ok()

		set := s.get(changeset.Path+"/all").has("status.phase", "Committed", "status.author", "root", "spec", "{}")
		for i, outcome := range strings.Fields("Created Created Unchanged Updated Updated Deleted Deleting Unchanged") {
			set.has(fmt.Sprintf("status.results.%d.outcome", i), outcome)
		}
		s.get("/api/v1/namespaces/new/configmaps/inside").has("data.v", "1", "metadata.managedFields.0.manager", "outrigger")
		s.get(configMaps+"/applied").has("data.v", "2")
		s.get(configMaps+"/put").has("data", `{"w":"x"}`)
		s.get(configMaps + "/gone").refused(404)
		s.awaitGone(lamps + "/held")
		s.post(changeset.Path, setOf("all", "", configMap("other", "1"))).refused(409, "already exists")
		s.confirm("all").refused(409, "without a trial")
	})
}

func TestChangeSet_LeavesNothingIfItsLastOperationFails(t *testing.T) {
	onBoth(t, func(s *site) {
		start := s.post(configMaps, "{metadata: {name: old}}").ok().field("metadata.resourceVersion")
		s.post(changeset.Path, setOf("bad", "",
			apply("v1", "Namespace", "new", ""), configMap("a", "1"), remove("v1", "ConfigMap", "old"), lamp("mast", -1),
		)).refused(422, `Lamp "default/mast"`)
		for _, path := range []string{"/api/v1/namespaces/new", configMaps + "/a", changeset.Path + "/bad"} {
			s.get(path).refused(404)
		}
		s.post(configMaps, "{metadata: {name: marker}}").ok()
		seen, _ := s.events(configMaps, start, 1)
		s.same("events", seen, "ADDED marker")
	})
}

func TestChangeSet_LetsAWatchResumeInsideIt(t *testing.T) {
	onBoth(t, func(s *site) {
		start := s.get(configMaps).field("metadata.resourceVersion")
		s.commit(configMap("a", "1"), configMap("b", "1"), configMap("c", "1")).ok()
		first, versions := s.events(configMaps, start, 1)
		rest, _ := s.events(configMaps, versions[0], 2)
		s.same("events", append(first, rest...), "ADDED a", "ADDED b", "ADDED c")
	})
}

func TestChangeSet_ReportsEveryFailureByObjectAndField(t *testing.T) {
	s := onBolt(t).start()
	s.post(configMaps+"?fieldManager=other", "{metadata: {name: owned}, data: {v: x}}").ok()
	r := s.commit(
		lamp("mast", -1),
		configMap("fine", "1"),
		apply("v1", "Namespace", "new, labels: {'a b': c}", ""),
		apply("v1", "ConfigMap", "inside, namespace: new", "data: {'a b': c, 'd e': f}"),
		remove("v1", "ConfigMap", "missing"),
		apply("v1", "Teapot", "pot", ""),
		configMap("owned", "1"),
	).refused(422, `Lamp "default/mast"`, `ConfigMap "new/inside"`, `"missing" not found`, "Teapot", `conflict with "other"`)
	fields := r.fields()
	slices.Sort(fields)
	s.same("fields", fields, "spec.operations[0].apply.spec.watts", "spec.operations[2].apply.metadata.labels",
		"spec.operations[3].apply.data[a b]", "spec.operations[3].apply.data[d e]",
		"spec.operations[4]", "spec.operations[5].apply.kind", "spec.operations[6].apply.data.v")
	s.commit(configMap("owned", "1")).refused(409)
	s.commit(with(configMap("owned", "1"), "force: true")).ok()
}

func TestChangeSet_RefusesWhatIsMalformed(t *testing.T) {
	s := onBolt(t).start()
	good := configMap("a", "1")
	for body, field := range map[string]string{
		"{}":                                         "spec.operations",
		setOf("A", "", good):                         "metadata.name",
		setOf("", "confirmWithin: 61m", good):        "spec.confirmWithin",
		setOf("", "confirmWithin: 0s", good):         "spec.confirmWithin",
		setOf("", "confirmWithin: 120", good):        "spec.confirmWithin",
		setOf("", "readyWithin: soon", good):         "spec.readyWithin",
		setOf("", `fieldManager: "a\tb"`, good):      "spec.fieldManager",
		setOf("", "", "{}"):                          "spec.operations[0]",
		setOf("", "", good, good):                    "spec.operations[1]",
		setOf("", "", with(good, "delete: {}")):      "spec.operations[0]",
		setOf("", "", configMap("''", "1")):          "spec.operations[0].apply.metadata.name",
		setOf("", "", remove("v1", "Secret", "a/b")): "spec.operations[0].delete.name",

		setOf("", "", configMap("a, namespace: 2024", "1")):                          "spec.operations[0].apply.metadata.namespace",
		setOf("", "namespace: a/b", good):                                            "spec.operations[0].apply.metadata.namespace",
		setOf("", "", with(good, "ignoreNotFound: true")):                            "spec.operations[0].ignoreNotFound",
		setOf("", "", with(good, "preconditions: {absent: true, uid: x}")):           "spec.operations[0].preconditions.absent",
		setOf("", "", with(remove("v1", "Secret", "a"), "force: true")):              "spec.operations[0].force",
		setOf("", "", with(remove("v1", "Secret", "a"), "propagationPolicy: Later")): "spec.operations[0].propagationPolicy",
		setOf("", "", remove("outrigger.io/v1", "ChangeSet", "a")):                   "spec.operations[0].delete.kind",
		"{metadata: {finalizers: [a/b]}, spec: {operations: [" + good + "]}}":        "metadata.finalizers",
	} {
		s.same("the fields at fault in "+body, s.post(changeset.Path, body).refused(422).fields(), field)
	}
	for _, odd := range []string{`"a\0b"`, strings.Repeat("a", 5000)} {
		for _, op := range []string{configMap(odd, "1"), configMap("a, namespace: "+odd, "1"), remove("v1", "Secret", odd)} {
			if r := s.commit(op); r.code/100 != 4 {
				t.Errorf("%.100s: got %d, want a refusal: %.300s", op, r.code, r.body)
			}
		}
	}
	s.get(configMaps + "/a").refused(404)
}

func TestChangeSet_PassesOnFieldValidationAndWarnings(t *testing.T) {
	s := onBolt(t).start()
	update := setOf("", "", "{update: {apiVersion: v1, kind: Service, metadata: {name: s}, spec: {ports: [{port: 80}], colour: red}}}")
	s.post(changeset.Path+"?fieldValidation=Strict", update).refused(400, "spec.colour")
	if warning := s.post(changeset.Path, update).ok().header.Get("Warning"); !strings.Contains(warning, "default/s") || !strings.Contains(warning, "spec.colour") {
		t.Errorf("warning = %q, want one that names the object and the field", warning)
	}
}

func TestChangeSet_HoldsToPreconditions(t *testing.T) {
	onBoth(t, func(s *site) {
		old := s.post(configMaps, "{metadata: {name: a}}").ok()
		both := fmt.Sprintf("uid: %s, resourceVersion: %q", old.field("metadata.uid"), old.field("metadata.resourceVersion"))
		for _, op := range []string{
			with(configMap("a", "1"), "preconditions: {absent: true}"),
			with(configMap("a", "1"), "preconditions: {uid: other}"),
			with(configMap("b", "1"), "preconditions: {"+both+"}"),
			with(remove("v1", "ConfigMap", "a"), "preconditions: {resourceVersion: '1'}"),
		} {
			s.commit(configMap("first", "1"), op).refused(409, "precondition")
		}
		s.get(configMaps + "/first").refused(404)
		s.commit(with(configMap("a", "1"), "preconditions: {"+both+"}"), with(configMap("b", "1"), "preconditions: {absent: true}")).ok()
	})
}

func TestChangeSet_HoldsAPreconditionUntilItCommits(t *testing.T) {
	var inner *site
	var once sync.Once
	s := onBolt(t)
	admitting(func(_ context.Context, c *installers.Change) error {
		if c.Object.GetName() == "last" {
			once.Do(func() { inner.patch(configMaps+"/a", "{data: {w: x}}") })
		}
		return nil
	})(s)
	inner = s.start()
	s.commit(configMap("a", "1")).ok()
	pinned := fmt.Sprintf("preconditions: {resourceVersion: %q}", s.get(configMaps+"/a").field("metadata.resourceVersion"))
	s.commit(with(configMap("a", "1"), pinned), configMap("last", "1")).refused(409, "precondition")
}

func TestChangeSet_IsAdmittedAsTheCallersOwnWrites(t *testing.T) {
	s := onBolt(t)
	admitting(func(ctx context.Context, c *installers.Change) error {
		info := request.From(ctx)
		return errors.New(fmt.Sprintln(info.User.Name, info.Verb, info.Path, c.Operation, c.DryRun))
	})(s)
	s.start().dryRun("", configMap("a", "1")).refused(403, "root patch "+configMaps+"/a CREATE true")
}

func TestChangeSet_HasStatedLimits(t *testing.T) {
	onBoth(t, func(s *site) {
		var many, spread []string
		for i := range changeset.MaxOperations {
			many = append(many, configMap("c"+strconv.Itoa(i), "1"))
			spread = append(spread, configMap(fmt.Sprintf("c%d, ownerReferences: [{apiVersion: v1, kind: Node, name: n1, uid: u}]", i), "1"))
		}
		s.commit(append(many, configMap("more", "1"))...).refused(413, "101 operations")
		s.dryRun("", spread...).refused(413, "store operations")
		large := strings.Repeat("x", 800<<10)
		s.commit(configMap("a", large), configMap("b", large)).refused(413, "KiB")
		s.commit(configMap("a", large)).ok()
		s.dryRun("confirmWithin: 1m", configMap("a", large+"y")).refused(413, "KiB")

		s.try("most", many...).ok()
		s.revert("most").ok()
		s.get(configMaps).has("items.0.metadata.name", "a", "items.1", "")
	})
}

func TestChangeSet_CountsAgainstQuotas(t *testing.T) {
	onBoth(t, func(s *site) {
		s.commit(configMap("a", "1"), service("s", "type: NodePort, ports: [{port: 80}]"),
			quota("q", "configmaps: 3, services.nodeports: 5"), configMap("b", "1")).ok()
		s.get(quotas+"/q").has("status.used", `{"configmaps":"2","services.nodeports":"1"}`)
		s.same("fields", s.commit(configMap("c", "1"), configMap("d", "1")).refused(403, "exceeded quota").fields(), "spec.operations[1]")
		s.commit(remove("v1", "ConfigMap", "a"), configMap("c", "1"), configMap("d", "1"), quota("q", "configmaps: 4")).ok()
		s.get(quotas+"/q").has("status.used", `{"configmaps":"3"}`)
	})
}

func TestChangeSet_GrantsANameToOneOfItsDefinitions(t *testing.T) {
	onBoth(t, func(s *site) {
		s.commit(definition("carts"), definition("trolleys")).ok()
		const definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"
		s.get(definitions+"carts.shop.test").has("status.acceptedNames.kind", "Cart")
		s.get(definitions+"trolleys.shop.test").has("status.acceptedNames.kind", "")
		s.commit(apply("shop.test/v1", "Cart", "c", "")).ok()
	})
}

func TestChangeSet_NeverDeadlocksWithOthers(t *testing.T) {
	onBoth(t, func(s *site) {
		s.commit(apply("v1", "Namespace", "other", ""), quota("q", "configmaps: 99, services: 99"), quota("q, namespace: other", "configmaps: 99")).ok()
		const rounds = 4
		var all sync.WaitGroup
		for i := range rounds {
			name := "n" + strconv.Itoa(i)
			for _, write := range []func() reply{
				func() reply {
					return s.commit(configMap(name+"a", "1"), configMap(name+"a, namespace: other", "1"), service(name+"a", "ports: [{port: 80}]"))
				},
				func() reply { return s.commit(configMap(name+"b, namespace: other", "1"), configMap(name+"b", "1")) },
				func() reply { return s.post(services, "{metadata: {name: "+name+"}, spec: {ports: [{port: 80}]}}") },
			} {
				all.Go(func() {
					if r := write(); r.code != 201 {
						s.Errorf("got %d: %s", r.code, r.body)
					}
				})
			}
		}
		all.Wait()
		s.get(quotas+"/q").has("status.used.configmaps", strconv.Itoa(2*rounds), "status.used.services", strconv.Itoa(2*rounds))
	}, func(s *site) { s.cfg.Peers.EndpointReconciler = core.ReconcileNever })
}

func TestChangeSet_IsKeptOnlyIfItChangesSomethingAndForAWhile(t *testing.T) {
	s := onBolt(t).start()
	s.try("running", configMap("tried", "1")).ok()
	s.post(changeset.Path, setOf("first", "", configMap("a", "0"))).ok()
	s.post(changeset.Path, setOf("idle", "", configMap("a", "0"))).ok().has("status.phase", "Committed", "metadata.resourceVersion", "")
	s.get(changeset.Path + "/idle").refused(404)
	for i := range 110 {
		s.post(changeset.Path, setOf(fmt.Sprint("s", i), "", configMap("a", strconv.Itoa(i+1)))).ok()
	}
	s.awaitGone(changeset.Path + "/first")
	s.get(changeset.Path + "/s10").ok()
	s.get(changeset.Path+"/running").has("status.phase", "OnTrial")
}

func TestChangeSet_CannotBeChangedAndSaysWhatToDo(t *testing.T) {
	s := onBolt(t).start()
	s.try("t", configMap("a", "1")).ok()
	s.patch(changeset.Path+"/t", "{spec: {confirmWithin: 2m}}").refused(405, "patch is not supported", "kubectl create")
	s.do(http.MethodPut, changeset.Path+"/t", setOf("t", "", configMap("a", "2"))).refused(405, "kubectl create")
}
