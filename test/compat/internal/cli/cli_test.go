package cli

import (
	"fmt"
	"strings"
	"testing"
)

var (
	serveFlags = []Flag{
		{Name: "port", Shorthand: "p", Placeholder: "number", Default: "6443", Usage: "one | another"},
		{Name: "quiet", Default: "false", Usage: "say less"},
		{Name: "former", Hidden: true},
	}
	commands = []Command{
		{Path: "outrigger"},
		{Path: "outrigger config", Flags: serveFlags},
		{Path: "outrigger serve", Summary: "Run", Synopsis: "outrigger serve [FLAG]...", Flags: serveFlags},
		{Path: "outrigger user"},
		{Path: "outrigger user add", Flags: []Flag{{Name: "group"}}},
	}
)

func TestCheckUsage_FindsWhatTheProgramLacks(t *testing.T) {
	for line, want := range map[string]string{
		"outrigger serve --port=1 -p 2 [--quiet] --help":      "<nil>",
		"outrigger user add ann --group a | grep --count ann": "<nil>",
		"outrigger serve # unlike --this":                     "<nil>",
		"chown outrigger data --recursive":                    "<nil>",
		"$ bin/outrigger serve --prot 1":                      "outrigger serve has no flag --prot",
		"cat a | outrigger serve -f -":                        "outrigger serve has no flag -f",
		"sudo outrigger user add ann [--port 1]":              "outrigger user add has no flag --port",
		"outrigger user drop ann":                             "outrigger user has no command drop",
		"make && outrigger run":                               "outrigger has no command run",
	} {
		if got := fmt.Sprint(CheckUsage(commands, line)); got != want {
			t.Errorf("CheckUsage(%s) = %s, want %s", line, got, want)
		}
	}
}

func TestReference_ListsEachFlagOnce(t *testing.T) {
	page := Reference(commands)
	for text, want := range map[string]int{
		"| [`outrigger serve`](#outrigger-serve) | Run |\n":      1,
		"| `-p`, `--port NUMBER` | `6443` | one \\| another |\n": 1,
		"| `--quiet` | | say less |\n":                           1,
		"It takes the flags of [`outrigger serve`]":              1,
		"## outrigger user\n":                                    0,
		"--former":                                               0,
	} {
		if got := strings.Count(page, text); got != want {
			t.Errorf("the page has %q %d times, want %d:\n%s", text, got, want, page)
		}
	}
}
