package core

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/router"
)

// ControllerState says whether the controllers run: garbage collection, namespace
// deletion, ClusterRole aggregation, the recounting of quotas, and the filling in
// of service certificates and token Secrets.
type ControllerState string

// The states.
const (
	ControllersOn ControllerState = "on"
	// ControllersPaused has them wait for a PUT of /controllers.
	ControllersPaused   ControllerState = "paused"
	ControllersDisabled ControllerState = "disabled"
)

func (s ControllerState) check() error {
	if s != ControllersOn && s != ControllersPaused && s != ControllersDisabled {
		return fmt.Errorf("controllers cannot be %q; choose on, paused or disabled", string(s))
	}
	return nil
}

// controllers runs the controllers, and serves /controllers.
type controllers struct {
	work     controller.Loop
	disabled bool
	// started is closed by start.
	started  chan struct{}
	start    func()
	shutDown func()
}

func newControllers(state ControllerState, shutDown func()) *controllers {
	c := &controllers{disabled: state == ControllersDisabled, started: make(chan struct{}), shutDown: shutDown}
	c.start = sync.OnceFunc(func() { close(c.started) })
	if state == ControllersOn {
		c.start()
	}
	return c
}

func (c *controllers) run(ctx context.Context) error {
	select {
	case <-c.started:
		return c.work(ctx)
	case <-ctx.Done():
		return nil
	}
}

func (c *controllers) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodDelete:
		router.WriteText(w, http.StatusAccepted, "terminating")
		c.shutDown()
		return
	case c.disabled:
		router.WriteText(w, http.StatusMethodNotAllowed, "disabled")
		return
	case r.Method == http.MethodPut:
		c.start()
	}
	select {
	case <-c.started:
		router.WriteText(w, http.StatusOK, "ok")
	default:
		router.WriteText(w, http.StatusAccepted, "waiting")
	}
}
