package e2e

import (
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

type (
	review  = admissionv1.AdmissionRequest
	verdict = admissionv1.AdmissionResponse
)

// gate holds up a webhook, and with it a request in the middle of the server.
type gate struct {
	t       *testing.T
	reached atomic.Bool
	opened  chan struct{}
}

func newGate(t *testing.T) *gate { return &gate{t: t, opened: make(chan struct{})} }

// pass waits until the gate is open or the test is over.
func (g *gate) pass() {
	g.reached.Store(true)
	select {
	case <-g.opened:
	case <-g.t.Context().Done():
	}
}

func (g *gate) allow(*review) *verdict {
	g.pass()
	return &verdict{Allowed: true}
}

func (g *gate) awaitCaller() {
	g.t.Helper()
	wire.Eventually(g.t, func() error { return wire.Holds(g.reached.Load(), "the webhook has not been called") })
}

func (g *gate) open() { close(g.opened) }
