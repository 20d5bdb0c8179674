package core

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters/request"
)

// door keeps requests from outside away from installers that are being taken
// down. An embedder's own HTTP server may still be passing them on.
type door struct {
	closed atomic.Bool
	// inside is read-locked by each request in progress.
	inside sync.RWMutex
}

func (d *door) before(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if d.inside.TryRLock() {
			defer d.inside.RUnlock()
			if !d.closed.Load() {
				next.ServeHTTP(w, r)
				return
			}
		}
		request.Fail(w, apierrors.NewServiceUnavailable("the server has shut down"))
	})
}

// shut turns new requests away, and waits a while for those in progress.
func (d *door) shut() {
	if d.closed.Swap(true) {
		return
	}
	empty := make(chan struct{})
	go func() {
		d.inside.Lock()
		close(empty)
		d.inside.Unlock()
	}()
	select {
	case <-empty:
	case <-time.After(drainTime):
	}
}
