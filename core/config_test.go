package core_test

import (
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/installers"
)

func TestComplete_FillsInSafeDefaultsOnce(t *testing.T) {
	cfg, err := core.Config{DataDir: "data"}.Complete()
	if err == nil {
		cfg, err = cfg.Complete()
	}
	if err != nil || cfg.BindAddress != "127.0.0.1" || cfg.SecurePort != 6443 || cfg.Controllers != core.ControllersOn {
		t.Errorf("Complete = %+v, %v", cfg, err)
	}
}

func TestComplete_RefusesWhatCouldNotBeHonoured(t *testing.T) {
	for name, tc := range map[string]struct {
		cfg  core.Config
		want string
	}{
		"a port for a handler": {core.Config{HandlerOnly: true, SecurePort: 8443}, "HandlerOnly rules out"},
		"a nil installer":      {core.Config{Installers: []installers.APIInstaller{nil}}, "holds nil"},
		"a nil filter":         {core.Config{Filters: []filters.Filter{nil}}, "holds nil"},
	} {
		tc.cfg.DataDir = "data"
		if _, err := tc.cfg.Complete(); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: Complete = %v, want %q", name, err, tc.want)
		}
	}
}
