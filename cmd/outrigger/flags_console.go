package main

import (
	"cmp"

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
	return alone("console-url", core.Config{Console: c.Console})
}
