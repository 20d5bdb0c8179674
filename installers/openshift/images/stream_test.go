package images

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
)

const post, put, get, del = http.MethodPost, http.MethodPut, http.MethodGet, http.MethodDelete

func TestMapping_FollowsTheHistoryRule(t *testing.T) {
	alice := start(t, Config{})
	alice.refuses(404, `"web" not found`, post, "imagestreammappings", mappingOf("web", "", "a1", "r/a1"))
	alice.create("web", "{}")
	var reply metav1.Status
	must(t, alice.call(post, "imagestreammappings", mappingOf("web", "", "a1", "r/a1"), &reply))
	if reply.Status != metav1.StatusSuccess {
		t.Errorf("the reply is %+v, want a Success", reply)
	}
	before := alice.stream("web").ResourceVersion
	if alice.push("web", "latest", "a1"); alice.stream("web").ResourceVersion != before {
		t.Error("the same image was written again")
	}
	alice.push("web", "latest", "b2")
	alice.holds("web", "latest=r/b2,r/a1")
	alice.do(post, "imagestreammappings", mappingOf("web", "", "b2", "moved/b2"))
	alice.holds("web", "latest=moved/b2,r/a1")

	stream := alice.stream("web")
	stream.Status.Tags[0].Conditions = []imagestream.Condition{{Type: "ImportSuccess", Status: "False"}}
	_, err := imagestream.Client(alice.server.Client()).UpdateStatus(t.Context(), stream)
	must(t, err)
	alice.do(post, "imagestreammappings", mappingOf("web", "", "c3", "moved/b2"))
	if h := alice.stream("web").History("latest"); len(h.Items) != 2 || h.Items[0].Image != "sha256:c3" || h.Conditions != nil {
		t.Errorf("after another image under one reference, the history is %+v", h)
	}
	alice.refuses(422, "tag", post, "imagestreammappings", mappingOf("web", "a:b", "a1", "r/a1"))
	alice.refuses(422, "dockerImageReference", post, "imagestreammappings", mappingOf("web", "x", "a1", "--help"))
	alice.refuses(422, "image.metadata.name", post, "imagestreammappings", mappingOf("web", "x", "a/b", "r/a1"))
	if rows := fmt.Sprint(alice.server.Rows(t, root+"/imagestreams")); !regexp.MustCompile(`^\[web\|\|latest\|\d+[sm]`).MatchString(rows) {
		t.Errorf("the table holds %s", rows)
	}
}

func TestMapping_LosesNoneOfManyAtOnce(t *testing.T) {
	alice := start(t, Config{})
	alice.create("web", "{}")
	var pushes sync.WaitGroup
	for i := range 8 {
		pushes.Go(func() {
			digest := strconv.Itoa(i)
			if err := alice.call(post, "imagestreammappings", mappingOf("web", "", digest, "r/"+digest), nil); err != nil {
				t.Error(err)
			}
		})
	}
	pushes.Wait()
	if items := alice.stream("web").History("latest").Items; len(items) != 8 {
		t.Errorf("the history has %d items, want 8", len(items))
	}
}

func TestRecord_BoundsTheHistory(t *testing.T) {
	var s imagestream.ImageStream
	for i := range maxHistory + 5 {
		record(&s, "latest", imagestream.Event{DockerImageReference: strconv.Itoa(i), Image: strconv.Itoa(i)})
	}
	if items := s.History("latest").Items; len(items) != maxHistory || items[0].Image != "104" || items[maxHistory-1].Image != "5" {
		t.Errorf("%d items are kept, from %s", len(items), items[0].Image)
	}
}

