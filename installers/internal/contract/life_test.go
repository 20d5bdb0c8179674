package contract

import (
	"os"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/core"
)

func (s *suite) aStopEndsTasksAndThenCleansUp(t *testing.T) {
	s.expect(t, post(boats, "dutchman", "{skipper: a}"), 201)
	s.awaitNote(t, "sightings", "dutchman")
	s.server.Close()
	if got, want := s.notes("ending"), "task\nsecond cleanup\nfirst cleanup\n"; got != want {
		t.Errorf("things ended in the order %q, want %q", got, want)
	}
}

func (s *suite) aFailedInstallCleansUp(t *testing.T) {
	s.server.Close()
	must(t, os.Remove(s.path("ending")))
	must(t, s.note("closed", ""))
	if s.config.PluginDir != "" { // a plugin's failure is its own, and an installer's is the server's
		s.config.DataDir = t.TempDir()
		s.start(t)
		s.awaitLog(t, "the harbour is closed")
	} else if _, err := core.New(s.config); err == nil || !strings.Contains(err.Error(), "the harbour is closed") {
		t.Errorf("New = %v, want the installer's error", err)
	}
	s.awaitNote(t, "ending", "second cleanup\nfirst cleanup\n")
}
