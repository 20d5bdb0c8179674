package main

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/search"
)

// optionalFlags choose the optional installers.
type optionalFlags struct {
	set     *pflag.FlagSet
	enabled []string
	search  search.Config
}

func (f *optionalFlags) register(set *pflag.FlagSet) {
	f.set = set
	set.StringSliceVar(&f.enabled, "enable", nil, "optional `APIs` to serve: search")
	set.BoolVar(&f.search.DisableSearch, "disable-search", false, "with --enable search, leave out the resource search")
	set.BoolVar(&f.search.DisableProxy, "disable-proxy", false, "with --enable search, leave out the resource proxying")
}

func (f *optionalFlags) installers() (_ []installers.APIInstaller, err error) {
	var searches bool
	for _, name := range f.enabled {
		switch strings.TrimSpace(name) {
		case "":
		case "search":
			searches = true
		default:
			return nil, fmt.Errorf("--enable has %q, which is no optional API; the choices are: search", name)
		}
	}
	if !searches {
		for _, flag := range []string{"disable-search", "disable-proxy"} {
			if f.set.Changed(flag) {
				return nil, fmt.Errorf("--%s has no effect without --enable search; add that, or remove this flag", flag)
			}
		}
		return nil, nil
	}
	if f.search.RequestTimeout, err = f.set.GetDuration("request-timeout"); err != nil {
		return nil, err
	}
	return []installers.APIInstaller{search.New(f.search)}, nil
}
