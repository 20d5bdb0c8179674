// Package filewatch tells when files that an operator keeps may have changed.
package filewatch

import (
	"context"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// calm is how long a file must have been left alone, since an editor that saves
	// in place empties it first.
	calm = 200 * time.Millisecond
	// interval is for changes that the system does not report, as on NFS.
	interval = time.Minute
)

// Run calls look at the start, soon after one of the files is written, replaced or
// removed, and otherwise once a minute, until ctx ends. It follows symbolic links.
// look must find out for itself whether anything is different.
func Run(ctx context.Context, look func(), paths ...string) error {
	w := &watcher{paths: paths}
	if system, err := fsnotify.NewWatcher(); err == nil { // without it, the interval will do
		defer system.Close()
		w.system, w.events, w.errors = system, system.Events, system.Errors
	}
	timer := time.NewTimer(0)
	defer timer.Stop()
	for soon := true; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-timer.C:
			w.aim()
			look()
			soon = false
			timer.Reset(interval)
		case <-w.errors: //nolint:errcheck // whatever it is, events may have been lost
			soon = true
			timer.Reset(calm)
		case e := <-w.events:
			// Another name may be a link on the way to a file, but must not put off a look.
			if w.names[filepath.Clean(e.Name)] || !soon && e.Has(fsnotify.Create) && w.linked {
				soon = true
				timer.Reset(calm)
			}
		}
	}
}

type watcher struct {
	paths  []string
	system *fsnotify.Watcher
	events <-chan fsnotify.Event
	errors <-chan error
	// names holds the files and their folders, and linked says that some path leads
	// through a symbolic link.
	names  map[string]bool
	linked bool
}

// aim watches the folders, since a file that is replaced takes its watch with it.
func (w *watcher) aim() {
	if w.system == nil {
		return
	}
	w.names, w.linked = map[string]bool{}, false
	for _, path := range w.paths {
		path, _ = filepath.Abs(path)
		// One folder under two names would report under one of them only.
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(dir, filepath.Base(path))
		}
		w.add(path)
		if target, err := filepath.EvalSymlinks(path); err == nil && target != path {
			w.add(target)
			w.linked = true
		}
	}
	for _, dir := range w.system.WatchList() {
		if !w.names[dir] {
			_ = w.system.Remove(dir) // fails if the folder is gone
		}
	}
}

func (w *watcher) add(file string) {
	w.names[file], w.names[filepath.Dir(file)] = true, true
	_ = w.system.Add(filepath.Dir(file)) // a folder that is missing is tried again at the next look
}
