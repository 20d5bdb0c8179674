package imports

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

const maxServerSize = 50 << 20

func TestServer_IsSmall(t *testing.T) {
	t.Parallel()
	size, links := link(t, "./cmd/outrigger")
	if size > maxServerSize {
		t.Errorf("the stripped server has %.1f MiB, and may have %d", float64(size)/(1<<20), maxServerSize>>20)
	}
	if chain := links.toMethodLookup(); chain != nil {
		t.Errorf("the server looks up methods by reflection, so the linker keeps them all:\n%s", strings.Join(chain, "\n← "))
	}
}

func TestPlugin_LosesItsUnusedMethods(t *testing.T) {
	t.Parallel()
	_, links := link(t, "./examples/netconfig")
	if chain := links.toMethodLookup(); chain != nil {
		t.Errorf("a plugin looks up methods by reflection, so the linker keeps them all:\n%s", strings.Join(chain, "\n← "))
	}
}

func TestLinks_AMethodLookupIsFound(t *testing.T) {
	t.Parallel()
	source := filepath.Join(t.TempDir(), "main.go")
	const program = `package main; import ("os"; "text/template"); func main() { template.New("").Execute(os.Stdout, nil) }`
	if err := os.WriteFile(source, []byte(program), 0o600); err != nil {
		t.Fatal(err)
	}
	_, links := link(t, source)
	if chain := strings.Join(links.toMethodLookup(), " "); !strings.HasPrefix(chain, "text/template.") || !strings.Contains(chain, " main.main ") {
		t.Errorf("chain = %q, want one from text/template to main.main", chain)
	}
}

// links is the linker's account of why it kept each symbol, in lines of "user -> used".
type links string

// link builds a program as make build does.
func link(t *testing.T, pkg string) (size int64, _ links) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	cmd := exec.Command("go", "build", "-tags=grpcnotrace", "-ldflags=-s -w -dumpdep", "-o", path, pkg)
	cmd.Dir, cmd.Env = harness.Root(), append(os.Environ(), "CGO_ENABLED=0")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("build %s: %v\n%s", pkg, err, out[max(0, len(out)-4096):])
	}
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	return info.Size(), links(out)
}

// toMethodLookup returns the first function that calls reflect's Method or
// MethodByName, followed by those through which it was reached.
func (l links) toMethodLookup() (chain []string) {
	users := map[string]string{}
	name := func(symbol string) string {
		symbol, _, _ = strings.Cut(strings.TrimSpace(symbol), " <")
		return symbol
	}
	for line := range strings.Lines(string(l)) {
		user, used, _ := strings.Cut(line, " -> ")
		if users[name(used)] == "" {
			users[name(used)] = name(user)
		}
		if strings.Contains(used, "<ReflectMethod>") {
			for symbol := name(used); symbol != "" && len(chain) < 50; symbol = users[symbol] {
				chain = append(chain, symbol)
			}
			return chain
		}
	}
	return nil
}
