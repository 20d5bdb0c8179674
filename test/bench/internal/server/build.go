package server

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/outrigger-project/outrigger/internal/checkout"
)

// Home is the folder for the programs that are built and, by default, the servers' data.
// It lies in the repository, since the temporary folder is often not on a disk.
func Home() string { return filepath.Join(checkout.Root(), "bin", "bench") }

// InstallPlugin builds the example plugin netconfig, and copies it to a new folder for --plugin-dir.
func InstallPlugin(ctx context.Context, dir string) error {
	path, err := program{name: "netconfig", module: ".", pkg: "./examples/netconfig", tags: releaseTags}.build(ctx)
	if err != nil {
		return err
	}
	executable, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "netconfig"), executable, 0o700)
}

// releaseTags are those of `make build`.
const releaseTags = "grpcnotrace"

// program is a main package of one of the repository's modules.
type program struct {
	name, module, pkg, tags string
	cgo                     bool
}

// build strips the program, as a release would.
func (p program) build(ctx context.Context) (string, error) {
	path := filepath.Join(Home(), p.name)
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-trimpath", "-ldflags=-s -w", "-tags="+p.tags, "-o", path, p.pkg)
	cmd.Dir = filepath.Join(checkout.Root(), p.module)
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	if p.cgo {
		cmd.Env = append(cmd.Env, "CGO_ENABLED=1")
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", p.name, err, out)
	}
	return path, nil
}

// unless builds the program if no finished one is named.
func (p program) unless(ctx context.Context, finished string) (string, error) {
	if finished == "" {
		return p.build(ctx)
	}
	if _, err := os.Stat(finished); err != nil {
		return "", fmt.Errorf("find %s: %w", p.name, err)
	}
	return filepath.Abs(finished)
}
