package e2e

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// writer creates, updates and deletes objects of its own until the server dies.
type writer struct {
	wire.Resource
	prefix string
	// acknowledged maps a name to its last reply, which for a deleted object is a Status.
	acknowledged map[string]wire.Reply
	// unanswered names the object whose write may or may not have happened.
	unanswered string
}

func (w *writer) run(t *testing.T, writes *atomic.Int32) {
	for i := range 1000 {
		name := fmt.Sprint(w.prefix, i)
		steps := []func() wire.Reply{
			func() wire.Reply { return w.Create(name, `data: {k: created}`) },
			func() wire.Reply { return w.Merge(name, `data: {k: updated}`) },
			func() wire.Reply { return w.Delete(name) },
		}
		for _, step := range steps[:1+i%3] {
			reply := step()
			if reply.Err != nil {
				w.unanswered = name
				return
			}
			if err := reply.Check(0, ""); err != nil {
				t.Error(err)
				return
			}
			w.acknowledged[name] = reply
			writes.Add(1)
		}
	}
}

func (w *writer) verify(t *testing.T, s server) {
	t.Helper()
	r := served(w.Via(s.Client))
	for name, reply := range w.acknowledged {
		switch {
		case name == w.unanswered:
		case reply.String("kind") == "Status":
			r.Get(name).Is(404)
		default:
			if got, want := wire.Encode(r.Get(name).Object), wire.Encode(reply.Object); got != want {
				t.Errorf("after the crash, %s is %s, want %s", name, got, want)
			}
		}
	}
}

// crashUnderLoad kills the server while each kind has several busy writers.
func crashUnderLoad(t *testing.T, s server, round int, kinds ...wire.Resource) []*writer {
	t.Helper()
	var writers []*writer
	var running sync.WaitGroup
	defer running.Wait()
	defer s.Kill()
	writes := make([]atomic.Int32, len(kinds))
	for k, kind := range kinds {
		for i := range 4 {
			w := &writer{Resource: kind, prefix: fmt.Sprintf("r%d-w%d-", round, i), acknowledged: map[string]wire.Reply{}}
			writers = append(writers, w)
			running.Go(func() { w.run(t, &writes[k]) })
		}
	}
	for k, kind := range kinds {
		wire.Eventually(t, func() error { return wire.Holds(writes[k].Load() >= 30, "%s has had too few writes", kind.Kind) })
	}
	return writers
}

func TestCrash_LosesNoAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	s := start(t, withPlugins(t, harness.Widgets))
	s.define("Gadget")
	var writers []*writer
	for round := range 3 {
		writers = append(writers, crashUnderLoad(t, s, round, s.configMaps(), s.namespaced(gadgetV1, "Gadget"), s.widgets())...)
		s = s.again()
	}
	for _, w := range writers {
		w.verify(t, s)
	}
}

func TestCrash_KeepsWatchesResumable(t *testing.T) {
	t.Parallel()
	s := start(t)
	seen, missed := s.configMaps().Add("seen", ""), s.configMaps().Add("missed", "")
	s.Kill()

	r := s.again().configMaps()
	watch := r.Watch("resourceVersion=" + seen.RV())
	r.Add("later", "")
	watch.Sees("ADDED", "missed")
	if before, after := missed.Version(), watch.Sees("ADDED", "later").Version(); after <= before {
		t.Errorf("resourceVersion went from %d to %d", before, after)
	}
}
