package search_test

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/outrigger-project/outrigger/installers/search"
	"github.com/outrigger-project/outrigger/installers/search/internal/token"
)

func TestProxy_FindsTheOneMemberWithTheName(t *testing.T) {
	t.Parallel()
	hub, east, west := startSite(t)
	east.add("a", "both")
	west.add("both")

	got := hub.get(api+"/proxying/any-name/proxy"+configMaps+"/a").is(http.StatusOK).has("east", "metadata", "annotations", source)
	if want := (token.Version{"east": east.get(configMaps + "/a").rv()}); !maps.Equal(got.version(), want) {
		t.Errorf("the version is %v, want %v", got.version(), want)
	}
	hub.get(proxy + configMaps + "/a?resourceVersion=" + got.rv()).is(http.StatusOK)
	hub.send(http.MethodHead, proxy+configMaps+"/a", "", "").is(http.StatusOK)

	for _, method := range []string{http.MethodGet, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		hub.send(method, proxy+configMaps+"/both", "", "").fails(409, "east, west")
		hub.send(method, proxy+configMaps+"/none", "", "").fails(404, `configmaps "none" not found`)
	}
	hub.post(proxy+configMaps, configMap("new")).fails(405, "choose a member")
	hub.delete(proxy+configMaps).fails(405, "choose a member")
	hub.tryApply(proxy+configMaps+"/new", configMap("new")).fails(404, "choose a member")

	hub.delete(proxy + configMaps + "/a?dryRun=All").is(http.StatusOK)
	hub.get(proxy + configMaps).lists("east:a east:both west:both")
	hub.delete(proxy+configMaps+"/a").is(http.StatusOK).has("Status", "kind").has("", "metadata", "annotations")
	east.get(configMaps + "/a").is(http.StatusNotFound)
}

func TestProxy_NarrowsToOneMember(t *testing.T) {
	t.Parallel()
	hub, east, west := startSite(t)
	east.add("both")
	west.add("both")

	hub.merge(only("west")+configMaps+"/both", `data: {k: w}`).is(http.StatusOK).has("west", "metadata", "annotations", source)
	east.get(configMaps+"/both").has("v", "data", "k")
	hub.post(only("west")+configMaps, configMap("new")).is(http.StatusCreated)
	hub.tryApply(only("hub")+configMaps+"/applied", configMap("applied")).is(http.StatusCreated)
	hub.get(only("west") + configMaps).lists("west:both west:new")
	hub.delete(only("west") + configMaps + "?labelSelector=name%3Dnew").is(http.StatusOK)
	hub.get(proxy + configMaps).lists("east:both hub:applied west:both")

	// What is not offered must not land on this server by mistake.
	hub.post(only("west")+secrets, `apiVersion: v1, kind: Secret, metadata: {name: s}`).fails(405, `of member "west"`)
	hub.get(only("west") + secrets).lists("").warns("this server has answered in its place")

	west.Close()
	hub.get(only("west")+configMaps).fails(503, `member "west"`)
	hub.get(only("west")+configMaps+"/both").fails(503, `member "west"`)
}

func protobufOf(t *testing.T, kind string, message interface{ Marshal() ([]byte, error) }) string {
	t.Helper()
	raw, err := message.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	envelope, err := (&runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: "v1", Kind: kind}, Raw: raw}).Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return "k8s\x00" + string(envelope)
}

