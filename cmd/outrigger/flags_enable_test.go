package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/installers"
)

func TestEnable_ChoosesTheResources(t *testing.T) {
	for args, want := range map[string]string{
		"--enable=":                        "",
		"--enable=search":                  "clusters proxying resourceregistries search",
		"--enable=search, --enable=search": "clusters proxying resourceregistries search",
		"--enable=search --disable-search": "clusters proxying resourceregistries",
		"--enable=search --disable-proxy":  "clusters resourceregistries search",
	} {
		cfg, err := parse(strings.Fields(args)...)
		if err != nil {
			t.Fatalf("%s: %v", args, err)
		}
		var c installers.Container
		c.Client = installers.NewClient(nil)
		for _, installer := range cfg.Installers {
			if _, err := installer.InstallAPI(t.Context(), &c); err != nil {
				t.Fatalf("%s: %v", args, err)
			}
		}
		var plurals []string
		for _, r := range c.Resources {
			plurals = append(plurals, r.Plural)
		}
		if slices.Sort(plurals); strings.Join(plurals, " ") != want {
			t.Errorf("%s installs %q, want %q", args, plurals, want)
		}
	}
}

func TestEnable_SaysWhatToDo(t *testing.T) {
	for arg, want := range map[string]string{
		"--enable=search,find":  `--enable has "find", which is no optional API; the choices are: openshift, search, workloads`,
		"--disable-oapi":        "--disable-oapi has no effect without --enable openshift; add that, or remove this flag",
		"--htpasswd-file=users": "--htpasswd-file has no effect without --enable openshift; add that, or remove this flag",
		"--disable-search":      "--disable-search has no effect without --enable search; add that, or remove this flag",
		"--disable-proxy":       "--disable-proxy has no effect without --enable search; add that, or remove this flag",
	} {
		if _, err := parse(arg); err == nil || err.Error() != want {
			t.Errorf("%s: error = %v, want %s", arg, err, want)
		}
	}
}
