package deployments

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers"
)

const (
	instantiatePath = "deploymentconfigs/web/instantiate"
	rollbackPath    = "deploymentconfigs/web/rollback"
	generatePath    = "generatedeploymentconfigs/web"
)

func TestInstantiate_RollsOutWhenForcedOrDue(t *testing.T) {
	s := start(t)
	s.create(fmt.Sprintf(following, "", ""))
	s.await("WaitingForImage")
	for _, body := range []string{`{latest: true, force: true}`, `{force: true}`} {
		if _, err := s.post(s.alice, instantiatePath, body); !apierrors.IsBadRequest(err) {
			t.Errorf("%s with no image: %v, want 400", body, err)
		}
	}
	s.tag("shop", "app:1")
	if c, err := s.post(s.alice, instantiatePath+"?dryRun=All", `{latest: true}`); err != nil || c.Status.LatestVersion != 1 {
		t.Errorf("a dry run = %+v, %v; want version 1", c, err)
	}
	s.await("WaitingForImage")
	if c, err := s.post(s.alice, instantiatePath, `{name: web, latest: true}`); err != nil || c.Status.Details.Message != "config change" {
		t.Errorf("the first = %+v, %v; want a config change", c, err)
	}
	s.await(done, "1 Complete app:1 x2")

	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, root+instantiatePath, bytes.NewReader(s.typed(instantiatePath, `{latest: true}`)))
	s.check(err)
	resp, err := s.alice.RoundTrip(req)
	s.check(err)
	if s.check(resp.Body.Close()); resp.StatusCode != http.StatusNoContent {
		t.Errorf("with nothing due: %s, want 204", resp.Status)
	}
	s.tag("shop", "app:2")
	if c, err := s.post(s.alice, instantiatePath, `{force: true}`); err != nil || c.Status.Details.Message != "manual change" {
		t.Errorf("a forced one = %+v, %v; want a manual change", c, err)
	}
	s.await(done, "1 Complete app:1 x0", "2 Complete app:1 x2")

	if _, err := s.post(s.alice, instantiatePath, `{name: other, force: true}`); s.refused(err) != "name" {
		t.Errorf("with another name: %v", err)
	}
	s.patch(`{spec: {paused: true}}`)
	if _, err := s.post(s.alice, instantiatePath, `{force: true}`); s.refused(err) != "spec.paused" {
		t.Errorf("while paused: %v", err)
	}
}

func TestGenerate_ShowsTheNextVersionAndStoresNothing(t *testing.T) {
	s := start(t)
	generate := func() (c *deploymentConfig, err error) {
		c = &deploymentConfig{}
		return c, s.alice.Call(t.Context(), http.MethodGet, root+generatePath, nil, c)
	}
	s.create(fmt.Sprintf(following, "", ""))
	if _, err := generate(); s.refused(err) != "spec.triggers" {
		t.Errorf("with no stream: %v", err)
	}
	s.tag("shop", "app:1")
	s.await("WaitingForImage")
	c, err := generate()
	if err != nil || c.Status.LatestVersion != 1 || c.Status.Details.Causes[0].Type != imageChange {
		t.Fatalf("generate = %+v, %v; want version 1, by an image change", c, err)
	}
	s.await("WaitingForImage")
	_, err = s.configs().Update(t.Context(), c)
	s.check(err)
	s.await(done, "1 Complete app:1 x2")
	if c, err = generate(); err != nil || c.Status.LatestVersion != 1 {
		t.Errorf("with no new image, generate = %+v, %v; want version 1", c, err)
	}
}

