// Package host runs the plugins in a folder. It starts, supervises, upgrades and
// stops their processes, and hands each to the server as an APIInstaller whose
// functions call the plugin. Package core uses it; an embedder only sets
// core.Config.PluginDir.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins/internal/folder"
	"github.com/outrigger-project/outrigger/plugins/internal/sandbox"
)

// Config configures a Host.
type Config struct {
	// Dir holds the executables, and each one's NAME.yaml. Empty means no plugins.
	Dir string
	// Bundled are further plugins, which this program serves itself.
	Bundled []Bundled
	// StateDir is the host's own folder, directly inside the server's data
	// folder. A plugin's working directory is StateDir/NAME.
	StateDir string
	// IdleTimeout, if positive, stops a plugin that has been idle for that long.
	IdleTimeout time.Duration
	// ShutdownGrace, if positive, cuts the plugins' cleanups short that long after
	// Run's context has ended.
	ShutdownGrace time.Duration
	// Log gets the plugins' output too. The default is slog.Default.
	Log *slog.Logger
	// Server is where the plugins are installed.
	Server Server
}

// Server is what a Host needs of the server. All of it is required.
type Server struct {
	// Install adds a plugin's APIs, or replaces them atomically. If it fails,
	// the old ones stay.
	Install func(context.Context, Installation) error
	// Uninstall withdraws a plugin's APIs. It keeps its objects and its groups.
	Uninstall func(ctx context.Context, name string) error
	// Owners returns, for each API group that a plugin owns, that plugin's name.
	Owners func() map[string]string
	// Release frees the groups of a plugin that is not installed.
	Release func(ctx context.Context, name string) error
	// Handler serves the API to a plugin, as system:plugin:NAME. A request with
	// the header "Outrigger-As-Caller: true" acts as the user in its context.
	Handler func(name string) http.Handler
}

// Installation is one release of a plugin, as the server is to install it.
type Installation struct {
	// Name is the plugin's.
	Name string
	// SHA256 is the checksum of its executable, in hex.
	SHA256 string
	// Installer adds its APIs, whose functions call its process.
	Installer installers.APIInstaller
	// Unprotected holds the paths of the routes that skip authentication.
	Unprotected []string
}

// timing holds the host's intervals.
type timing struct {
	// What cannot be read yet is tried every scan. A change counts once it has
	// lasted for settle, and a removal once it has lasted for linger.
	scan, settle, linger time.Duration
	// A process has start to describe itself, stop to clean up, and pulse to answer a ping.
	start, stop, pulse time.Duration
	// The pause before a restart doubles from minPause to maxPause. A process
	// that lives for maxPause resets it.
	minPause, maxPause time.Duration
	// A write to a Plugin waits for its effect no longer than heed.
	heed time.Duration
}

func defaultTiming() timing {
	return timing{
		scan: 500 * time.Millisecond, settle: 100 * time.Millisecond, linger: 2 * time.Second,
		start: 10 * time.Second, stop: 3 * time.Second, pulse: 2 * time.Second,
		minPause: 100 * time.Millisecond, maxPause: 30 * time.Second,
		heed: 5 * time.Second,
	}
}

func (t timing) after(pause time.Duration) time.Duration {
	return min(max(2*pause, t.minPause), t.maxPause)
}

// Host runs plugins. It is also the APIInstaller of the virtual kind Plugin,
// which shows and steers them.
type Host struct {
	cfg     Config
	timing  timing
	roster  *roster
	settled chan struct{}
	bundles map[string]*bundle
	// patience is set by Run, and ends when no cleanup may go on.
	patience context.Context

	mu      sync.Mutex
	plugins map[string]*plugin
}

