package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/builds"
)

// The tests that need git are in test/clients.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type site struct {
	*coretest.Server
	t *testing.T
}

// start runs an executor for the namespace default.
func start(t *testing.T) site {
	t.Parallel()
	workDir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(workDir, folderPrefix+"crashed"), 0o700))
	must(t, os.Mkdir(filepath.Join(workDir, "unrelated"), 0o700))
	t.Cleanup(func() {
		if left, err := os.ReadDir(workDir); len(left) != 1 || left[0].Name() != "unrelated" {
			t.Errorf("the work folder holds %v, %v", left, err)
		}
	})
	return site{coretest.Start(t, builds.New(builds.Config{}), installers.APIInstallFunc(func(ctx context.Context, c *installers.Container) ([]string, error) {
		c.Settings = fmt.Appendf(nil, `{"namespaces": ["default"], "workDir": %q}`, workDir)
		return install(ctx, c)
	})), t}
}

func pathOf(namespace string) string {
	return "/apis/" + apiVersion + "/namespaces/" + namespace + "/builds/"
}

func (s site) create(namespace, name, spec string) {
	s.t.Helper()
	if !strings.Contains(spec, "strategy:") {
		spec += ", strategy: {type: Docker}"
	}
	var body any
	must(s.t, yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s, kind: Build, metadata: {name: %s}, spec: {%s}}", apiVersion, name, spec), &body))
	must(s.t, s.Client().Call(s.t.Context(), http.MethodPost, pathOf(namespace), body, nil))
}

// await waits for a phase, followed by its reason if it has one.
func (s site) await(namespace, name, want string) {
	s.t.Helper()
	coretest.Eventually(s.t, func() error {
		var b struct{ Status map[string]any }
		must(s.t, json.Unmarshal([]byte(s.read(pathOf(namespace)+name)), &b))
		if got := strings.TrimSuffix(fmt.Sprint(b.Status["phase"], " ", b.Status["reason"]), " <nil>"); got != want {
			return fmt.Errorf("%s is %s (%v), want %s", name, got, b.Status["message"], want)
		}
		return nil
	})
}

func (s site) read(path string) string {
	req, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, path, nil)
	must(s.t, err)
	resp, err := s.Client().RoundTrip(req)
	must(s.t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	must(s.t, err)
	return string(text)
}

func TestBuilder_RunsHooksOnlyInItsNamespaces(t *testing.T) {
	s := start(t)
	_, err := installers.ClientFor[corev1.Namespace](s.Client(), "v1", "namespaces").Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "other"}})
	must(t, err)
	s.create("other", "elsewhere", `postCommit: {script: "true"}`)
	s.create("default", "empty", `source: {dockerfile: "FROM scratch"}`)
	for i, tc := range []struct{ spec, outcome, log string }{
		{
			`postCommit: {script: "\ufeffecho \"$1\" $A\r\necho $OPENSHIFT_BUILD_NAME >&2\r\n", args: ["$(id); *"]}, strategy: {dockerStrategy: {env: [{name: A, value: a}]}}`,
			"Complete", "hook ...\n$(id); * a\nb0\n",
		},
		{`postCommit: {command: [echo], args: ["$HOME"]}`, "Complete", "\n$HOME\n"},
		{`postCommit: {script: "seq 100000"}`, "Complete", "\n99999\n100000\n"},
		{`postCommit: {script: "printf cut; exit 3"}`, "Failed PostCommitHookFailed", "exit status 3\n"},
		{`postCommit: {command: [no-such-program]}`, "Failed PostCommitHookFailed", "not found"},
		{`postCommit: {script: "true"}, source: {contextDir: none}`, "Failed InvalidContextDirectory", `no folder "none"`},
		{`postCommit: {script: "true"}, strategy: {dockerStrategy: {env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}]}}`, "Failed PostCommitHookFailed", "valueFrom"},
		{`source: {git: {uri: "--help"}}`, "Failed FetchSourceFailed", "must be an absolute path"},
		{`source: {git: {uri: /none}}, revision: {git: {commit: "--help"}}`, "Failed FetchSourceFailed", "not the name of a branch"},
	} {
		name := fmt.Sprint("b", i)
		s.create("default", name, tc.spec)
		s.await("default", name, tc.outcome)
		if log := s.read(pathOf("default") + name + "/log"); !strings.Contains(log, tc.log) {
			t.Errorf("%s logged %.300q, want %q", tc.spec, log, tc.log)
		}
	}
	s.await("other", "elsewhere", "New")
	s.await("default", "empty", "New")
}

