package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/outrigger-project/outrigger/core"
)

func userCommand() *cobra.Command {
	add := &cobra.Command{Use: "add NAME [--group GROUP]... --data-dir DIR", Short: "Print a kubeconfig for a user, which works until it is revoked", Args: arguments("NAME")}
	groups := add.Flags().StringSlice("group", nil, "a `group` of the user's; repeat it for more")
	viaAdmin(add, func(ctx context.Context, server *core.Admin, args []string, out io.Writer) error {
		for i, group := range *groups {
			(*groups)[i] = strings.TrimSpace(group)
		}
		kubeconfig, err := server.AddUser(ctx, args[0], *groups)
		if err == nil {
			_, err = out.Write(kubeconfig)
		}
		return err
	})
	revoke := &cobra.Command{Use: "revoke NAME --data-dir DIR", Short: "Withdraw a user's certificates; for admin, admin.kubeconfig is made anew", Args: arguments("NAME")}
	viaAdmin(revoke, func(ctx context.Context, server *core.Admin, args []string, out io.Writer) error {
		count, err := server.RevokeUser(ctx, args[0])
		if err == nil {
			_, err = fmt.Fprintf(out, "revoked %s (certificates: %d)\n", args[0], count)
		}
		return err
	})
	list := &cobra.Command{Use: "list --data-dir DIR", Short: "List the certificates in force", Args: arguments()}
	viaAdmin(list, listUsers)
	user := &cobra.Command{Use: "user", Short: "Give people access, and withdraw it"}
	group(user, add, revoke, list)
	return user
}

func listUsers(ctx context.Context, server *core.Admin, _ []string, out io.Writer) error {
	certificates, err := server.Users(ctx)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "NAME\tGROUPS\tISSUED")
	for _, c := range certificates {
		fmt.Fprintf(table, "%s\t%s\t%s\n", c.Name, cmp.Or(strings.Join(c.Groups, ","), "<none>"), c.Issued.Format(time.RFC3339))
	}
	return table.Flush()
}
