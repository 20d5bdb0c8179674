package main

import (
	"github.com/spf13/cobra"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/scaffold"
)

func pluginCommand() *cobra.Command {
	var source string
	create := &cobra.Command{
		Use:   "new NAME",
		Short: "Write the Go module of a new plugin into the folder NAME",
		Args:  arguments("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return scaffold.New(cmd.OutOrStdout(), ".", args[0], source)
		},
	}
	create.Flags().StringVar(&source, "source", "", "the Outrigger `checkout` to build against (default: the one around this program)")
	plugin := &cobra.Command{Use: "plugin", Short: "Write plugins"}
	group(plugin, create, openshiftCommand())
	return plugin
}
