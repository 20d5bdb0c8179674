package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/outrigger-project/outrigger/plugins/internal/folder"
	"github.com/outrigger-project/outrigger/plugins/internal/manifest"
)

// Bundled is a plugin whose executable is the running program, so that it needs
// no plugin folder and no second file. In all else it is like any other.
type Bundled struct {
	// Name is a DNS label. A plugin of that name in the folder is not run.
	Name string
	// Args are those with which the program calls plugins.Serve and nothing else.
	Args []string
	// Manifest is what NAME.yaml would hold, such as settings and grants. It may be nil.
	Manifest []byte
}

// bundle is a Bundled that has been checked.
type bundle struct {
	executable string
	args       []string
	manifest   manifest.Manifest
	// tried closes after the first attempt to serve it.
	tried     chan struct{}
	markTried func()
}

func readBundles(all []Bundled) (map[string]*bundle, error) {
	bundles := map[string]*bundle{}
	for _, given := range all {
		if !folder.IsName(given.Name) || bundles[given.Name] != nil {
			return nil, fmt.Errorf("bundle the plugin %q: give it a name of its own, of lower-case letters, digits and '-'", given.Name)
		}
		b, err := readBundle(given)
		if err != nil {
			return nil, fmt.Errorf("bundle the plugin %q: %w", given.Name, err)
		}
		bundles[given.Name] = b
	}
	return bundles, nil
}

func readBundle(given Bundled) (b *bundle, err error) {
	b = &bundle{args: given.Args, tried: make(chan struct{})}
	b.markTried = sync.OnceFunc(func() { close(b.tried) })
	if len(given.Manifest) > 0 {
		if b.manifest, err = manifest.Parse(given.Manifest); err != nil {
			return nil, fmt.Errorf("read its manifest: %w", err)
		}
	}
	if b.manifest.SHA256 != "" {
		return nil, errors.New("a program cannot pin itself; remove sha256 from its manifest")
	}
	b.executable, err = os.Executable()
	return b, err
}

// AwaitBundled returns once Run has served each bundled plugin, or failed to, or ctx has ended.
func (h *Host) AwaitBundled(ctx context.Context) {
	for _, b := range h.bundles {
		select {
		case <-b.tried:
		case <-ctx.Done():
		}
	}
}

// readBundle is read for a plugin that has no files.
func (a *attempt) readBundle() (next *release, policy reading, err error) {
	a.mu.Lock()
	shadowed := a.files.Present()
	a.mu.Unlock()
	if shadowed {
		a.log.Warn("a file in the plugin folder is not run, since the server has a plugin of that name built in; rename or remove it")
	}
	next = &release{Manifest: a.bundle.manifest}
	next.SHA256, err = folder.Checksum(a.bundle.executable)
	return next, legible, err
}
