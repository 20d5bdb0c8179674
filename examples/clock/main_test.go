package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
)

func TestClock_WritesItsFile(t *testing.T) {
	server := coretest.StartConfig(t, core.Config{PluginDir: coretest.BuildPlugins(t, ".")})
	clocks := installers.ClientFor[installers.Object[Clock, ClockStatus]](server.Client(), "time.example.com/v1", "clocks")

	clock := &installers.Object[Clock, ClockStatus]{}
	clock.Name = "main"
	for _, bad := range []string{"noon", "fe80::1%eth0\nserver other"} {
		clock.Spec.Server = bad
		if _, err := clocks.Create(t.Context(), clock); err == nil || !strings.Contains(err.Error(), "must be an IP address") {
			t.Errorf("Create with the server %q = %v, want the plugin's refusal", bad, err)
		}
	}

	clock.Spec.Server = "192.0.2.1"
	if _, err := clocks.Create(t.Context(), clock); err != nil {
		t.Fatal(err)
	}
	if got := coretest.WaitReady(t, clocks, "main").Status.Applied; got != "192.0.2.1" {
		t.Errorf("status.applied = %q", got)
	}
	if text, err := os.ReadFile(filepath.Join(server.DataDir, "plugins", "clock", "main.conf")); string(text) != "server 192.0.2.1\n" {
		t.Errorf("main.conf holds %q, %v", text, err)
	}
}
