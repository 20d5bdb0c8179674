package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/core"
)

func registerEtcdFlags(*pflag.FlagSet, *core.EtcdConfig) {}

func migrateCommand() *cobra.Command { return &cobra.Command{Use: "migrate", Hidden: true} }
