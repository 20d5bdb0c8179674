package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// What is off can cost something in two ways: by what its packages do when the
// program starts, and by being handed to the server.
func TestOpenShift_CostsNothingWhileOff(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, "-test.run=^$")
	cmd.Env = append(cmd.Environ(), "GODEBUG=inittrace=1")
	trace, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(trace), "init net/http @") {
		t.Fatalf("trace the start: %v\n%s", err, trace)
	}
	for line := range strings.Lines(string(trace)) {
		if strings.Contains(line, "/installers/openshift") && !strings.Contains(line, " 0 bytes") {
			t.Errorf("a package allocates at start: %s", line)
		}
	}

	if cfg, err := parse(); err != nil || len(cfg.Installers)+len(cfg.BundledPlugins) > 0 {
		t.Errorf("with no flag there are the installers %v and the plugins %v (%v)", cfg.Installers, cfg.BundledPlugins, err)
	}
}

func TestOpenShift_IsHandedItsSettings(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("OPENSHIFT_DEFAULT_REGISTRY", "registry.example.com:5000")
	if err := os.WriteFile("users", []byte("alice:$2b$05$outriggeroutriggeroutuCRRxI.97ZTXOgZtmIR7hD5yQP7a38P.\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := parse("--enable=openshift", "--htpasswd-file=users", "--disable-osapi")
	if err != nil || len(cfg.BundledPlugins) != 1 || len(cfg.Installers) != 1 {
		t.Fatalf("got the plugins %v and the installers %v (%v), want openshift and workloads", cfg.BundledPlugins, cfg.Installers, err)
	}
	absolute, _ := filepath.Abs("users")
	for _, want := range []string{absolute, "registry.example.com:5000", `"DisableOSAPI":true`} {
		if manifest := string(cfg.BundledPlugins[0].Manifest); !strings.Contains(manifest, want) {
			t.Errorf("the manifest lacks %s: %s", want, manifest)
		}
	}
	if _, err := parse("--enable=openshift", "--htpasswd-file=missing"); err == nil || !strings.HasPrefix(err.Error(), "--htpasswd-file") {
		t.Errorf("with a missing file: %v", err)
	}
}
