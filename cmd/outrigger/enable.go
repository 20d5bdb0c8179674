package main

import (
	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/installers"
)

// optionalFlags choose the optional installers.
type optionalFlags struct{}

func (f *optionalFlags) register(*pflag.FlagSet) {}

func (f *optionalFlags) installers() ([]installers.APIInstaller, error) { return nil, nil }
