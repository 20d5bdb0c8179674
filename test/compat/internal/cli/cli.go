// Package cli reads the server's tree of commands, and holds the documentation to it.
package cli

import (
	"encoding/json"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

// Command is one command, such as "outrigger user add".
type Command struct {
	Path, Synopsis, Summary string
	Aliases                 []string
	// Flags include those that it inherits, but not --help.
	Flags []Flag
}

// Flag is one flag of a command.
type Flag struct {
	Name, Shorthand string
	// Type is pflag's name for it, and Placeholder what the help calls its value.
	Type, Placeholder string
	// Bare is the value that the flag has if it is given none. If empty, it needs one.
	Default, Bare string
	Usage         string
	Hidden        bool
}

var statedDefault = regexp.MustCompile(`\s*\(default (\S+)\)$`)

// Preset returns the flag's default, which may be known only from its help, or "" if that is a zero.
func (f Flag) Preset() string {
	if !slices.Contains([]string{"", "[]", "false", "0", "0s"}, f.Default) {
		return strings.Trim(f.Default, "[]")
	}
	if stated := statedDefault.FindStringSubmatch(f.Usage); stated != nil {
		return stated[1]
	}
	return ""
}

// The help does not tell a flag's type. So this is the real program with one more file,
// testdata/describe.go, which has it print its tree.
var describer = harness.NewProgram("outrigger-commands", ".", "./cmd/outrigger", "-overlay=test/compat/internal/cli/testdata/overlay.json")

// Load returns the commands that are meant for users, each before those below it.
func Load(t testing.TB) (all []Command) {
	t.Helper()
	cmd := exec.Command(describer.Path(t))
	cmd.Env = []string{} // so that no default is taken from it
	if err := json.Unmarshal([]byte(harness.Run(t, cmd).OK()), &all); err != nil {
		t.Fatalf("parse the commands: %v", err)
	}
	return all
}
