package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
)

func expectStatus(t *testing.T, dataDir string, want int, lines ...string) {
	t.Helper()
	coretest.Eventually(t, func() error {
		output, status := outrigger(t, "status", "--data-dir", dataDir)
		for _, line := range lines {
			if status != want || !regexp.MustCompile(`(?m)^`+line).MatchString(output) {
				return fmt.Errorf("exit status %d, want %d and %s in:\n%s", status, want, line, output)
			}
		}
		return nil
	})
}

func TestStatus_TellsWellFromAilingFromDown(t *testing.T) {
	var broken atomic.Bool
	s := coretest.Start(t, installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		c.ReadinessChecks = append(c.ReadinessChecks, installers.Check{Name: "bus", Ready: func(context.Context) error {
			if broken.Load() {
				return errors.New("it is\n\x1b[31mstuck")
			}
			return nil
		}})
		return nil, nil
	}))
	expectStatus(t, s.DataDir, 0, `server +v1.*at `+s.URL(), `health +live and ready`, `store +\d`, `peer \S+ +Alive, .*this server`, `certificate client CA +key \w{12}`)
	broken.Store(true)
	expectStatus(t, s.DataDir, 2, `health +live, but not ready\n  PROBLEM +\S*bus: it is \[31mstuck`)

	var parts []core.PartStatus
	output, status := outrigger(t, "status", "--json", "--data-dir", s.DataDir)
	if err := json.Unmarshal([]byte(output), &parts); err != nil || status != 2 || parts[1].Part != "health" || len(parts[1].Problems) != 1 {
		t.Errorf("--json gives %s, %v, exit status %d", output, err, status)
	}
	s.Close()
	expectStatus(t, s.DataDir, 3, `outrigger: no server is running on`)
}

func TestStatus_NamesABrokenPluginAndABrokenManifest(t *testing.T) {
	plugins, manifest := filepath.Join(t.TempDir(), "plugins"), configFile(t, "kind: [")
	if err := errors.Join(os.Mkdir(plugins, 0o700), os.WriteFile(filepath.Join(plugins, "lamp"), []byte("#!/bin/sh\nexit 7\n"), 0o700)); err != nil {
		t.Fatal(err)
	}
	s := coretest.StartConfig(t, core.Config{PluginDir: plugins, ManifestDir: filepath.Dir(manifest)})
	expectStatus(t, s.DataDir, 2, `health +live and ready`, `plugin lamp +Failed.*\n  PROBLEM .*exit status 7`,
		`manifests +0 applied.*\n  PROBLEM +`+regexp.QuoteMeta(manifest)+`: line 1`)
}
