package images

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit/kittest"
)

const root = "/apis/image.openshift.io/v1"

// member is a user at work in a namespace.
type member struct {
	t         *testing.T
	server    kittest.Server
	client    *installers.Client
	namespace string
}

// start returns alice, who administers the project shop.
func start(t *testing.T, cfg Config) member {
	t.Parallel()
	return member{t: t, server: kittest.Start(t, New(cfg))}.project("shop", "alice")
}

func (m member) project(name, admin string) member {
	m.server.Project(m.t, name, admin)
	m.namespace = name
	return m.as(admin)
}

func (m member) as(user string) member {
	m.client = m.server.As(user)
	return m
}

// with returns a user who may do just that in m's namespace.
func (m member) with(user, verbs, resource string) member {
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: user}, Rules: []rbacv1.PolicyRule{
		{Verbs: strings.Fields(verbs), APIGroups: []string{imagestream.Group}, Resources: []string{resource}},
	}}
	_, err := installers.ClientFor[rbacv1.ClusterRole](m.server.Client(), "rbac.authorization.k8s.io/v1", "clusterroles").Create(m.t.Context(), role)
	must(m.t, err)
	m.server.Grant(m.t, m.namespace, user, user)
	return m.as(user)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (m member) call(method, path, body string, out any) error {
	var in any
	if body != "" {
		resource, _, _ := strings.Cut(path, "/")
		kinds := map[string]string{"imagestreams": "ImageStream", "imagestreamtags": "ImageStreamTag", "imagestreammappings": "ImageStreamMapping"}
		must(m.t, yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, %s", imagestream.APIVersion, kinds[resource], body[1:]), &in))
	}
	return m.client.Call(m.t.Context(), method, root+"/namespaces/"+m.namespace+"/"+path, in, out)
}

func (m member) do(method, path, body string) {
	m.t.Helper()
	must(m.t, m.call(method, path, body, nil))
}

// refuses checks the code and a part of the message.
func (m member) refuses(code int32, text, method, path, body string) {
	m.t.Helper()
	err := m.call(method, path, body, nil)
	if err == nil || request.StatusOf(err).Code != code || !strings.Contains(err.Error(), text) {
		m.t.Errorf("%s %s %s: %v, want %d with %q", method, path, body, err, code, text)
	}
}

func (m member) create(name, spec string) {
	m.t.Helper()
	m.do(http.MethodPost, "imagestreams", fmt.Sprintf("{metadata: {name: %s}, spec: %s}", name, spec))
}

func mappingOf(stream, tag, digest, reference string) string {
	return fmt.Sprintf(`{metadata: {name: %s}, tag: %q, image: {metadata: {name: "sha256:%s"}, dockerImageReference: %q,
  dockerImageMetadata: {Size: 7}, dockerImageManifest: long, dockerImageConfig: long}}`, stream, tag, digest, reference)
}

// push publishes the image sha256:DIGEST, with the reference r/DIGEST.
func (m member) push(stream, tag, digest string) {
	m.t.Helper()
	m.do(http.MethodPost, "imagestreammappings", mappingOf(stream, tag, digest, "r/"+digest))
}

func (m member) stream(name string) *imagestream.ImageStream {
	m.t.Helper()
	s, err := imagestream.Client(m.client).In(m.namespace).Get(m.t.Context(), name)
	must(m.t, err)
	return s
}

// holds checks a stream's history, written as "tag=newest,older other=...", by reference.
func (m member) holds(stream, want string) {
	m.t.Helper()
	var tags []string
	for _, h := range m.stream(stream).Status.Tags {
		var items []string
		for _, event := range h.Items {
			items = append(items, event.DockerImageReference)
		}
		tags = append(tags, h.Tag+"="+strings.Join(items, ","))
	}
	if got := strings.Join(tags, " "); got != want {
		m.t.Errorf("%s holds %q, want %q", stream, got, want)
	}
}
