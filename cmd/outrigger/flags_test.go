package main

import (
	"maps"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/core"
)

func parse(args ...string) (core.Config, error) {
	var flags serveFlags
	set := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	flags.register(set)
	if err := set.Parse(append([]string{"--data-dir=data"}, args...)); err != nil {
		return core.Config{}, err
	}
	return flags.config()
}

func TestFlags_AreNamedInTheirErrors(t *testing.T) {
	for _, arg := range []string{
		"--data-dir=", "--bind-address=localhost", "--secure-port=70000", "--secure-port=-1", "--advertise-address=0.0.0.0",
		"--cors-allowed-origins=(", "--max-requests-inflight=-1", "--request-timeout=0s", "--plugin-idle-timeout=-1s",
		"--controllers=off", "--runtime-config=v1=maybe", "--runtime-config=api/nightly", "--runtime-config=apps",
		"--service-cluster-ip-range=10.0.0.1",
	} {
		flag, _, _ := strings.Cut(arg, "=")
		if _, err := parse(arg); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s: error = %v, want one that names the flag", arg, err)
		}
	}
}

func TestFlags_LiftABoundAtZero(t *testing.T) {
	c, err := parse("--secure-port=0", "--max-requests-inflight=0", "--plugin-idle-timeout=0")
	if err != nil || c.SecurePort != core.AnyPort || c.MaxRequestsInFlight >= 0 || c.PluginIdleTimeout >= 0 {
		t.Errorf("config = %+v, %v", c, err)
	}
}

func TestFlags_ReadRuntimeConfigAsKubernetesDoes(t *testing.T) {
	c, err := parse("--runtime-config=api/all=false, v1 = true", "--runtime-config=example.com/v2")
	if want := map[string]bool{"api/all": false, "v1": true, "example.com/v2": true}; err != nil || !maps.Equal(c.RuntimeConfig, want) {
		t.Errorf("RuntimeConfig = %v, %v; want %v", c.RuntimeConfig, err, want)
	}
}

func TestShellWord_KeepsAPathOneWord(t *testing.T) {
	for path, want := range map[string]string{"data/admin.kubeconfig": "data/admin.kubeconfig", "my data/$x": "'my data/$x'", "it's": `'it'\''s'`} {
		if got := shellWord(path); got != want {
			t.Errorf("shellWord(%q) = %s, want %s", path, got, want)
		}
	}
}

func TestFlags_NameWhatWasMeant(t *testing.T) {
	for args, want := range map[string]string{
		"config --max-store-sise 1":                 "did you mean --max-store-size?",
		"backup -data-dir d b.tar":                  "did you mean --data-dir?",
		"config --nonsense":                         "see outrigger config --help",
		"config --data-dir --recover=auto":          "--data-dir has no value; give one before --recover",
		"config --data-dir d --recover --profiling": "--recover has no value",
		"compact --data-dir --drop-damaged":         "--data-dir has no value",
	} {
		if output, status := outrigger(t, strings.Fields(args)...); status != 1 || !strings.Contains(output, want) {
			t.Errorf("%s gives %q, want %q", args, output, want)
		}
	}
}
