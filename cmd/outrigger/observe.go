package main

import (
	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/core"
)

func registerObserverFlags(*pflag.FlagSet, *core.Config) {}

func checkObserverFlags(*core.Config) error { return nil }
