package clients

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

var builder = harness.NewProgram("builder", ".", "./examples/builder")

// builderPlugins returns a plugin folder with the example executor in it.
func builderPlugins(t *testing.T, namespaces ...string) string {
	t.Helper()
	dir := harness.PluginDir(t, builder)
	settings := "settings: {namespaces: [" + strings.Join(namespaces, ", ") + "]}"
	if err := os.WriteFile(filepath.Join(dir, "builder.yaml"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func (m *master) allowBuilder(namespace string) {
	m.t.Helper()
	m.admin().oc("adm", "policy", "add-role-to-user", "system:build-executor", "system:plugin:builder", "-n", namespace).OK()
}

// repository is a Git repository whose branch master has the file VERSION.
type repository struct {
	t   *testing.T
	dir string
}

func newRepository(t *testing.T) repository {
	t.Helper()
	r := repository{t, t.TempDir()}
	r.git("init", "--initial-branch=master")
	r.commit("one")
	return r
}

func (r repository) git(args ...string) string {
	r.t.Helper()
	cmd := exec.Command(harness.Installed(r.t, "git"), append([]string{"-c", "user.name=Tester", "-c", "user.email=tester@example.com"}, args...)...)
	cmd.Dir, cmd.Env = r.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir}
	return strings.TrimSpace(harness.Run(r.t, cmd).OK())
}

// commit writes VERSION, and returns the commit's hash.
func (r repository) commit(version string) string {
	r.t.Helper()
	if err := os.WriteFile(filepath.Join(r.dir, "VERSION"), []byte(version+"\n"), 0o600); err != nil {
		r.t.Fatal(err)
	}
	r.git("add", "VERSION")
	r.git("commit", "-m", "Release "+version)
	return r.git("rev-parse", "HEAD")
}

const firmwareTemplate = `
apiVersion: template.openshift.io/v1
kind: Template
metadata: {name: firmware, annotations: {description: Builds the firmware.}}
message: The webhook's secret is ${SECRET}.
labels: {app: "${NAME}"}
parameters:
- {name: NAME, value: fw}
- {name: URI, required: true}
- {name: SECRET, generate: expression, from: "[a-z0-9]{16}"}
- {name: KEPT, value: "20"}
objects:
- {apiVersion: v1, kind: ImageStream, metadata: {name: "${NAME}"}}
- apiVersion: v1
  kind: BuildConfig
  metadata: {name: "${NAME}"}
  spec:
    successfulBuildsHistoryLimit: ${{KEPT}}
    source: {git: {uri: "${URI}"}}
    strategy: {type: Docker}
    output: {to: {kind: ImageStreamTag, name: "${NAME}:latest"}}
    postCommit: {script: 'echo "version $(cat VERSION)"; eval "$THEN"'}
    triggers: [{type: Generic, generic: {secret: "${SECRET}"}}]
`

func TestOC_TemplatesAndImages(t *testing.T) {
	m := startMaster(t, "--default-image-registry", "registry.test:5000")
	alice, file := m.login("alice"), harness.File(t, "firmware.yaml", firmwareTemplate)
	alice.oc("new-project", "shop").OK()

	alice.oc("process", "-f", file).Refuses("parameter URI is required")
	alice.oc("process", "-f", file, "-p", "URI=/srv/fw").Says(`build.openshift.io/v1.*"successfulBuildsHistoryLimit": 20,.*"secret": "[a-z0-9]{16}"`)
	m.admin().oc("create", "-f", file, "-n", "openshift").OK()
	alice.oc("get", "templates", "-n", "openshift").Is("NAME DESCRIPTION PARAMETERS OBJECTS firmware Builds the firmware. 4 (1 blank) 2")
	alice.oc("describe", "template", "firmware", "-n", "openshift").Says(`Name:\s+SECRET.*Generated:\s+expression`)
	alice.oc("process", "openshift//firmware", "URI=/srv/fw", "-o", "name").Is("imagestream.image.openshift.io/fw buildconfig.build.openshift.io/fw")
	alice.oc("new-app", "--template=firmware", "-p", "URI=/srv/fw").Says(`secret is [a-z0-9]{16}\..*buildconfig.build.openshift.io "fw" created`)

	digest := "sha256:" + strings.Repeat("ab", 32)
	alice.oc("create", "imagestream", "base").OK()
	alice.oc("create", "--raw", "/apis/image.openshift.io/v1/namespaces/shop/imagestreammappings", "-f", harness.File(t, "mapping.json", `{
  "apiVersion": "image.openshift.io/v1", "kind": "ImageStreamMapping", "metadata": {"name": "base"},
  "image": {"metadata": {"name": "`+digest+`"}, "dockerImageReference": "far.test/base@`+digest+`"}}`)).Says("Success")
	alice.oc("tag", "base:latest", "copy:stable").Says("Tag copy:stable set to base@" + digest)
	alice.oc("tag", "--alias", "base:latest", "base:current").OK()
	alice.oc("tag", "--source=docker", "--reference", "far.test/tool:1", "base:tool").OK()
	alice.oc("create", "istag", "base:later", "--from-image=far.test/later:1").OK()
	alice.oc("annotate", "istag", "copy:stable", "note=good").OK()
	alice.oc("get", "is", "base").Says(`base +registry.test:5000/shop/base +current,latest,tool +\d+[sm]`)
	alice.oc("get", "istag").Says("base:current +far.test/base@.*base:latest.*copy:stable")
	alice.oc("describe", "is", "copy").Says("stable.*tagged from base@.*far.test/base@")
	alice.oc("describe", "istag", "copy:stable").Says("Image Name:\\s+" + digest + ".*note=good")
	alice.oc("describe", "isimage", "base@abab").Says("Docker Image:\\s+far.test/base@")
	alice.oc("set", "image-lookup", "base").OK()
	alice.oc("tag", "-d", "base:current").OK()
	alice.oc("get", "is", "base", "-o", "jsonpath={.status.tags[*].tag} {.spec.lookupPolicy.local}").Is("latest tool true")

	alice.oc("set", "triggers", "bc/fw", "--from-image=copy:stable").OK()
	alice.eventually("fw-1 +Docker +Git +New", "get", "builds")
	alice.oc("describe", "bc", "fw").Says("URL:\\s+/srv/fw.*Triggered by:.*copy:stable.*fw-1")
	alice.oc("status").Says("bc/fw")

	bob := m.login("bob")
	bob.oc("new-project", "other").OK()
	bob.oc("tag", "shop/base:latest", "mine:latest").Refuses("orbidden")
	bob.oc("tag", "--source=isimage", "shop/base@"+digest, "mine:latest").Refuses("orbidden")
	bob.oc("start-build", "fw", "-n", "shop").Refuses("orbidden")
}

func TestOC_Builds(t *testing.T) {
	m := startMaster(t, "--plugin-dir", builderPlugins(t, "shop"), "--anonymous-build-webhooks")
	alice, repo := m.login("alice"), newRepository(t)
	first := repo.git("rev-parse", "HEAD")
	repo.git("switch", "-c", "next")
	repo.commit("three")
	repo.git("switch", "master")
	head := repo.commit("two")
	alice.oc("new-project", "shop").OK()
	m.allowBuilder("shop")
	alice.oc("new-app", "-f", harness.File(t, "firmware.yaml", firmwareTemplate), "-p", "URI="+repo.dir, "-p", "SECRET=open").OK()

	alice.oc("start-build", "fw", "--follow", "--wait").Says("fw-1 started.*Cloning.*" + head + ".*version two")
	alice.oc("get", "builds").Says("fw-1 +Docker +Git@" + head[:7] + " +Complete")
	alice.oc("describe", "build", "fw-1").Says(`Status:\s+\S*Complete.*Commit:\s+` + head[:7] + ` \(Release two\).*Tester.*Manually triggered`)
	alice.oc("start-build", "fw", "--follow", "--wait", "--commit", first[:8]).Says("version one")
	alice.oc("start-build", "--from-build", "fw-2", "--follow", "--wait", "--env", "THEN=exit 3").Refuses("version one.*exit status 3.*Failed")
	alice.oc("logs", "bc/fw", "--version", "1", "--tail", "1").Is("version two")

	hook := m.Config.Host + "/apis/build.openshift.io/v1/namespaces/shop/buildconfigs/fw/webhooks/"
	alice.oc("start-build", "--from-webhook", hook+"guess/generic").Refuses("401")
	alice.oc("start-build", "--from-webhook", hook+"open/generic").Says("fw-4 started")
	// Not bc/fw: oc takes the latest build by its time, and two can start within one second.
	alice.oc("logs", "-f", "build/fw-4").Says("version two")
	alice.oc("describe", "build", "fw-4").Says("Generic WebHook")

	repo.git("update-server-info")
	web := httptest.NewServer(http.FileServer(http.Dir(repo.dir)))
	defer web.Close()
	source := func(uri, ref string) {
		alice.oc("patch", "bc", "fw", "-p", fmt.Sprintf(`{"spec": {"source": {"git": {"uri": %q, "ref": %q}}}}`, uri, ref)).OK()
	}
	source(web.URL+"/.git", "next")
	alice.oc("start-build", "fw", "--follow", "--wait").Says("version three")
	source(repo.dir, "none")
	alice.oc("start-build", "fw", "--follow", "--wait").Refuses(`no branch, tag or commit "none"`)
	mark := filepath.Join(t.TempDir(), "ran")
	for _, bad := range [][2]string{{"ext::touch " + mark, ""}, {"--upload-pack=touch " + mark, repo.dir}, {repo.dir, "--upload-pack=touch " + mark}} {
		source(bad[0], bad[1])
		alice.oc("start-build", "fw", "--follow", "--wait").Refuses("must be an absolute path|not the name of a branch")
	}
	if _, err := os.Stat(mark); !os.IsNotExist(err) {
		t.Errorf("a source was run as a command: %v", err)
	}

	// The script's child holds a pipe open, which therefore ends when the child does.
	source(repo.dir, "")
	startEndless := func() (name string, awaitEnd func()) {
		pipe := filepath.Join(t.TempDir(), "pipe")
		if err := syscall.Mkfifo(pipe, 0o600); err != nil {
			t.Fatal(err)
		}
		name = strings.TrimSpace(alice.oc("start-build", "fw", "-o", "name", "--env", "THEN=sleep 900 >"+pipe+" & wait").OK())
		held, err := os.Open(pipe)
		if err != nil {
			t.Fatal(err)
		}
		return name, func() {
			defer held.Close()
			if _, err := io.ReadAll(held); err != nil {
				t.Error(err)
			}
		}
	}
	name, awaitEnd := startEndless()
	alice.oc("start-build", "fw").OK()
	alice.oc("cancel-build", "bc/fw", "--state=new").Says("fw-11 cancelled")
	alice.eventually("version two", "logs", name)
	alice.oc("cancel-build", name).Says("^build.*fw-10 cancelled")
	awaitEnd()
	alice.oc("logs", name).Refuses("Cancelled")

	_, awaitEnd = startEndless()
	pid, err := strconv.Atoi(m.admin().oc("get", "plugins.outrigger.io", "builder", "-o", "jsonpath={.status.pid}").OK())
	if err != nil || pid <= 1 {
		t.Fatalf("the plugin's pid is %d, %v", pid, err)
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	awaitEnd()
}
