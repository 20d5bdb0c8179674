package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/core"
)

func registerPeerFlags(*pflag.FlagSet, *core.PeersConfig) {}

func peerCommand() *cobra.Command { return &cobra.Command{Use: "peer", Hidden: true} }
