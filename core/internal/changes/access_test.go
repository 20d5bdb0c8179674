package changes_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/outrigger-project/outrigger/internal/changeset"
)

func secret(name, value string) string {
	return apply("v1", "Secret", name, "data: {v: "+base64.StdEncoding.EncodeToString([]byte(value))+"}")
}

func TestChangeSet_AuthorizesEachOperation(t *testing.T) {
	onBoth(t, func(s *site) {
		s.commit(configMap("old", "1")).ok()
		s.grant("alice", rule("configmaps", "patch, create")+", "+rule("secrets", "patch"))
		alice := s.as("alice")
		r := alice.commit(
			configMap("new", "1"), secret("s", "1"), remove("v1", "ConfigMap", "old"),
			with(service("s", ""), "preconditions: {uid: guess}"), "{update: {apiVersion: v1, kind: ConfigMap, metadata: {name: other}}}",
		).refused(403, `cannot create resource "secrets"`, `cannot delete resource "configmaps"`, `cannot patch resource "services"`, "cannot update")
		s.same("fields", r.fields(), "spec.operations[1]", "spec.operations[2]", "spec.operations[3]", "spec.operations[4]")
		s.get(configMaps + "/new").refused(404)
		alice.commit(configMap("new", "1")).ok()
		s.as("nobody").commit(configMap("new", "2")).refused(401)
	})
}

func TestChangeSet_BindsItsOwnRoleOnlyWithoutEscalation(t *testing.T) {
	s := onBolt(t).start()
	s.grant("alice", rule("roles, rolebindings", "patch, create")+", "+rule("roles", "escalate")+", "+rule("configmaps", "get"))
	bound := func(resource string) []string {
		return []string{
			apply("rbac.authorization.k8s.io/v1", "Role", "r", "rules: ["+rule(resource, "get")+"]"),
			apply("rbac.authorization.k8s.io/v1", "RoleBinding", resource,
				"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: r}, subjects: [{kind: User, name: bob}]"),
		}
	}
	s.as("alice").commit(bound("configmaps")...).ok()
	s.as("bob").get(configMaps + "/a").refused(404)
	s.as("alice").commit(bound("secrets")...).refused(403, "not currently held")
}

func TestDryRun_ShowsOnlyWhatTheCallerMayGet(t *testing.T) {
	onBoth(t, func(s *site) {
		s.commit(configMap("a", "1"), configMap("b", "1"), configMap("same", "1"), secret("s", "hidden"), secret("t", "hidden")).ok()
		s.grant("alice", rule("configmaps, secrets", "patch, create, delete")+", "+rule("configmaps", "get"))
		r := s.as("alice").dryRun("confirmWithin: 1m",
			configMap("a", "2"), remove("v1", "ConfigMap", "b"), configMap("c", "3"), configMap("same", "1"),
			with(apply("v1", "Secret", "s, labels: {a: b}", ""), "force: true"), remove("v1", "Secret", "t"),
		).ok().has("status.phase", "DryRun", "status.secondsLeft", "",
			"status.results.0.before.data.v", "1", "status.results.0.after.data.v", "2",
			"status.results.1.before.data.v", "1", "status.results.1.after", "",
			"status.results.2.before", "", "status.results.2.after.data.v", "3", "status.results.3.before", "")
		for _, result := range []string{"status.results.4.", "status.results.5."} {
			r.has(result+"withheld", "Forbidden", result+"before", "", result+"after", "")
		}
		s.get(changeset.Path + "/" + r.field("metadata.name")).refused(404)
		s.get(configMaps+"/a").has("data.v", "1")
		s.patch(configMaps+"/a", "{data: {v: free}}").ok()
	})
}

func TestChangeSet_BelongsToItsAuthorAndToAdministrators(t *testing.T) {
	onBoth(t, func(s *site) {
		s.grant("alice", rule("configmaps, secrets", "patch, create"))
		s.grant("bob", rule("configmaps", "patch, create, get"))
		alice, bob := s.as("alice"), s.as("bob")
		start := bob.get(changeset.Path).ok().field("metadata.resourceVersion")
		alice.try("hers", secret("s", "1"), configMap("a", "1")).ok()
		for _, r := range []reply{bob.get(changeset.Path + "/hers"), bob.confirm("hers"), bob.revert("hers"), bob.delete(changeset.Path + "/hers")} {
			r.refused(404)
		}
		bob.try("his", configMap("b", "1")).ok()
		bob.get(changeset.Path).has("items.0.metadata.name", "his", "items.1", "")
		bob.delete(changeset.Path + "/his").ok()
		seen, _ := bob.events(changeset.Path, start, 1)
		s.same("bob's events", seen, "ADDED his")
		bob.get(configMaps + "/b").refused(404)

		s.grant("bob", rule("changesets", "administer"))
		bob.get(changeset.Path+"?fieldSelector=status.phase=OnTrial").has("items.0.status.results.0.name", "a", "items.0.status.results.1", "")
		bob.revert("hers").ok()
		alice.confirm("hers").refused(409, `reverted by "bob"`)
	})
}

