package scaffold_test

import (
	"go/format"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/scaffold"
)

const checkout = "../../../.."

func TestNew_WritesAModuleThatPassesItsTestAtOnce(t *testing.T) {
	parent := t.TempDir()
	var out strings.Builder
	if err := scaffold.New(&out, parent, "door-bell", checkout); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(out.String(), "DoorBell") {
		t.Errorf("the output does not name the kind:\n%s", &out)
	}
	dir := filepath.Join(parent, "door-bell")
	for _, name := range []string{"main.go", "main_test.go"} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if formatted, _ := format.Source(text); err != nil || string(formatted) != string(text) {
			t.Errorf("%s is not as gofmt would leave it: %v", name, err)
		}
	}
	test := exec.CommandContext(t.Context(), "go", "test", "-mod=readonly", "-v")
	test.Dir, test.Env = dir, append(os.Environ(), "GOWORK=off")
	if output, err := test.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: TestDoorBell") {
		t.Fatalf("go test: %v\n%s", err, output)
	}
}

func TestNew_FindsTheCheckoutAroundIt(t *testing.T) {
	parent := t.TempDir()
	if err := scaffold.New(io.Discard, parent, "bell", ""); err != nil {
		t.Fatal(err)
	}
	want, _ := filepath.Abs(checkout)
	if mod, err := os.ReadFile(filepath.Join(parent, "bell", "go.mod")); !strings.Contains(string(mod), `=> "`+want+`"`) {
		t.Errorf("go.mod does not lead to %s: %v\n%s", want, err, mod)
	}
}

func TestNew_RefusesAndLeavesNothing(t *testing.T) {
	source, _ := filepath.Abs(checkout)
	other := t.TempDir()
	if err := os.WriteFile(filepath.Join(other, "go.mod"), []byte("module example.com/other\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	for name, tc := range map[string]struct{ name, source, want string }{
		"a name that is a path":  {"../bell", source, "lower-case letters"},
		"a name with capitals":   {"Bell", source, "lower-case letters"},
		"a name that is taken":   {"taken", source, "exists already"},
		"a source that is empty": {"bell", t.TempDir(), "not a checkout"},
		"some other module":      {"bell", other, "example.com/other"},
		"no source in sight":     {"bell", "", "--source"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			if err := os.Mkdir("taken", 0o755); err != nil {
				t.Fatal(err)
			}
			if err := scaffold.New(io.Discard, ".", tc.name, tc.source); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("New = %v, want %q", err, tc.want)
			}
			if entries, _ := os.ReadDir("."); len(entries) != 1 {
				t.Errorf("the folder holds %v, want only what was there", entries)
			}
		})
	}
}
