package surface

import (
	"cmp"

	"github.com/outrigger-project/outrigger/test/compat/internal/cli"
)

// Commands describes a program's commands and flags. Their help is for people, and is left out.
func Commands(all []cli.Command) Facts {
	f := Facts{}
	for _, c := range all {
		f.Add(c.Path, "command")
		for _, alias := range c.Aliases {
			f.Add(c.Path, "alias %s", alias)
		}
		for _, flag := range c.Flags {
			subject := c.Path + " --" + flag.Name
			f.Add(subject, "%s, default %s", flag.Type, cmp.Or(flag.Preset(), "unset"))
			if flag.Shorthand != "" {
				f.Add(subject, "short -%s", flag.Shorthand)
			}
			if flag.Bare != "" && flag.Type != "bool" {
				f.Add(subject, "without a value %s", flag.Bare)
			}
		}
	}
	return f
}
