package builds

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers"
)

// startHooks returns a user who has no right in the project.
func startHooks(t *testing.T) member {
	alice, _ := start(t, Config{})
	alice.config("web", plain+`, source: {git: {uri: u}}, triggers: [
  {type: Generic, generic: {secret: open}}, {type: Generic, generic: {secret: env, allowEnv: true}},
  {type: GitHub, github: {secretReference: {name: missing}}}, {type: GitHub, github: {secretReference: {name: hook}}}]`)
	_, err := installers.ClientFor[corev1.Secret](alice.client, "v1", "secrets").In("shop").Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "hook"}, StringData: map[string]string{"WebHookSecretKey": "\ufeffkept\r\n"},
	})
	must(t, err)
	return alice.as("forge")
}

// call returns a webhook's code, the gist of its build, and its warnings.
func (m member) call(path, body string, header ...string) string {
	m.t.Helper()
	r, err := m.open(http.MethodPost, "buildconfigs/"+path, body, header...)
	must(m.t, err)
	if r.code != http.StatusOK {
		return r.text()
	}
	var b build
	gist := "no build"
	if json.NewDecoder(r.body).Decode(&b) == nil {
		why := b.Spec.TriggeredBy[0]
		called := why.Generic
		if called == nil {
			called = why.GitHub
		}
		gist = fmt.Sprint(why.Message, " ", called.Secret, " ", envOf(&b))
		if b.Spec.Revision != nil {
			gist += fmt.Sprint(" ", *b.Spec.Revision.Git)
		}
	}
	return strings.TrimSpace("200 " + gist + " " + r.header.Get("Warning"))
}

func TestWebhook_RevealsNothingWithoutTheSecret(t *testing.T) {
	forge := startHooks(t)
	wrong := forge.call("web/webhooks/guess/generic", "")
	if !strings.HasPrefix(wrong, "401 ") {
		t.Errorf("a wrong secret gives %s", wrong)
	}
	for _, path := range []string{"none/webhooks/open/generic", "web/webhooks/open/github", "web/webhooks/kept/generic", "web/webhooks/ope/generic"} {
		if got := forge.call(path, ""); got != wrong {
			t.Errorf("%s gives %s, unlike %s", path, got, wrong)
		}
	}
	for path, code := range map[string]string{"web/webhooks": "400", "web/webhooks/open": "400", "web/webhooks/open/generic/x": "400", "web/webhooks/generic/open": "404"} {
		if got := forge.call(path, ""); !strings.HasPrefix(got, code) || strings.Contains(got, "open") {
			t.Errorf("%s gives %s, want %s and no secret", path, got, code)
		}
	}
	r, err := forge.open(http.MethodGet, "buildconfigs/web/webhooks/open/generic", "")
	if must(t, err); r.code != http.StatusMethodNotAllowed {
		t.Errorf("a GET gives %s", r.text())
	}
	forge.as("alice").await("")
}

func TestWebhook_ReadsGenericBodies(t *testing.T) {
	forge := startHooks(t)
	const started = "200 Generic WebHook <secret> "
	for _, tc := range []struct{ secret, body, want string }{
		{"open", "", started + "[]"},
		{"open", `{"git": {"ref": "refs/heads/master", "commit": "abc", "author": {"name": "A"}}}`, started + "[] {abc {A } { } }"},
		{"open", "\ufeffgit:\r\n  refs:\r\n  - {ref: other, commit: a}\r\n  - {ref: master, commit: b}\r\n", started + "[] {b { } { } }"},
		{"open", `{"git": {"ref": "other"}}`, `200 no build 299 - "no build was started`},
		{"open", `{"git": [`, started + `[] 299 - "the body is ignored`},
		{"open", `env: [{name: A, value: a}]`, started + `[] 299 - "env is ignored`},
		{"env", `env: [{name: A, value: a}]`, started + "[A=a]"},
		{"env", `env: [{name: "A=", value: a}]`, "422 "},
		{"open", strings.Repeat(" ", maxPayload+1), "413 "},
	} {
		if got := forge.call("web/webhooks/"+tc.secret+"/generic", tc.body); !strings.HasPrefix(got, tc.want) {
			t.Errorf("%.80q gives %s, want %s", tc.body, got, tc.want)
		}
	}
}

func TestWebhook_ReadsGitHubEvents(t *testing.T) {
	forge := startHooks(t)
	const push = `{"ref": "refs/heads/master", "head_commit": {"id": "abc", "message": "Fix", "committer": {"email": "c@example.com"}}}`
	for _, tc := range []struct{ media, header, event, body, want string }{
		{"application/json; charset=utf-8", "X-GitHub-Event", "push", push, "200 GitHub WebHook <secret> [] {abc { } { c@example.com} Fix}"},
		{"application/json", "X-Gogs-Event", "push", `{"ref": "master", "after": "def"}`, "200 GitHub WebHook <secret> [] {def"},
		{"application/json", "X-GitHub-Event", "ping", "{}", "200 no build"},
		{"application/json", "X-GitHub-Event", "push", `{"ref": "refs/tags/master"}`, "200 no build"},
		{"application/json", "X-GitHub-Event", "push", `{"ref": "refs/heads/master", "deleted": true, "head_commit": null}`, "200 no build"},
		{"application/json", "X-GitHub-Event", "push", "{", "400 "},
		{"application/json", "X-GitHub-Event", "issues", push, "400 "},
		{"application/json", "X-Other", "push", push, "400 "},
		{"application/x-www-form-urlencoded", "X-GitHub-Event", "push", push, "400 "},
	} {
		if got := forge.call("web/webhooks/kept/github", tc.body, "Content-Type", tc.media, tc.header, tc.event); !strings.HasPrefix(got, tc.want) {
			t.Errorf("%+v gives %s", tc, got)
		}
	}
}
