package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers/console"
)

type consoleFlags struct {
	url      string
	disabled bool
}

func (f *consoleFlags) register(set *pflag.FlagSet) {
	set.StringVar(&f.url, "console-url", "", "the `URL` of a console of your own, to which a browser that asks for / is sent")
	set.BoolVar(&f.disabled, "disable-console", false, "leave out the built-in web console")
}

func (f *consoleFlags) apply(c *core.Config) error {
	c.Console.URL = f.url
	if !f.disabled {
		c.UnprotectedInstallers = append(c.UnprotectedInstallers, console.New())
		c.Console = core.ConsoleConfig{URL: cmp.Or(f.url, console.Path), LinkURL: console.Path}
	}
	if _, err := (core.Config{DataDir: c.DataDir, Console: c.Console}).Complete(); err != nil {
		return fmt.Errorf("--console-url: %w", err)
	}
	return nil
}

func consoleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "console --data-dir DIR",
		Short: "Print a one-time link that signs a browser in to the web console, as admin",
		Args:  arguments(),
	}
	viaAdmin(cmd, func(ctx context.Context, server *core.Admin, _ []string, out io.Writer) error {
		link, err := server.ConsoleLink(ctx)
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.ErrOrStderr(), "Open this link within 5 minutes. It signs one browser in, as admin:")
		_, err = fmt.Fprintln(out, link)
		return err
	})
	return cmd
}