func TestBuilder_LeavesNoProcessAndNoFile(t *testing.T) {
	s := start(t)
	client := installers.ClientFor[build](s.Client(), apiVersion, "builds").In("default")
	for _, tc := range []struct {
		name, script string
		end          func()
	}{
		{"finished", "exit", func() { s.await("default", "finished", "Complete") }},
		{"cancelled", "wait", func() {
			_, err := client.Patch(t.Context(), "cancelled", types.MergePatchType, []byte(`{"status": {"cancelled": true}}`))
			must(t, err)
		}},
		{"deleted", "wait", func() { must(t, client.Delete(t.Context(), "deleted")) }},
		{"stopped", "wait", func() { s.Close() }},
	} {
		// The child holds the pipe open, which therefore ends when the child does.
		pipe := filepath.Join(t.TempDir(), "pipe")
		must(t, syscall.Mkfifo(pipe, 0o600))
		s.create("default", tc.name, fmt.Sprintf(
			`postCommit: {script: "mkdir -p d/d; chmod 500 d; trap '' TERM; exec 3>\"$1\"; sleep 600 & echo $HOME >&3; %s", args: [%q]}`, tc.script, pipe))
		held, err := os.Open(pipe)
		must(t, err)
		defer held.Close()
		var home string
		_, err = fmt.Fscanln(held, &home)
		must(t, err)
		tc.end()
		_, err = io.ReadAll(held)
		must(t, err)
		coretest.Eventually(t, func() error {
			if _, err := os.Stat(home); !os.IsNotExist(err) {
				return fmt.Errorf("the build that was %s has left %s", tc.name, home)
			}
			return nil
		})
	}
}

func TestGit_IsGivenOnlyText(t *testing.T) {
	for uri, want := range map[string]string{
		"/srv/a b.git": "/srv/a b.git", "file:///srv/a": "file:///srv/a", "https://me:secret@git.test/a": "https://git.test/a",
		"--upload-pack=x": "", "ext::sh -c x": "", "fd::3": "", "https::x": "", "ssh://git.test/a": "", "me@git.test:a": "",
		"git://-x/a": "", "../a": "", "/a\nb": "", "https://git.test/a\nb": "",
	} {
		if got, err := checkURI(uri); got != want || (err == nil) != (want != "") {
			t.Errorf("the URI %q gives %q, %v; want %q", uri, got, err, want)
		}
	}
	for ref, valid := range map[string]bool{
		"main": true, "refs/pull/1/head": true, "v1.0+ü": true,
		"--upload-pack=x": false, "+main": false, "a:b": false, "a b": false, "main^": false, "refs/*": false, "a..b": false, "@{1}": false,
	} {
		if err := checkRef(ref); (err == nil) != valid {
			t.Errorf("the ref %q: %v", ref, err)
		}
	}
}

func TestInstall_RefusesBadSettings(t *testing.T) {
	for _, settings := range []string{"", `{"namespaces": [""]}`, `{"namespaces": ["*"]}`, `{"namespace": "a"}`, `{"namespaces": ["a"], "workDir": "."}`} {
		if _, err := install(t.Context(), &installers.Container{Settings: json.RawMessage(settings)}); err == nil {
			t.Errorf("the settings %q were accepted", settings)
		}
	}
}
