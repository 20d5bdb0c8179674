package client

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Patience bounds a wait. It is generous, for a peer on a busy machine.
const Patience = 3 * time.Minute

// ErrHopeless ends Await at once, if a try's error wraps it.
var ErrHopeless = errors.New("no use in waiting")

// Each has some clients share n calls, and stops at the first error.
func Each(ctx context.Context, clients, n int, call func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range clients {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := call(ctx, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// Await tries until it succeeds. It pauses for a hundredth of the time so far, which
// times a quick start closely and does not slow a long one with requests.
func Await(ctx context.Context, try func() error) error {
	for start := time.Now(); ; {
		err := try()
		if err == nil || errors.Is(err, ErrHopeless) {
			return err
		}
		if time.Since(start) > Patience {
			return fmt.Errorf("after %s: %w", Patience, err)
		}
		if err := Sleep(ctx, max(500*time.Microsecond, time.Since(start)/100)); err != nil {
			return err
		}
	}
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