// New returns a Host that has started nothing yet. It refuses a plugin folder
// that is missing, or that others can write.
func New(cfg Config) (h *Host, err error) {
	s := cfg.Server
	if cfg.StateDir == "" || s.Install == nil || s.Uninstall == nil || s.Owners == nil || s.Release == nil || s.Handler == nil {
		return nil, errors.New("configure the plugin host: set StateDir and all of Server")
	}
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	if cfg.StateDir, err = filepath.Abs(cfg.StateDir); err != nil {
		return nil, err
	}
	if cfg.Dir != "" {
		if cfg.Dir, err = filepath.Abs(cfg.Dir); err != nil {
			return nil, err
		}
		if _, _, err := folder.Folder(cfg.Dir).Scan(); err != nil {
			return nil, err
		}
		if within(cfg.Dir, cfg.StateDir) {
			return nil, fmt.Errorf("use the plugin folder %s: plugins keep their own files in %s; put the executables elsewhere", cfg.Dir, cfg.StateDir)
		}
	}
	h = &Host{cfg: cfg, timing: defaultTiming(), roster: newRoster(), settled: make(chan struct{}), plugins: map[string]*plugin{}}
	if h.bundles, err = readBundles(cfg.Bundled); err != nil {
		return nil, err
	}
	return h, nil
}

// Settled closes once each plugin that Run found at first is served, or has failed.
func (h *Host) Settled() <-chan struct{} { return h.settled }

// Run follows the folder until ctx ends, and returns when every process has
// ended. It can be called once. No plugin's failure makes it fail.
func (h *Host) Run(ctx context.Context) error {
	h.sweep()
	var giveUp context.CancelFunc
	h.patience, giveUp = context.WithCancel(context.Background())
	defer giveUp()
	if grace := h.cfg.ShutdownGrace; grace > 0 {
		defer context.AfterFunc(ctx, func() {
			sleep(h.patience, grace)
			giveUp()
		})()
	}
	var running, starting sync.WaitGroup
	defer running.Wait()
	add := func(name string, files folder.Stamp, tried func()) {
		p := newPlugin(h, name, files)
		h.mu.Lock()
		h.plugins[name] = p
		h.mu.Unlock()
		running.Go(func() { p.run(ctx, tried) })
	}

	scanner := newScanner(h.cfg.Dir, h.timing, h.cfg.Log)
	found, err := scanner.first()
	if err != nil {
		return err
	}
	for _, name := range slices.AppendSeq(h.remembered(), maps.Keys(h.bundles)) {
		if _, present := found[name]; !present {
			found[name] = folder.Stamp{}
		}
	}
	for name, files := range found {
		starting.Add(1)
		add(name, files, starting.Done)
	}
	running.Go(func() {
		starting.Wait()
		close(h.settled)
	})
	scanner.follow(ctx, func(name string, files folder.Stamp) {
		if p := h.plugin(name); p != nil {
			p.filesChanged(files)
		} else {
			add(name, files, func() {})
		}
	})
	return nil
}

// sweep removes the scratch folders that a killed server has left.
func (h *Host) sweep() {
	entries, _ := os.ReadDir(h.scratchParent()) // there may be none
	for _, entry := range entries {
		if err := sandbox.Scrub(filepath.Join(h.scratchParent(), entry.Name())); err != nil {
			h.cfg.Log.Warn("cannot remove a plugin's old scratch folder", "error", err)
		}
	}
}

// remembered returns the plugins that earlier runs have left a trace of.
func (h *Host) remembered() (names []string) {
	entries, _ := os.ReadDir(h.records()) // there may be none
	for _, entry := range entries {
		if folder.IsName(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	for _, name := range h.cfg.Server.Owners() {
		if folder.IsName(name) {
			names = append(names, name)
		}
	}
	return names
}

func (h *Host) plugin(name string) *plugin {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.plugins[name]
}

// No plugin's name starts with a dot, so these are no one's working directory.
func (h *Host) records() string       { return filepath.Join(h.cfg.StateDir, ".installed") }
func (h *Host) scratchParent() string { return filepath.Join(h.cfg.StateDir, ".scratch") }

// within reports whether path is the folder or lies below it, once links are followed.
func within(path, folder string) bool {
	resolve := func(path string) string {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		return path
	}
	relative, err := filepath.Rel(resolve(folder), resolve(path))
	return err == nil && filepath.IsLocal(relative)
}
