package host

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/outrigger-project/outrigger/internal/filewatch"
	"github.com/outrigger-project/outrigger/plugins/internal/folder"
)

// scanner reports the changes in the plugin folder that have come to rest.
type scanner struct {
	folder folder.Folder
	timing timing
	log    *slog.Logger

	reported map[string]folder.Stamp
	pending  map[string]sighting
	// What has been logged is not logged again.
	strays  []folder.Stray
	failure string
}

type sighting struct {
	files folder.Stamp
	since time.Time
}

func newScanner(dir string, t timing, log *slog.Logger) *scanner {
	return &scanner{folder: folder.Folder(dir), timing: t, log: log, reported: map[string]folder.Stamp{}, pending: map[string]sighting{}}
}

// first returns what is in the folder now.
func (s *scanner) first() (found map[string]folder.Stamp, err error) {
	if s.folder != "" {
		s.reported, err = s.scan()
	}
	return maps.Clone(s.reported), err
}

// follow reports later changes, until ctx ends.
func (s *scanner) follow(ctx context.Context, report func(name string, files folder.Stamp)) {
	if s.folder == "" {
		<-ctx.Done()
		return
	}
	stirred := make(chan struct{}, 1)
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() {
		_ = filewatch.Run(ctx, func() { poke(stirred) }, string(s.folder)) // it cannot fail
	})
	for {
		var again <-chan time.Time
		switch {
		case len(s.pending) > 0:
			again = time.After(s.timing.settle)
		case s.failure != "":
			again = time.After(s.timing.scan)
		}
		select {
		case <-stirred:
		case <-again:
		case <-ctx.Done():
			return
		}
		found, err := s.scan()
		if err == nil {
			s.failure = ""
			s.compare(found, report)
		} else if err.Error() != s.failure {
			s.failure = err.Error()
			s.log.Error("plugins stay as they are until their folder can be used again", "error", err)
		}
	}
}

func (s *scanner) scan() (map[string]folder.Stamp, error) {
	found, strays, err := s.folder.Scan()
	for _, stray := range strays {
		if !slices.Contains(s.strays, stray) {
			s.log.Warn(stray.Problem, "file", stray.File)
		}
	}
	s.strays = strays
	return found, err
}

func (s *scanner) compare(found map[string]folder.Stamp, report func(string, folder.Stamp)) {
	for name := range s.reported {
		if _, present := found[name]; !present {
			found[name] = folder.Stamp{}
		}
	}
	earlier := s.pending
	s.pending = map[string]sighting{}
	for name, files := range found {
		rest := s.timing.settle
		if !files.Present() {
			rest = s.timing.linger // an upgrade may remove the old file before it adds the new
		}
		switch seen, ok := earlier[name]; {
		case files == s.reported[name]:
		case !ok || seen.files != files:
			s.pending[name] = sighting{files, time.Now()}
		case time.Since(seen.since) < rest:
			s.pending[name] = seen
		default:
			s.reported[name] = files
			report(name, files)
		}
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
