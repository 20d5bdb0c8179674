package imports

import (
	"flag"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

var update = flag.Bool("update", false, "rewrite "+dependencyFile)

const (
	dependencyFile = "dependencies.txt"
	updateCommand  = "cd test && go test ./imports -run TestDependencies -update"
	dependencyHead = "# The modules that the server links, and those that every plugin does, on linux/amd64.\n" +
		"# Their versions are in go.mod. To update: " + updateCommand + "\n"
)

// The list makes a new dependency show in review, even one that go.mod already has for
// a test, or for the other program.
func TestDependencies_AreThoseOnTheList(t *testing.T) {
	linked := slices.Concat(modules(t, "plugin", "./plugins"), modules(t, "server", "./cmd/outrigger"))
	if *update {
		harness.Must(t, os.WriteFile(dependencyFile, []byte(dependencyHead+strings.Join(linked, "\n")+"\n"), 0o644))
	}
	text, err := os.ReadFile(dependencyFile)
	harness.Must(t, err)
	listed := strings.Split(strings.TrimSpace(strings.TrimPrefix(string(text), dependencyHead)), "\n")
	if changes := slices.Concat(missing("+ ", linked, listed), missing("- ", listed, linked)); len(changes) > 0 {
		t.Errorf("what is linked differs from %s:\n%s\nIf that is meant, commit the result of: %s", dependencyFile, strings.Join(changes, "\n"), updateCommand)
	}
}

// modules returns a line such as "server go.etcd.io/bbolt" for each other module that pkg
// links in a release, in order.
func modules(t *testing.T, program, pkg string) (lines []string) {
	t.Helper()
	cmd := exec.Command("go", "list", "-deps", "-tags=grpcnotrace", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}", pkg)
	cmd.Dir, cmd.Env = harness.Root(), append(os.Environ(), "GOOS=linux", "GOARCH=amd64", "CGO_ENABLED=0")
	var complaints strings.Builder // kept apart, since downloads are reported there too
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &complaints)
	}
	for path := range strings.FieldsSeq(string(out)) {
		lines = append(lines, program+" "+path)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// missing returns, behind a mark, each of lines that is not among others.
func missing(mark string, lines, others []string) (marked []string) {
	for _, line := range lines {
		if !slices.Contains(others, line) {
			marked = append(marked, mark+line)
		}
	}
	return marked
}
