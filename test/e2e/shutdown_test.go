package e2e

import (
	"syscall"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestShutdown_EndsWatchesAndFinishesWrites(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			s := start(t, withPlugins(t, harness.Widgets))
			widgets, g := s.widgets(), newGate(t)
			s.admit("Mutating", "widgets", g.allow)
			var watches []wire.Watch
			for _, client := range s.protocols() {
				watches = append(watches, s.configMaps().Via(client).Watch(""))
			}
			write := inBackground(func() wire.Reply { return widgets.Create("late", "") })
			g.awaitCaller()

			s.Signal(signal)
			for _, watch := range watches {
				watch.Ends()
			}
			// The write has yet to pass the plugin and reach the store.
			g.open()
			write().Is(201)
			harness.Must(t, s.Wait())
			s.again().widgets().Get("late").Is(200)
		})
	}
}
