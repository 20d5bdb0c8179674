package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/core"
)

func registerEncryptionFlags(*pflag.FlagSet, *core.Config) {}

func checkEncryptionFlags(*core.Config) error { return nil }

func keysCommand() *cobra.Command { return &cobra.Command{Use: "keys", Hidden: true} }
