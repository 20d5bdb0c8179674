package images

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
)

func TestTag_IsAViewOfItsStream(t *testing.T) {
	alice := start(t, Config{})
	alice.do(post, "imagestreams", `{metadata: {name: web, labels: {app: web}}, spec: {lookupPolicy: {local: true}, tags: [
  {name: stable, annotations: {k: v}, from: {kind: ImageStreamTag, name: latest}},
  {name: remote, from: {kind: DockerImage, name: r/x}, reference: true}]}}`)
	for _, name := range []string{"web:stable", "web:remote", "none:latest"} {
		alice.refuses(404, name, get, "imagestreamtags/"+name, "")
	}
	alice.refuses(400, "STREAM:TAG", get, "imagestreamtags/web", "")
	alice.push("web", "latest", "a1b2")

	var tag streamTag
	must(t, alice.call(get, "imagestreamtags/web:stable", "", &tag))
	stream := alice.stream("web")
	got := fmt.Sprintln(tag.Tag.Name, tag.Labels, tag.Annotations, tag.Generation, tag.LookupPolicy.Local, tag.Image.Name, tag.Image.Metadata, tag.Image.Manifest+tag.Image.Config)
	if got != "stable map[app:web] map[k:v] 1 true sha256:a1b2 map[Size:7] \n" || tag.UID != stream.UID || tag.ResourceVersion != stream.ResourceVersion {
		t.Errorf("the tag is %s", got)
	}
	var pushed map[string]any
	must(t, alice.call(get, "imagestreamtags/web:latest", "", &pushed))
	if spec, present := pushed["tag"]; spec != nil || !present {
		t.Errorf("a tag that was only pushed has the spec %v, want null", spec)
	}
	if rows := fmt.Sprint(alice.server.Rows(t, root+"/imagestreamtags")); !regexp.MustCompile(`^\[web:latest\|r/a1b2\|\w+ web:stable\|r/a1b2\|\w+\]$`).MatchString(rows) {
		t.Errorf("the table holds %s", rows)
	}
	for _, digest := range []string{"sha256:a1b2", "sha256:a", "a1"} {
		var found streamImage
		if must(t, alice.call(get, "imagestreamimages/web@"+digest, "", &found)); found.Image.Name != "sha256:a1b2" {
			t.Errorf("%s finds %q", digest, found.Image.Name)
		}
	}
	alice.refuses(400, "STREAM@DIGEST", get, "imagestreamimages/web", "")
}

func TestTag_WritesItsStream(t *testing.T) {
	alice := start(t, Config{})
	tagOf := func(name, image string) string {
		return fmt.Sprintf(`{"metadata": {"name": %q}, "tag": {"name": "", "from": {"kind": "DockerImage", "name": %q}, "reference": true}}`, name, image)
	}
	putCode := func(name, image string) int {
		req, err := http.NewRequestWithContext(t.Context(), put, root+"/namespaces/shop/imagestreamtags/"+name,
			strings.NewReader(`{"apiVersion": "image.openshift.io/v1", "kind": "ImageStreamTag", `+tagOf(name, image)[1:]))
		must(t, err)
		resp, err := alice.client.RoundTrip(req)
		must(t, err)
		defer resp.Body.Close()
		return resp.StatusCode
	}
	alice.do(post, "imagestreamtags", tagOf("web:one", "r/1"))
	alice.refuses(409, "already exists", post, "imagestreamtags", tagOf("web:one", "r/1"))
	if got := fmt.Sprint(putCode("web:two", "r/2"), putCode("web:two", "r/3"), putCode("new:one", "r/4")); got != "201 200 201" {
		t.Errorf("the PUTs answered %s", got)
	}
	alice.holds("web", "one=r/1 two=r/3")
	alice.holds("new", "one=r/4")
	alice.refuses(409, "has changed", put, "imagestreamtags/web:two", `{metadata: {name: "web:two", resourceVersion: "1"}}`)
	alice.refuses(422, "tag.name", put, "imagestreamtags/web:two", `{metadata: {name: "web:two"}, tag: {name: three}}`)
	alice.refuses(422, "labels", put, "imagestreamtags/web:two", `{metadata: {name: "web:two", labels: {a: b}}}`)

	alice.push("web", "pushed", "a1")
	tags := installers.ClientFor[streamTag](alice.client, imagestream.APIVersion, "imagestreamtags").In("shop")
	for _, step := range [][2]string{
		{`{"metadata": {"annotations": {"a": "1"}}}`, "map[a:1]"},
		{`{"tag": {"annotations": {"b": "2"}}}`, "map[a:1 b:2]"},
		{`{"metadata": {"annotations": null}}`, "map[]"},
	} {
		tag, err := tags.Patch(t.Context(), "web:pushed", types.MergePatchType, []byte(step[0]))
		if must(t, err); fmt.Sprint(tag.Annotations) != step[1] {
			t.Errorf("after %s, the annotations are %v", step[0], tag.Annotations)
		}
	}

	alice.do(del, "imagestreamtags/web:pushed", "")
	alice.do(del, "imagestreamtags/web:one", "")
	alice.refuses(404, "web:one", del, "imagestreamtags/web:one", "")
	if alice.holds("web", "two=r/3"); len(alice.stream("web").Spec.Tags) != 1 {
		t.Error("a deleted tag is still in the spec")
	}
}

func TestTag_WarnsThatNothingIsImported(t *testing.T) {
	alice := start(t, Config{})
	for i, reference := range []bool{false, true} {
		tag := fmt.Sprintf(`{"name": "t", "reference": %t, "from": {"kind": "DockerImage", "name": "r/x"}}`, reference)
		for kind, fields := range map[string]string{
			"ImageStream":    fmt.Sprintf(`"metadata": {"name": "a%d"}, "spec": {"tags": [%s]}`, i, tag),
			"ImageStreamTag": fmt.Sprintf(`"metadata": {"name": "b%d:t"}, "tag": %s`, i, tag),
		} {
			body := fmt.Sprintf(`{"apiVersion": %q, "kind": %q, %s}`, imagestream.APIVersion, kind, fields)
			req, err := http.NewRequestWithContext(t.Context(), post, root+"/namespaces/shop/"+strings.ToLower(kind)+"s", strings.NewReader(body))
			must(t, err)
			req.Header.Set("Content-Type", "application/json")
			resp, err := alice.client.RoundTrip(req)
			must(t, err)
			resp.Body.Close()
			if warning := resp.Header.Get("Warning"); resp.StatusCode != http.StatusCreated || strings.Contains(warning, "--reference") == reference {
				t.Errorf("%s = %d, with the warning %q", body, resp.StatusCode, warning)
			}
		}
	}
	alice.refuses(404, "", post, "imagestreamimports", "") // not 403, which would send her to an administrator
}
