package core

import (
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters/request"
)

// door keeps requests from outside away from installers that are being taken
// down. An embedder's own HTTP server may still be passing them on.
type door struct {
	mu     sync.Mutex
	closed bool
	inside sync.WaitGroup
}

func (d *door) before(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !d.enter() {
			request.Fail(w, apierrors.NewServiceUnavailable("the server has shut down"))
			return
		}
		defer d.inside.Done()
		next.ServeHTTP(w, r)
	})
}

func (d *door) enter() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.closed {
		d.inside.Add(1)
	}
	return !d.closed
}

// shut turns new requests away, and waits until the deadline for those in progress.
func (d *door) shut(deadline time.Time) {
	d.mu.Lock()
	already := d.closed
	d.closed = true
	d.mu.Unlock()
	if already {
		return
	}
	empty := make(chan struct{})
	go func() {
		d.inside.Wait()
		close(empty)
	}()
	select {
	case <-empty:
	case <-time.After(time.Until(deadline)):
	}
}
