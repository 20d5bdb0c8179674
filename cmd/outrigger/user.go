package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/core"
)

func registerIdentityFlags(*pflag.FlagSet, *core.Config) {}

func checkIdentityFlags(*core.Config) error { return nil }

func userCommand() *cobra.Command { return &cobra.Command{Use: "user", Hidden: true} }
