package e2e

import (
	"cmp"
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestIndex_NamesWhatIsServed(t *testing.T) {
	t.Parallel()
	s := start(t, withPlugins(t, harness.Netconfig))
	s.interfaces()
	s.define("Gadget")
	stranger := s.withToken("")
	stranger.Do(http.MethodHead, "/", "", "").Is(200)
	index := stranger.Fetch("/").Has(`paths: [..., /api, /api/v1, /apis, /apis/net.example.com/v1, /apis/` + gadgetV1 + `,
		/console/, /controllers, /healthz, /healthz/ready, /livez, /readyz, /openapi/v2, /openapi/v3, /swaggerapi/, /version]`)
	others := map[string]int{"/console": http.StatusFound, "/signout": http.StatusMethodNotAllowed}
	for _, path := range index.Strings("paths", "") {
		s.Fetch(path).Is(cmp.Or(others[path], 200))
	}
}

func TestProbes_AnswerAnybody(t *testing.T) {
	t.Parallel()
	s := start(t)
	for _, path := range []string{"/healthz", "/healthz/ready", "/livez", "/readyz"} {
		if body := string(s.withToken("").Fetch(path).Is(200).Body); body != "ok" {
			t.Errorf("%s answers %q, want ok", path, body)
		}
		s.Do(http.MethodHead, path, "", "").Is(200)
		s.Do(http.MethodPost, path, "", "").Fails(405, "MethodNotAllowed")
	}
}

func TestSwaggerAPI_IsAnIndexOfTheOpenAPIDocuments(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.withToken("").Fetch("/swaggerapi/").Is(200).Mentions("/openapi/v2").Mentions("/openapi/v3")
}

func TestOpenAPI_DescribesEveryKind(t *testing.T) {
	t.Parallel()
	s := start(t, withPlugins(t, harness.Netconfig, harness.Widgets))
	s.interfaces()
	s.widgets()
	s.define("Gadget")
	resources := s.kubectl("api-resources", "--no-headers")
	resources.Says(`configmaps.*links.*widgets.*gadgets`)
	for line := range strings.Lines(resources.OK()) {
		columns := strings.Fields(line) // name, short names if any, API version, namespaced, kind
		s.kubectl("explain", columns[0], "--api-version", columns[len(columns)-3]).Says(`FIELDS:.*\smetadata\s+<ObjectMeta>`)
	}
}

func TestCRD_IsServedWhenItsCreateReturns(t *testing.T) {
	t.Parallel()
	s := start(t)
	aggregated := s.Header("Accept", wire.JSON+";g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList")
	for _, kind := range []string{"Gadget", "Gizmo", "Sprocket"} {
		r := s.define(kind)
		r.Add("a", "")
		s.Fetch("/apis/" + gadgetV1).Has(`resources: [..., {name: ` + r.Plural + `}]`)
		aggregated.Fetch("/apis").Has(`items: [..., {versions: [{resources: [..., {resource: ` + r.Plural + `}]}]}]`)
		model := "com.example.test.v1." + kind
		s.Fetch("/openapi/v3").Has(`paths: {apis/` + gadgetV1 + `: {}}`)
		s.Fetch("/openapi/v3/apis/" + gadgetV1).Has(`components: {schemas: {` + model + `: {}}}`)
		s.Fetch("/openapi/v2").Has(`definitions: {` + model + `: {}}`)
	}
	s.stop()
	s.again().namespaced(gadgetV1, "Gadget").Get("a").Is(200)
}

func TestRuntimeConfig_TurnsGroupVersionsOffAndOn(t *testing.T) {
	t.Parallel()
	const version = "coordination.k8s.io/v1"
	s := start(t)
	s.namespaced(version, "Lease").Add("kept", "")
	s.stop()

	off := startIn(t, s.DataDir, "--runtime-config="+version+"=false,events.k8s.io/v1=true,typo.example.com/v1=false")
	off.AwaitOutput(t, `WARN[^\n]*typo.example.com/v1`)
	off.namespaced(version, "Lease").Get("kept").Is(404)
	off.namespaced(version, "Lease").Create("other", "").Is(404)
	off.Fetch("/apis/" + version).Is(404)
	off.Fetch("/apis/events.k8s.io/v1").Is(200)
	for _, path := range []string{"/", "/apis", "/openapi/v3"} {
		if strings.Contains(string(off.Fetch(path).Is(200).Body), version) {
			t.Errorf("%s still names %s", path, version)
		}
	}
	off.stop()

	s.again().namespaced(version, "Lease").List("").Lists("kept")
}