func TestRollback_ReturnsTheChosenPartsOfAVersion(t *testing.T) {
	s := start(t)
	s.tag("shop", "app:1")
	s.create(fmt.Sprintf(following, "automatic: true,", ""))
	s.await(done, "1 Complete app:1 x2")
	if _, err := s.post(s.alice, rollbackPath, `{}`); s.refused(err) != "name" {
		t.Errorf("with one version: %v", err)
	}
	s.tag("shop", "app:2")
	s.await(done, "1 Complete app:1 x0", "2 Complete app:2 x2")
	s.patch(`{spec: {replicas: 3, strategy: {type: Recreate}, triggers: [{type: ConfigChange}]}}`)
	s.setImage("app:3")
	versions := []string{"1 Complete app:1 x0", "2 Complete app:2 x0", "3 Complete app:3 x3"}
	s.await(done, versions...)

	const older, all = "deploymentconfigrollbacks", "includeTemplate: true, includeTriggers: true, includeStrategy: true, includeReplicationMeta: true"
	for _, tc := range []struct{ path, spec, want string }{
		{rollbackPath, `includeTemplate: true`, "app:2 x3 Recreate 1"},
		{rollbackPath, `revision: 1, includeStrategy: true`, "app:3 x3 Rolling 1"},
		{rollbackPath, `from: {name: web-1}, includeTemplate: true`, "app:1 x3 Recreate 1"},
		{older, `from: {name: web-1}, ` + all, "app:1 x2 Rolling 2"},
		{rollbackPath, `revision: 3`, "spec.revision"},
		{rollbackPath, `revision: 9`, "spec.revision"},
		{rollbackPath, `from: {name: other-1}`, "spec.from.name"},
		{older, `from: {name: other-1}`, "spec.from.name"},
		{older, `from: {name: web-9}`, "spec.from.name"},
		{older, `from: {name: ../web-1}`, "spec.from.name"},
		{older, ``, "spec.from.name"},
	} {
		c, err := s.post(s.alice, tc.path, `{spec: {`+tc.spec+`}}`)
		got := s.refused(err)
		if err == nil {
			got = fmt.Sprintf("%s x%d %s %d", imageOf(&c.Spec.Template, "app"), c.Spec.Replicas, c.Spec.Strategy.Type, len(c.Spec.Triggers))
		}
		if got != tc.want {
			t.Errorf("%s {%s} = %s (%v), want %s", tc.path, tc.spec, got, err, tc.want)
		}
	}
	s.await(done, versions...)

	c, err := s.post(s.alice, rollbackPath, `{updatedAnnotations: {why: broken}, spec: {revision: 1, `+all+`}}`)
	s.check(err)
	_, err = s.configs().Update(t.Context(), c)
	s.check(err)
	c = s.await(done, "1 Complete app:1 x0", "2 Complete app:2 x0", "3 Complete app:3 x0", "4 Complete app:1 x2")
	if c.Spec.Triggers[1].Image.Automatic || c.Annotations["why"] != "broken" {
		t.Errorf("after the rollback, the trigger is %+v and the annotations %v", c.Spec.Triggers[1].Image, c.Annotations)
	}

	s.annotate("web-1", encodedAnnotation, `{"kind": "DeploymentConfig", "spec": {"strategy": {"resources": {"limits": {"cpu": "1e-999999999"}}}}}`)
	if _, err := s.post(s.alice, rollbackPath, `{spec: {revision: 1}}`); s.refused(err) != "spec.revision" {
		t.Errorf("with a damaged record: %v", err)
	}
}

func TestActions_ShowNoMoreThanTheCallerMayRead(t *testing.T) {
	s := start(t)
	s.tag("shop", "app:1")
	s.create(fmt.Sprintf(following, "automatic: true,", ""))
	s.await(done, "1 Complete app:1 x2")
	s.tag("shop", "app:2")
	s.await(done, "1 Complete app:1 x0", "2 Complete app:2 x2")

	virtual := []string{"deploymentconfigs/instantiate", "deploymentconfigs/rollback", "deploymentconfigrollbacks", "generatedeploymentconfigs"}
	for _, tc := range []struct {
		user    *installers.Client
		allowed string
	}{
		{s.As("stranger"), ""},
		{s.userWith("blind", virtual...), ""},
		{s.userWith("narrow", append(virtual, "deploymentconfigs")...), "instantiate"},
		{s.grant("view", "viewer"), "generate"},
		{s.grant("edit", "editor"), "generate instantiate rollback rollbacks"},
	} {
		var allowed []string
		try := func(name, method, path, body string) {
			if err := tc.user.Call(t.Context(), method, root+path, s.typed(path, body), &metav1.PartialObjectMetadata{}); !apierrors.IsForbidden(err) {
				s.check(err)
				allowed = append(allowed, name)
			}
		}
		try("generate", http.MethodGet, generatePath, `{}`)
		try("instantiate", http.MethodPost, instantiatePath+"?dryRun=All", `{force: true}`)
		try("rollback", http.MethodPost, rollbackPath, `{}`)
		try("rollbacks", http.MethodPost, "deploymentconfigrollbacks", `{spec: {from: {name: web-1}}}`)
		if got := strings.Join(allowed, " "); got != tc.allowed {
			t.Errorf("allowed: %q, want %q", got, tc.allowed)
		}
	}
}

func TestLog_SaysThatThereIsNone(t *testing.T) {
	s := start(t)
	s.create()
	viewer := s.grant("view", "viewer")
	if err := viewer.Call(t.Context(), http.MethodGet, root+"deploymentconfigs/web/log", nil, nil); !apierrors.IsBadRequest(err) || !strings.Contains(err.Error(), "runs no pods") {
		t.Errorf("log = %v, want a 400 that says why", err)
	}
	if err := viewer.Call(t.Context(), http.MethodGet, root+"deploymentconfigs/other/log", nil, nil); !apierrors.IsNotFound(err) {
		t.Errorf("the log of a missing config = %v, want 404", err)
	}
}