func TestProxy_TakesItsMarksOutOfEveryKindOfWrite(t *testing.T) {
	t.Parallel()
	hub, east, _ := startSite(t)
	const protobuf = "application/vnd.kubernetes.protobuf"
	object := func(version string) string {
		return hub.json(fmt.Sprintf(`apiVersion: v1, kind: ConfigMap, metadata: {name: a, resourceVersion: %q, annotations: {%s: east}}, data: {k: w}`, version, source))
	}
	for name, write := range map[string]struct {
		method, query, contentType string
		body                       func(version string) string
	}{
		"JSON":                {"PUT", "", "application/json; charset=utf-8", object},
		"JSON with a BOM":     {"PUT", "", "application/json", func(v string) string { return "\uFEFF" + object(v) }},
		"a merge patch":       {"PATCH", "", "application/merge-patch+json", object},
		"a strategic patch":   {"PATCH", "", "application/strategic-merge-patch+json", object},
		"a server-side apply": {"PATCH", "?fieldManager=test&force=true", "application/apply-patch+yaml", object},
		"YAML": {"PUT", "", "application/yaml", func(v string) string {
			return "apiVersion: v1\r\nkind: ConfigMap\r\nmetadata:\r\n  name: a\r\n  resourceVersion: '" + v + "'\r\n  annotations: {" + source + ": east}\r\ndata: {k: w}\r\n"
		}},
		"a JSON patch": {"PATCH", "", "application/json-patch+json", func(v string) string {
			return `[{"op":"replace","path":"/metadata/resourceVersion","value":"` + v + `"},
				{"op":"remove","path":"/metadata/annotations/resource.karmada.io~1cached-from-cluster"},
				{"op":"add","path":"/metadata/annotations","value":{"` + source + `":"east"}}, {"op":"add","path":"/data/k","value":"w"}]`
		}},
		"protobuf": {"PUT", "", protobuf, func(v string) string {
			return protobufOf(t, "ConfigMap", &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: v, Annotations: map[string]string{source: "east"}}, Data: map[string]string{"k": "w"},
			})
		}},
		"a deletion": {"DELETE", "", "application/json", func(v string) string { return `{"preconditions":{"resourceVersion":"` + v + `"}}` }},
		"a deletion in protobuf": {"DELETE", "", protobuf, func(v string) string {
			return protobufOf(t, "DeleteOptions", &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &v}})
		}},
	} {
		t.Log(name)
		send := func(version string) reply {
			return hub.send(write.method, proxy+configMaps+"/a"+write.query, write.contentType, write.body(version))
		}
		east.add("a")
		stale := hub.get(proxy + configMaps + "/a").rv()
		east.merge(configMaps+"/a", `data: {other: x}`).is(http.StatusOK)
		send(stale).fails(409, `member "east"`)
		send("nonsense").fails(400, "invalid resourceVersion")
		send(token.Version{"west": "1", "east": ""}.String()).fails(409, `not from member "east"`)
		send(hub.get(proxy + configMaps + "/a").rv()).is(http.StatusOK)
		if write.method != http.MethodDelete {
			east.get(configMaps+"/a").has("w", "data", "k").has("", "metadata", "annotations")
			east.delete(configMaps + "/a").is(http.StatusOK)
		}
	}

	east.add("a")
	listed := hub.get(proxy+configMaps).string("items", "0", "metadata", "resourceVersion")
	hub.put(proxy+configMaps+"/a", object(listed)).is(http.StatusOK)
}

func TestProxy_PassesAMembersVerdictOn(t *testing.T) {
	t.Parallel()
	hub, east, _ := startSite(t)
	east.add("a")
	const a = proxy + configMaps + "/a"
	hub.merge(a, `data: {"a b": c}`).fails(422, `member "east"`).has("data[a b]", "details", "causes", "0", "field")
	hub.merge(a, `colour: red`).is(http.StatusOK).warns(`unknown field "colour"`)
	hub.put(a, "{").fails(400, `member "east"`)
	hub.send(http.MethodPut, a, "application/vnd.kubernetes.protobuf", "k8s\x00\x12\x02\x0a\x05").fails(400, "protobuf")
	hub.send(http.MethodPut, a, "text/plain", "a").fails(415, `member "east"`)
	hub.put(a, strings.Repeat(" ", 3<<20+1)).fails(413, "3 MiB")
}

