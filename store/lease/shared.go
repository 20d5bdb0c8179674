package lease

import (
	"context"
	"time"

	"github.com/outrigger-project/outrigger/internal/sealed"
)

// Shared holds the leases of the servers of one store, where all of them can see
// them. It sets and reads no wall clock. It is sealed: only this module can implement
// it, so that methods can be added.
type Shared interface {
	// Renew takes or extends the lease of that name for at least TTL(interval). It
	// replaces whatever an earlier process left under the name. A renewal that
	// changes nothing is not news to Follow.
	Renew(ctx context.Context, l Lease, interval time.Duration) error
	// Release ends the named lease at once, if it is held.
	Release(ctx context.Context, name string) error
	// Follow calls changed with all live leases, in name order: first with the latest
	// ones, and then after each change, from one goroutine. It returns nil once ctx
	// ends, and an error if it cannot go on; the caller then calls it again.
	Follow(ctx context.Context, changed func([]Lease)) error

	sealed.Interface
}