func TestStream_ResolvesSpecTagsInTheSameWrite(t *testing.T) {
	alice := start(t, Config{})
	alice.create("base", "{}")
	alice.push("base", "latest", "a1")
	alice.push("base", "latest", "a2")
	alice.create("web", `{tags: [
  {name: alias2, from: {kind: ImageStreamTag, name: "web:alias"}},
  {name: alias, from: {kind: ImageStreamTag, name: copy}},
  {name: copy, from: {kind: ImageStreamTag, name: "base:latest"}},
  {name: pinned, from: {kind: ImageStreamImage, name: "base@a1"}},
  {name: remote, from: {kind: DockerImage, name: "r/x:1"}, reference: true},
  {name: unimported, from: {kind: DockerImage, name: "r/y:1"}},
  {name: unfilled, from: {kind: ImageStreamTag, name: "base:none"}},
  {name: ping, from: {kind: ImageStreamTag, name: pong}}, {name: pong, from: {kind: ImageStreamTag, name: ping}}]}`)
	alice.holds("web", "alias=r/a2 alias2=r/a2 copy=r/a2 pinned=r/a1 remote=r/x:1")

	alice.push("base", "latest", "a3")
	alice.push("web", "ping", "p1")
	alice.holds("web", "alias=r/a2 alias2=r/a2 copy=r/a2 ping=r/p1 pinned=r/a1 pong=r/p1 remote=r/x:1")

	s, err := imagestream.Client(alice.client).In("shop").Patch(t.Context(), "web", types.StrategicMergePatchType,
		[]byte(`{"spec": {"tags": [{"name": "copy", "generation": 0}]}}`))
	must(t, err)
	alice.holds("web", "alias=r/a3,r/a2 alias2=r/a3,r/a2 copy=r/a3,r/a2 ping=r/p1 pinned=r/a1 pong=r/p1 remote=r/x:1")
	got := fmt.Sprint(s.Generation, *s.SpecTag("copy").Generation, s.Newest("copy").Generation, *s.SpecTag("pinned").Generation, s.SpecTag("pinned").ReferencePolicy)
	if got != "2 2 2 1 {Source}" {
		t.Errorf("generations and policy are %s", got)
	}

	s.Status.Tags = nil
	same, err := imagestream.Client(alice.client).Update(t.Context(), s)
	if err != nil || same.ResourceVersion != s.ResourceVersion {
		t.Errorf("an update that only brings a status changed the stream: %v", err)
	}
}

func TestStream_RefusesBadTags(t *testing.T) {
	alice := start(t, Config{})
	alice.create("base", "{}")
	alice.push("base", "one", "a1")
	alice.push("base", "two", "a2")
	for spec, want := range map[string]string{
		`{tags: [{name: a, from: {kind: ImageStreamTag, name: "none:x"}}]}`:                 `"none" not found`,
		`{tags: [{name: a, from: {kind: ImageStreamImage, name: "base@ff"}}]}`:              `"base@ff" not found`,
		`{tags: [{name: a, from: {kind: ImageStreamImage, name: "base@a"}}]}`:               "several images",
		`{tags: [{name: a, from: {kind: ImageStreamTag, name: "../x:y"}}]}`:                 "STREAM:TAG",
		`{tags: [{name: a, from: {kind: ImageStreamTag, name: "base:x", namespace: "/"}}]}`: "from.namespace",
		`{tags: [{name: a, from: {kind: Pod, name: x}}]}`:                                   "from.kind",
		`{tags: [{name: a, from: {kind: DockerImage, name: "https://r/x"}}]}`:               "no scheme",
		`{tags: [{name: a, referencePolicy: {type: Far}}]}`:                                 "referencePolicy",
		`{tags: [{name: a}, {name: a}]}`:                                                    "Duplicate",
		`{tags: [{}]}`:                                                                      "name: Required",
		`{tags: [` + strings.Repeat("{name: a},", maxSpecTags+1) + `]}`:                     "Too many",
		`{dockerImageRepository: "r:5000/x:1"}`:                                             "neither a tag",
	} {
		alice.refuses(422, want, post, "imagestreams", "{metadata: {name: web}, spec: "+spec+"}")
	}
}

func TestStream_ShowsNothingOfAnotherProject(t *testing.T) {
	alice := start(t, Config{})
	bob := alice.project("vault", "bob")
	bob.create("secret", "{}")
	bob.push("secret", "latest", "a1")
	alice.create("web", "{}")

	from := func(name string) string {
		return `from: {kind: ImageStreamTag, namespace: vault, name: "` + name + `:latest"}`
	}
	for _, source := range []string{"secret", "missing"} {
		alice.refuses(403, "imagestreams/layers", post, "imagestreams", "{metadata: {name: x}, spec: {tags: [{name: a, "+from(source)+"}]}}")
		alice.refuses(403, "imagestreams/layers", put, "imagestreamtags/web:a", `{metadata: {name: "web:a"}, tag: {`+from(source)+"}}")
	}
	alice.refuses(404, "not found", get, "imagestreamimages/web@sha256:a1", "")
	alice.refuses(403, "other metadata", post, "imagestreammappings", `{metadata: {name: web}, image: {metadata: {name: "sha256:a1"}, dockerImageReference: r/x}}`)
	alice.refuses(403, "imagestreams/status", put, "imagestreams/web/status", `{metadata: {name: web}}`)
	alice.holds("web", "")

	alice.do(post, "imagestreammappings", mappingOf("web", "same", "a1", "mine/a1"))
	var tag streamTag
	if must(t, alice.call(get, "imagestreamtags/web:same", "", &tag)); tag.Image.Reference != "mine/a1" {
		t.Errorf("a shared image shows the reference %s", tag.Image.Reference)
	}
	alice.server.Grant(t, "vault", "system:image-puller", "alice")
	alice.do(put, "imagestreamtags/web:a", `{metadata: {name: "web:a"}, tag: {`+from("secret")+"}}")
	alice.holds("web", "a=r/a1 same=mine/a1")

	carol := alice.with("carol", "create update", "imagestreamtags")
	carol.refuses(403, "may not create one", post, "imagestreamtags", `{metadata: {name: "new:a"}}`)
	alice.create("other", "{}")
	carol.refuses(403, "imagestreams/layers", post, "imagestreamtags", `{metadata: {name: "other:a"}, tag: {from: {kind: ImageStreamTag, name: "web:a"}}}`)
	carol.do(put, "imagestreamtags/web:a", `{metadata: {name: "web:a", annotations: {k: v}}}`)
	alice.with("dave", "update", "imagestreamtags").refuses(403, "cannot create", put, "imagestreamtags/web:b", `{metadata: {name: "web:b"}}`)
}

