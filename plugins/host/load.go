package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/outrigger-project/outrigger/plugins/internal/folder"
	"github.com/outrigger-project/outrigger/plugins/internal/manifest"
	"github.com/outrigger-project/outrigger/plugins/internal/process"
)

// reading is what was learnt of the restrictions in a plugin's NAME.yaml.
type reading int

const (
	// legible restrictions are known, whatever else is wrong.
	legible reading = iota
	// unfinished files say nothing yet, so what is in force stays.
	unfinished
	// illegible files may ask for any restriction.
	illegible
)

// load serves what is in the folder. If that fails, it serves the last good
// release, and returns the failure all the same.
func (a *attempt) load(ctx context.Context) error {
	next, policy, err := a.read()
	if err == nil {
		a.tried = next.SHA256
		err = a.adopt(ctx, next)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	if old := a.fallback(next, policy); old != nil && a.adopt(ctx, old) == nil {
		return fmt.Errorf("%w; the earlier version is still served", err)
	}
	if ctx.Err() != nil {
		return err
	}
	if policy == illegible {
		err = fmt.Errorf("%w; the file may ask for a restriction, so the plugin does not run until it is mended", err)
	}
	if a.good != nil && !a.stopped {
		a.remember(func(r *record) { r.Stopped = true })
	}
	return errors.Join(err, a.suspend(errFailed, dormant))
}

// read returns as much as can be read of the release in the folder.
func (a *attempt) read() (next *release, policy reading, err error) {
	if a.bundle != nil {
		return a.readBundle()
	}
	files := folder.Folder(a.host.cfg.Dir)
	next = &release{}
	switch next.Manifest, err = files.Manifest(a.name); {
	case errors.Is(err, folder.ErrUnfinished), errors.Is(err, manifest.ErrBlank):
		return next, unfinished, err
	case errors.As(err, new(manifest.TuningError)):
		return next, legible, err
	case err != nil:
		return next, illegible, err
	}
	if next.SHA256, err = files.Copy(a.name, next.Manifest.SHA256, a.copies); errors.Is(err, fs.ErrNotExist) {
		return next, unfinished, err // a removal is under way, so a missing NAME.yaml lifts no restriction
	}
	return next, legible, err
}

// fallback returns what to serve in the place of a release that has failed, if
// anything. The executable and its settings go back. What it may do does not,
// or a restriction would be lifted by the very fact that it cannot be met.
func (a *attempt) fallback(failed *release, policy reading) *release {
	if a.good == nil || a.bundle != nil || policy == illegible || policy == unfinished && a.stopped { // what stopped it may still hold
		return nil
	}
	old := &release{SHA256: a.good.SHA256, Manifest: a.good.Manifest}
	if policy == legible {
		old.Manifest.Policy = failed.Manifest.Policy
	}
	// A pin may change just ahead of its executable, so it stops nothing that is being served.
	pin := failed.Manifest.SHA256
	if pin != "" && pin != old.SHA256 && a.installed != active || old.sameFiles(failed) {
		return nil
	}
	if a.installed != active && !a.copies.Intact(old.SHA256) {
		return nil
	}
	return old
}

// adopt makes r the release that is served, unless it fails. The old process
// takes calls until the new one does, and then finishes those that it has.
func (a *attempt) adopt(ctx context.Context, r *release) error {
	a.mu.Lock()
	old := a.serving
	known := r.sameFiles(a.good) && !a.outdated
	live := old != nil && !old.retired
	wasConfined := a.record.Confined
	a.mu.Unlock()
	if known && live {
		return nil
	}

	// What is known needs no process until it is called. After a failure or a
	// restart, though, the operator is waiting to see whether it starts.
	var first *process.Process
	if known && a.installed == notInstalled && a.mayRest(a.good) {
		r = a.good
	} else {
		var err error
		if first, err = a.start(ctx, r); err != nil {
			return fmt.Errorf("start: %w", err)
		}
		r.Description = description{first.Description}
	}
	s := newSupervisor(a.plugin, r, first)
	if err := a.install(s, active); err != nil {
		s.retire(ctx)
		return err
	}
	a.update(func() {
		a.serving, a.halted, a.outdated = s, nil, false
		if !known {
			a.report.crash = ""
		}
	})
	a.good = r
	a.remember(func(kept *record) { kept.Good, kept.Confined, kept.Stopped = r, s.confined, false })
	a.log.Info("plugin is served", "version", r.version())
	if wasConfined && !s.confined {
		a.log.Warn("plugin is no longer confined, and is as trusted as the server; if that is not meant, give it a user or paths in " + a.name + ".yaml")
	}
	for _, what := range s.offer.withheld {
		a.log.Warn("part of the plugin is left out, since "+a.name+".yaml does not grant it", "part", what)
	}
	for _, grant := range r.idleGrants() {
		a.log.Warn("a grant in "+a.name+".yaml matches nothing that the plugin declares; correct it or remove it", "grant", grant)
	}
	old.retire(ctx)
	return nil
}

func (a *attempt) install(s *supervisor, how extent) error {
	in := Installation{Name: a.name, SHA256: s.release.SHA256, Installer: remote{s, how}, Unprotected: s.offer.unprotected}
	if err := a.host.cfg.Server.Install(a.life, in); err != nil {
		return fmt.Errorf("install: %w", err)
	}
	a.installed = how
	return nil
}

// suspend stops the process at once, and leaves the stored kinds to be read.
func (a *attempt) suspend(reason error, how extent) (err error) {
	var s *supervisor
	a.update(func() { s, a.halted = a.serving, reason })
	if a.good != nil && a.installed != how {
		err = a.install(retiredSupervisor(a.plugin, a.good), how)
	}
	now, cancel := context.WithCancel(a.life)
	cancel()
	s.retire(now)
	return err
}

// withdraw follows the removal of the executable.
func (a *attempt) withdraw(ctx context.Context) error {
	if a.installed != notInstalled {
		if err := a.host.cfg.Server.Uninstall(a.life, a.name); err != nil {
			return errors.Join(fmt.Errorf("uninstall: %w", err), a.suspend(errRemoved, dormant))
		}
		a.installed = notInstalled
		a.log.Info("plugin was removed; its objects and its working directory are kept")
	}
	a.halt(ctx, errRemoved)
	a.good = nil
	if len(a.ownedGroups()) > 0 {
		a.remember(func(r *record) { r.Good = nil })
		return nil
	}
	a.saving.Lock()
	defer a.saving.Unlock()
	err := os.RemoveAll(string(a.copies))
	fresh := a.readRecord()
	a.update(func() { a.record, a.report = fresh, report{} })
	return err
}

// prune removes the executables that will not run again.
func (a *attempt) prune() {
	var keep []string
	if a.good != nil {
		keep = append(keep, a.good.SHA256)
	}
	if a.installed != active {
		keep = append(keep, a.tried) // it is tried again soon
	}
	if err := a.copies.Prune(keep...); err != nil {
		a.log.Warn("cannot remove the plugin's old executables", "error", err)
	}
}

// mayRest reports whether r's process is stopped when idle. A readiness check
// needs a process to ask.
func (p *plugin) mayRest(r *release) bool {
	return p.host.cfg.IdleTimeout > 0 && len(r.Description.ReadinessChecks) == 0
}
