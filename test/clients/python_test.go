package clients

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

func TestPython_PluginServesAKind(t *testing.T) {
	harness.Installed(t, "protoc")
	dir := harness.PluginDir(t)
	harness.Run(t, exec.Command(filepath.Join(harness.Root(), "examples", "python", "build.sh"), filepath.Join(dir, "banner"))).OK()
	s := harness.Start(t, "--plugin-dir", dir, "--plugin-idle-timeout", "300ms")
	plugins := s.Client(t).Resource("outrigger.io/v1", "Plugin", "plugins", "")
	banners := s.Client(t).Resource("motd.example.com/v1", "Banner", "banners", "")
	plugins.Get("banner").Has(`status: {version: "1.0"}`)

	banners.Create("wide", "spec: {text: "+strings.Repeat("w", 73)+"}").Invalid("spec.text").Mentions("72 characters")
	banners.Add("login", "spec: {text: Grüß dich}")
	banners.Await("login", `status: {file: login.txt, conditions: [{type: Ready, status: "True"}]}`)
	file := filepath.Join(s.DataDir, "plugins", "banner", "login.txt")
	if text, err := os.ReadFile(file); string(text) != "Grüß dich\n" {
		t.Errorf("the banner's file holds %q, %v", text, err)
	}
	s.Kubectl(t, "get", "banners").Is("NAME TEXT login Grüß dich")
	s.AwaitOutput(t, "banner written.*login.txt")

	plugins.Await("banner", "status: {state: Sleeping, restarts: 0}")
	banners.Delete("login").Is(200)
	banners.AwaitGone("login")
	if _, err := os.Stat(file); !os.IsNotExist(err) {
		t.Errorf("the banner's file after its deletion: %v, want it gone", err)
	}
}