func TestResolve_FollowsPolicyAndRights(t *testing.T) {
	alice := start(t, Config{DefaultRegistry: "registry.test:5000"})
	alice.create("base", "{tags: [{name: local, from: {kind: ImageStreamTag, name: latest}, referencePolicy: {type: Local}}]}")
	alice.push("base", "latest", "a1")
	resolve := func(namespace string, ref corev1.ObjectReference) (string, error) {
		return imagestream.Resolve(t.Context(), alice.server.Client(), namespace, "builder", ref)
	}
	for want, ref := range map[string]corev1.ObjectReference{
		"r/a1":                                   {Name: "base"},
		"registry.test:5000/shop/base@sha256:a1": {Kind: "ImageStreamTag", Name: "base:local"},
		"r/plain":                                {Kind: "DockerImage", Name: "r/plain"},
	} {
		if got, err := resolve("shop", ref); got != want {
			t.Errorf("%s resolves to %q, %v; want %q", ref.Name, got, err, want)
		}
	}
	if _, err := resolve("shop", corev1.ObjectReference{Name: "base:none"}); !apierrors.IsNotFound(err) {
		t.Errorf("a missing tag: %v, want NotFound", err)
	}
	foreign := corev1.ObjectReference{Kind: "ImageStreamImage", Namespace: "shop", Name: "base@a1"}
	if _, err := resolve("other", foreign); !apierrors.IsForbidden(err) {
		t.Errorf("from another namespace: %v, want Forbidden", err)
	}
	alice.server.Grant(t, "shop", "system:image-puller", "system:serviceaccount:other:builder")
	if got, err := resolve("other", foreign); got != "r/a1" {
		t.Errorf("with the right to pull: %q, %v", got, err)
	}
}

func TestRegistry_FollowsItsServiceAndTheSetting(t *testing.T) {
	alice := start(t, Config{})
	alice.create("web", "{dockerImageRepository: far/web}")
	await := func(want string) {
		t.Helper()
		coretest.Eventually(t, func() error {
			if got := alice.stream("web").Status.DockerImageRepository; got != want {
				return fmt.Errorf("the repository is %q, want %q", got, want)
			}
			return nil
		})
	}
	await("far/web")
	services := installers.ClientFor[corev1.Service](alice.server.Client(), "v1", "services").In("default")
	service, err := services.Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "docker-registry"}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 5000}}},
	})
	must(t, err)
	await(service.Spec.ClusterIP + ":5000/shop/web")
	must(t, services.Delete(t.Context(), service.Name))
	await("far/web")

	alice.server.Close()
	alice.server = kittest.StartConfig(t, core.Config{DataDir: alice.server.DataDir, Installers: []installers.APIInstaller{New(Config{DefaultRegistry: " r.test\r\n"})}})
	alice = alice.as("alice")
	await("r.test/shop/web")
}

func TestConfig_RefusesWhatIsNoRegistry(t *testing.T) {
	for setting, valid := range map[string]bool{
		"": true, "r.test:5000": true, "[::1]:5000": true, "${MY_REG_SERVICE_HOST}:443": true,
		"https://r.test": false, "r.test/path": false, "a b": false, "${HOME}": false, "r${A_SERVICE_HOST": false,
	} {
		if err := (Config{DefaultRegistry: setting}).Validate(); (err == nil) != valid {
			t.Errorf("%q: %v", setting, err)
		}
	}
}
