package peers

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/broadcast"
	"github.com/outrigger-project/outrigger/store/lease"
)

// replicas is the live servers of a shared store. One that stops is not listed as
// Left: it has no data of its own to be missed.
type replicas struct {
	self    func() (lease.Lease, <-chan struct{})
	log     *slog.Logger
	live    atomic.Pointer[[]lease.Lease]
	changed broadcast.Signal
	warned  bool
}

// followReplicas adds the task that keeps the returned Site current. It has no Send,
// which is not called for replicas.
func followReplicas(cfg Config, c *installers.Container) *Site {
	r := &replicas{self: cfg.self, log: c.Log}
	r.live.Store(new([]lease.Lease))
	c.Tasks = append(c.Tasks, installers.Task{Name: "replicas", Run: func(ctx context.Context) error { return cfg.Replicas.Follow(ctx, r.set) }})
	return &Site{Members: r.members, Changed: r.changed.Next, Remove: refuseRemoval}
}

func (r *replicas) set(live []lease.Lease) {
	self, _ := r.self()
	taken := slices.ContainsFunc(live, func(l lease.Lease) bool { return l.Name == self.Name && l.Address != self.Address })
	if taken && !r.warned && slices.Contains(*r.live.Load(), self) {
		r.warned = true
		r.log.Error("another replica has this one's name, so only one of them is listed at a time; give each its own peer name", "name", self.Name)
	}
	r.live.Store(&live)
	r.changed.Send()
}

func (r *replicas) members(context.Context) []Member {
	self, _ := r.self()
	member := func(l lease.Lease) Member {
		return Member{Name: l.Name, Address: l.Address, Version: l.Version, State: Alive, Self: l.Name == self.Name, Replica: true}
	}
	members := []Member{member(self)}
	for _, l := range *r.live.Load() {
		if l.Name != self.Name {
			members = append(members, member(l))
		}
	}
	return members
}

func refuseRemoval(_ context.Context, name string, _ bool) error {
	return apierrors.NewConflict(peersResource(), name, errors.New("a replica is listed for as long as it runs; stop it instead"))
}

// latestLeases returns what shared holds now, which a follower may not have seen yet.
func latestLeases(ctx context.Context, shared lease.Shared) (latest []lease.Lease, _ error) {
	once, stop := context.WithCancel(ctx)
	defer stop()
	read := false
	err := shared.Follow(once, func(live []lease.Lease) {
		latest, read = live, true
		stop()
	})
	if read {
		return latest, nil
	}
	return nil, errors.Join(err, ctx.Err())
}
