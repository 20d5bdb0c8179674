package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/core"
)

func registerTLSFlags(*pflag.FlagSet, *core.Config) {}

func checkTLSFlags(*core.Config) error { return nil }

func certsCommand() *cobra.Command { return &cobra.Command{Use: "certs", Hidden: true} }
