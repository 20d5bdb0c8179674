// Package filewatch tells when files that an operator keeps may have changed.
package filewatch

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// calm is how long a file must have been left alone, since an editor that saves
	// in place empties it first.
	calm = 200 * time.Millisecond
	// interval is for changes that the system does not report, as on NFS.
	interval = time.Minute
	// blindInterval takes its place while the system refuses a watch.
	blindInterval = time.Second
	// maxLinks ends the following of links that lead in a circle.
	maxLinks = 40
)

// Run calls look at the start, soon after one of the files is written, replaced or
// removed, and otherwise once a minute, until ctx ends. A folder stands for the files
// in it. Run follows symbolic links. look must find out for itself whether anything
// is different.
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
			next := w.aim()
			look()
			soon = false
			timer.Reset(next)
		case <-w.errors: //nolint:errcheck // whatever it is, events may have been lost
			soon = true
			timer.Reset(calm)
		case e := <-w.events:
			// One file of a folder that is written on and on must not put off a look at the others.
			name := filepath.Clean(e.Name)
			if w.files[name] || !soon && (w.entries[name] || w.watched[name] || w.folders[filepath.Dir(name)]) {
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
	// files and folders are those that were asked for, and entries is whatever else
	// decides what they hold. No name leads through a link, since one folder under two
	// names would report under one of them only.
	files, folders, entries map[string]bool
	watched                 map[string]bool
	blind                   bool
}

// aim watches the folders, since a file that is replaced takes its watch with it. It
// returns how long that can be relied on.
func (w *watcher) aim() time.Duration {
	if w.system == nil {
		return blindInterval
	}
	w.files, w.folders, w.entries, w.watched = map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}
	w.blind = false
	for _, path := range w.paths {
		path, _ = filepath.Abs(path)
		path = w.follow(path)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			w.addFolder(path)
		} else {
			w.files[path] = true
			w.addEntry(path)
		}
	}
	for _, dir := range w.system.WatchList() {
		if !w.watched[dir] {
			_ = w.system.Remove(dir) // fails if the folder is gone
		}
	}
	if w.blind {
		return blindInterval
	}
	return interval
}

func (w *watcher) addFolder(dir string) {
	w.folders[dir] = true
	w.watch(dir)
	entries, _ := os.ReadDir(dir) // look meets the same error
	for _, entry := range entries {
		if entry.Type() == os.ModeSymlink {
			w.addEntry(w.follow(filepath.Join(dir, entry.Name())))
		}
	}
}

// follow returns where an absolute path leads, or else the first thing on the way that
// is missing. It watches each link that it passes.
func (w *watcher) follow(path string) string {
	const root = string(filepath.Separator)
	at := root
	for rest, links := path, 0; rest != "" && links < maxLinks; {
		var name string
		name, rest, _ = strings.Cut(rest, root)
		next := filepath.Join(at, name)
		info, err := os.Lstat(next)
		if err != nil {
			w.addEntry(next)
			_, err = os.Lstat(next) // it may have come just before the watch
			w.blind = w.blind || err == nil
			return next
		}
		if info.Mode().Type() != os.ModeSymlink {
			at = next
			continue
		}
		w.addEntry(next)
		target, _ := os.Readlink(next) // if it has gone meanwhile, another look is due
		if filepath.IsAbs(target) {
			at = root
		}
		rest, links = target+root+rest, links+1
	}
	return at
}

func (w *watcher) addEntry(path string) {
	w.entries[path] = true
	w.watch(filepath.Dir(path))
}

func (w *watcher) watch(dir string) {
	if !w.watched[dir] {
		w.watched[dir] = true
		w.blind = w.system.Add(dir) != nil || w.blind
	}
}
