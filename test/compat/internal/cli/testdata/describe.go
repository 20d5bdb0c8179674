// overlay.json adds this file to cmd/outrigger, which then prints its commands as []cli.Command.
package main

import (
	"encoding/json"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func init() {
	root := rootCommand()
	root.CompletionOptions.HiddenDefaultCmd = false // scripts call it, though the help leaves it out
	root.InitDefaultCompletionCmd()
	if err := json.NewEncoder(os.Stdout).Encode(describeTree(root)); err != nil {
		panic(err)
	}
	os.Exit(0)
}

func describeTree(cmd *cobra.Command) []map[string]any {
	var flags []map[string]any
	describe := func(f *pflag.Flag) {
		placeholder, usage := pflag.UnquoteUsage(f)
		flags = append(flags, map[string]any{
			"Name": f.Name, "Shorthand": f.Shorthand, "Type": f.Value.Type(), "Placeholder": placeholder,
			"Default": f.DefValue, "Bare": f.NoOptDefVal, "Usage": usage, "Hidden": f.Hidden,
		})
	}
	cmd.LocalFlags().VisitAll(describe)
	cmd.InheritedFlags().VisitAll(describe)
	cmd.DisableFlagsInUseLine = true
	all := []map[string]any{{"Path": cmd.CommandPath(), "Synopsis": cmd.UseLine(), "Summary": cmd.Short, "Aliases": cmd.Aliases, "Flags": flags}}
	for _, child := range cmd.Commands() {
		if !child.Hidden {
			all = append(all, describeTree(child)...)
		}
	}
	return all
}