func TestChangeSet_IsAuditedOperationByOperation(t *testing.T) {
	s := onBolt(t)
	s.cfg.Audit.Path = filepath.Join(t.TempDir(), "audit.log")
	s.start().grant("alice", rule("configmaps", "patch, create"))
	s.as("alice").post(changeset.Path, setOf("good", "", configMap("a", "1"))).ok()
	s.as("alice").post(changeset.Path, setOf("bad", "", configMap("b", "1"), remove("v1", "Secret", "s"))).refused(403)
	s.server.Close()

	log, err := os.ReadFile(s.cfg.Audit.Path)
	s.must(err)
	var got []string
	for line := range strings.Lines(string(log)) {
		var e auditv1.Event
		s.must(json.Unmarshal([]byte(line), &e))
		if e.User.Username == "alice" {
			got = append(got, fmt.Sprint(e.Verb, " ", e.ObjectRef.Resource, "/", e.ObjectRef.Name, " ", e.ResponseStatus.Code, " ",
				e.Annotations["authorization.k8s.io/decision"], " ", e.Annotations["audit.outrigger.io/change-set"]))
		}
	}
	slices.Sort(got)
	s.same("events", got, "create changesets/bad 403 allow ", "create changesets/good 201 allow ",
		"delete secrets/s 403 forbid bad", "patch configmaps/a 201 allow good", "patch configmaps/b 424 allow bad")
}

// stored returns the store's file, or all that etcd holds for the site.
func (s *site) stored() string {
	if s.cfg.Etcd.Prefix == "" {
		data, err := os.ReadFile(filepath.Join(s.cfg.DataDir, "store.db"))
		s.must(err)
		return string(data)
	}
	all, err := pb.NewKVClient(etcd[0].Conn).Range(s.Context(), &pb.RangeRequest{Key: []byte(s.cfg.Etcd.Prefix + "/"), RangeEnd: []byte(s.cfg.Etcd.Prefix + "0")})
	s.must(err)
	var text strings.Builder
	for _, kv := range all.Kvs {
		text.Write(kv.Value)
	}
	return text.String()
}

func TestTrial_NeitherStoresNorServesAnObjectsText(t *testing.T) {
	onBoth(t, func(s *site) {
		const before, after = "the-first-passphrase", "the-second-passphrase"
		encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
		s.commit(secret("s", before), configMap("a", "plainly-readable")).ok()
		created := s.post(changeset.Path, fmt.Sprintf(
			"{metadata: {name: t, annotations: {note: kept, kubectl.kubernetes.io/last-applied-configuration: %s}}, spec: {confirmWithin: 1h, operations: [%s]}}",
			encoded(after), secret("s", after))).ok().has("metadata.annotations", `{"note":"kept"}`)
		stored := s.stored()
		if !strings.Contains(stored, "plainly-readable") {
			s.Fatal("the search does not even find what is not encrypted")
		}
		for where, text := range map[string]string{"the store": stored, "the reply": string(created.body), "a list": string(s.get(changeset.Path).body)} {
			if strings.Contains(text, encoded(before)) || strings.Contains(text, encoded(after)) {
				s.Errorf("%s holds the Secret", where)
			}
		}
		s.revert("t").ok()
		s.get(secrets+"/s").has("data.v", encoded(before))
		if strings.Contains(s.stored(), encoded(before)) {
			s.Error("the revert has stored the Secret in the clear")
		}
	})
}

func TestChangeSet_CannotBeUsedToFloodTheAuditLog(t *testing.T) {
	const sent = 300
	s := onBolt(t)
	s.cfg.Audit.Path = filepath.Join(t.TempDir(), "audit.log")
	bob := s.start().as("bob")
	for range sent {
		bob.post(changeset.Path, "{}").refused(422)
	}
	s.server.Close()
	log, err := os.ReadFile(s.cfg.Audit.Path)
	s.must(err)
	if n := strings.Count(string(log), `"username":"bob"`); n == 0 || n >= sent {
		t.Errorf("the log has %d of %d requests that needed no right, want them rationed", n, sent)
	}
}
