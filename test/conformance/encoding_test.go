package conformance

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestYAML_GoesBothWays(t *testing.T) {
	eachKind(t, func(t *testing.T, _ site, r wire.Resource) {
		body := fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata:\n  name: a\ndata:\n  k: &text |\n    two\n    lines\n  l: *text\n  m: \"true\"\n", r.APIVersion, r.Kind)
		const want = `data: {k: "two\nlines\n", l: "two\nlines\n", m: "true"}`
		r.Send(http.MethodPost, "", wire.YAML, body).Is(201).Has(want)
		r.Send(http.MethodPost, "", wire.YAML, "a: [").Fails(400, "BadRequest")

		for name, pattern := range map[string]string{"a": want, "": `items: [{` + want + `}]`, "absent": `kind: Status, code: 404`} {
			reply := r.Accept(wire.YAML).Get(name).HasHeader("Content-Type", wire.YAML).Mentions("kind: ")
			harness.Must(t, wire.Match(wire.Decode(string(reply.Body)), pattern))
		}
	})
}

func TestAccept_IsNegotiated(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		r.Add("a", "")
		for _, accept := range []string{"*/*", "text/html, application/json", wire.YAML + ";q=0.5, " + wire.JSON,
			wire.JSON + ";as=Unknown;g=example.com;v=v1, " + wire.JSON} {
			r.Accept(accept).Get("a").HasHeader("Content-Type", wire.JSON).Has(`kind: ` + r.Kind)
		}
		r.Accept("text/html").Get("a").Fails(406, "NotAcceptable")
		r.Accept("text/html").Create("b", "").Fails(406, "NotAcceptable")
		r.List("timeout=32s").Lists("a")
		r.With("pretty=true").Get("a").Mentions("{\n  \"")
	})
}

func TestJSON_IsTheDefaultAndKeepsText(t *testing.T) {
	eachKind(t, func(_ *testing.T, _ site, r wire.Resource) {
		const text = `data: {k: "<é \"resourceVersion\":\"1\" \u2028 😀 \\ \0>"}`
		r.Send(http.MethodPost, "", "", r.Manifest("a", text)).Is(201)
		r.Send(http.MethodPost, "", wire.JSON+"; charset=utf-8", r.Manifest("b", text)).Is(201)
		r.List("").Has(`items: [{` + text + `}, {` + text + `}]`)
	})
}

func TestGzip_CompressesLargeRepliesOnRequest(t *testing.T) {
	eachKind(t, func(t *testing.T, _ site, r wire.Resource) {
		r.Add("large", `data: {k: `+strings.Repeat("v", 200<<10)+`}`)
		r.Add("small", "")
		zipping := r.Via(r.Header("Accept-Encoding", "gzip"))
		zipping.Get("small").HasHeader("Content-Encoding", "")
		r.Via(r.Header("Accept-Encoding", "identity")).Get("large").HasHeader("Content-Encoding", "")
		for _, name := range []string{"large", ""} {
			zipped := zipping.Get(name).HasHeader("Content-Encoding", "gzip")
			plain := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(zipped.Body)))(t)))(t)
			if !bytes.Contains(plain, []byte(strings.Repeat("v", 200<<10))) {
				t.Errorf("GET %q unzips to %d bytes that lack the data", name, len(plain))
			}
		}
	})
}

func protobuf(t *testing.T, kind string, message interface{ Marshal() ([]byte, error) }) string {
	t.Helper()
	envelope := runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: "v1", Kind: kind}, Raw: must(message.Marshal())(t)}
	return "k8s\x00" + string(must(envelope.Marshal())(t))
}

func TestProtobuf_IsReadForBuiltInKinds(t *testing.T) {
	r := newSite(t).configMaps()
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}, BinaryData: map[string][]byte{"k": {0, 255}}}
	body := protobuf(t, "ConfigMap", object)
	stored := r.Send(http.MethodPost, "", wire.Protobuf, body).Is(201).Has(`binaryData: {k: AP8=}`)
	r.Send(http.MethodPut, "a", wire.Protobuf, body).Has(atRV(stored))

	r.Send(http.MethodPost, "", wire.Protobuf, body[4:]).Fails(400, "BadRequest")
	r.Send(http.MethodPost, "", wire.Protobuf, body[:len(body)/2]).Fails(400, "BadRequest")
	r.Send(http.MethodPost, "", wire.Protobuf, protobuf(t, "Secret", &corev1.Secret{})).Fails(400, "BadRequest")

	r.Send(http.MethodDelete, "a", wire.Protobuf, protobuf(t, "DeleteOptions", metav1.NewPreconditionDeleteOptions("other"))).Fails(409, "Conflict")
	r.Send(http.MethodDelete, "a", wire.Protobuf, protobuf(t, "DeleteOptions", &metav1.DeleteOptions{})).Is(200)
}

func TestPaths_ThatNameNothingAreNotFound(t *testing.T) {
	s := newSite(t)
	for _, path := range []string{"/nothing", "/api/v2", "/api/v1/nothings", "/apis/$group", "/apis/$group/v1", "/apis/$group/v1/things",
		"/api/v1/configmaps/a", "/apis/rbac.authorization.k8s.io/v1/namespaces/$ns/clusterroles"} {
		s.Fetch(s.expand(path)).Is(404)
	}
	s.configMaps().Send(http.MethodPost, "a", wire.JSON, "{}").Is(405)
	s.configMaps().Send(http.MethodPut, "", wire.JSON, "{}").Is(405)
	s.configMaps().Merge("", "").Is(405)
	s.cluster("v1", "ConfigMap").With("labelSelector=test=" + s.ns).Delete("").Is(405)
}
