package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/outrigger-project/outrigger/core"
)

func certsCommand() *cobra.Command {
	list := &cobra.Command{Use: "list --data-dir DIR", Short: "List the CAs and their keys", Args: arguments()}
	viaAdmin(list, func(ctx context.Context, server *core.Admin, _ []string, out io.Writer) error {
		return printCAs(ctx, server, out)
	})
	rotate := &cobra.Command{Use: "rotate", Short: "Give a CA a new key, with an overlap"}
	group(rotate,
		rotationStep("begin", "Give a CA a new key, and keep trusting the old one", (*core.Admin).BeginRotation),
		rotationStep("finish", "Drop a CA's old key, which ends all that depends on it", (*core.Admin).FinishRotation),
		rotationStep("cancel", "Drop a CA's new key, and go back to the old one", (*core.Admin).CancelRotation),
	)
	certs := &cobra.Command{Use: "certs", Short: "Manage the certificate authorities: serving, client and service"}
	group(certs, list, rotate)
	return certs
}

func rotationStep(name, short string, take func(*core.Admin, context.Context, core.CA) error) *cobra.Command {
	step := &cobra.Command{Use: name + " serving|client|service --data-dir DIR", Short: short, Args: arguments("the CA's name")}
	viaAdmin(step, func(ctx context.Context, server *core.Admin, args []string, out io.Writer) error {
		if err := take(server, ctx, core.CA(args[0])); err != nil {
			return err
		}
		return printCAs(ctx, server, out)
	})
	return step
}

func printCAs(ctx context.Context, server *core.Admin, out io.Writer) error {
	all, err := server.CAs(ctx)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "CA\tKEY\tNEXT KEY\tSTATE")
	for _, ca := range all {
		state := "in use"
		if ca.NextKey != "" {
			state = "rotating"
		} else if ca.Key == "" {
			state = "not needed yet"
		}
		fmt.Fprintf(table, "%s\t%.12s\t%.12s\t%s\n", ca.Name, cmp.Or(ca.Key, "-"), cmp.Or(ca.NextKey, "-"), cmp.Or(ca.Problem, state))
	}
	return table.Flush()
}
