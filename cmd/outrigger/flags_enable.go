package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers/search"
	"github.com/outrigger-project/outrigger/installers/workloads"
)

// optionalFlags choose the optional APIs.
type optionalFlags struct {
	enabled []string
	// own holds the flags that belong to an API, by its name.
	own       map[string]*pflag.FlagSet
	search    search.Config
	openshift openshiftSettings
}

const optionalAPIs = "openshift, search, workloads"

func (f *optionalFlags) register(set *pflag.FlagSet) {
	set.StringSliceVar(&f.enabled, "enable", nil, "optional `APIs` to serve: "+optionalAPIs)
	f.own = map[string]*pflag.FlagSet{}
	declare := func(api string, register func(*pflag.FlagSet)) {
		own := pflag.NewFlagSet(api, pflag.ContinueOnError)
		own.SortFlags = false
		register(own)
		own.VisitAll(func(flag *pflag.Flag) { flag.Usage = "with --enable " + api + ", " + flag.Usage })
		set.AddFlagSet(own)
		f.own[api] = own
	}
	declare("search", func(set *pflag.FlagSet) {
		set.BoolVar(&f.search.DisableSearch, "disable-search", false, "leave out the resource search")
		set.BoolVar(&f.search.DisableProxy, "disable-proxy", false, "leave out the resource proxying")
	})
	declare("openshift", f.openshift.register)
}

// apply adds the chosen APIs to c.
func (f *optionalFlags) apply(c *core.Config) error {
	on, err := f.chosen()
	if err != nil {
		return err
	}
	if on["workloads"] || on["openshift"] {
		c.Installers = append(c.Installers, workloads.New(workloads.Config{}))
	}
	if on["search"] {
		f.search.RequestTimeout = c.RequestTimeout
		c.Installers = append(c.Installers, search.New(f.search))
	}
	if on["openshift"] {
		plugin, err := f.openshift.plugin()
		c.BundledPlugins = append(c.BundledPlugins, plugin)
		return err
	}
	return nil
}

// chosen refuses a flag of an API that is not chosen.
func (f *optionalFlags) chosen() (on map[string]bool, err error) {
	on = map[string]bool{}
	choices := strings.Split(optionalAPIs, ", ")
	for _, name := range f.enabled {
		if name = strings.TrimSpace(name); name != "" && !slices.Contains(choices, name) {
			return nil, fmt.Errorf("--enable has %q, which is no optional API; the choices are: %s", name, optionalAPIs)
		}
		on[name] = true
	}
	for _, api := range choices {
		if own := f.own[api]; own != nil && !on[api] {
			own.VisitAll(func(flag *pflag.Flag) {
				if flag.Changed && err == nil {
					err = fmt.Errorf("--%s has no effect without --enable %s; add that, or remove this flag", flag.Name, api)
				}
			})
		}
	}
	return on, err
}