func TestProxy_ReachesSubresources(t *testing.T) {
	t.Parallel()
	hub, east, _ := startSite(t)
	hub.offer("site", "", `{apiVersion: v1, kind: Namespace}`)
	const shop = "/api/v1/namespaces/shop"
	east.post("/api/v1/namespaces", `metadata: {name: shop}`).is(http.StatusCreated)
	hub.merge(proxy+shop+"/status", `status: {conditions: [{type: Open, status: "True"}]}`).is(http.StatusOK).has("east", "metadata", "annotations", source)
	east.get(shop).has("Open", "status", "conditions", "0", "type")
	hub.get(proxy+shop+"/status").has("east", "metadata", "annotations", source)

	// As on one server, a role in a namespace can grant rights on it.
	hub.post("/api/v1/namespaces", `metadata: {name: shop}`).is(http.StatusCreated)
	alice := hub.alice()
	hub.grant("alice", "shop", "own", `{apiGroups: [""], resources: [namespaces], verbs: [get]}`)
	alice.get(only("east") + shop).is(http.StatusOK)
	alice.get(only("east") + shop + "/status").is(http.StatusForbidden)
}

func TestProxy_LeavesTheRestToThisServer(t *testing.T) {
	t.Parallel()
	hub, _, _ := startSite(t)
	hub.post(proxy+secrets, `apiVersion: v1, kind: Secret, metadata: {name: s}`).is(http.StatusCreated)
	hub.get(proxy + secrets).lists(":s").warns()
	for _, path := range []string{"/", "/version", "/api", "/api/v1", "/openapi/v3", "/none"} {
		if got, want := hub.get(proxy+path), hub.get(path); got.code != want.code || strings.ReplaceAll(got.text, `"outrigger"`, `"`+strings.TrimPrefix(hub.URL(), "https://")+`"`) != want.text {
			t.Errorf("%s is %d %s through the proxy, want %d %s", path, got.code, got.text, want.code, want.text)
		}
	}
	hub.with("If-None-Match", hub.get(proxy+"/apis").header.Get("ETag")).get(proxy + "/apis").is(http.StatusNotModified)
	moved := hub.get(proxy + "/openapi/v3/api/v1?hash=old").is(http.StatusMovedPermanently)
	moved.require(strings.HasPrefix(moved.header.Get("Location"), proxy+"/openapi/v3/api/v1?"), "it leads out of the proxy")
}

func TestProxy_DiscoversKindsThatOnlyMembersServe(t *testing.T) {
	t.Parallel()
	hub, east := startHub(t, search.Config{}), start(t, withDials())
	hub.addCluster("east", east, "admin")
	east.post(dials, dial("a", 1)).is(http.StatusCreated)
	hub.get(proxy + "/apis/example.com/v1").is(http.StatusNotFound)
	hub.get(proxy + dials).is(http.StatusNotFound)

	hub.offer("site", "", dialKind)
	aggregated := hub.with("Accept", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json")
	aggregated.get(proxy+"/api").has("APIVersions", "kind")
	groups := aggregated.get(proxy+"/apis").has("APIGroupList", "kind").each("groups")
	groups[len(groups)-1].has("example.com/v1", "preferredVersion", "groupVersion")
	hub.get(proxy+"/apis/example.com").has("APIGroup", "kind").has("v1", "versions", "0", "version")
	hub.get(proxy+"/apis/example.com/v1").has("example.com/v1", "groupVersion").has("Dial", "resources", "0", "kind")
	hub.get(proxy + dials).lists("east:a").warns()
	hub.get(cache+dials+"/a").lists("east:a").has("DialList", "kind").has("example.com/v1", "apiVersion")

	east.Close()
	hub.get(proxy + "/apis").is(http.StatusOK).warns(`member "east"`)
	hub.get(proxy + dials).is(http.StatusNotFound).warns(`member "east"`)
	hub.get(cache + dials).is(http.StatusNotFound).warns(`member "east"`)
}
