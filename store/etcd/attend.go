package etcd

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"golang.org/x/sync/errgroup"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/etcd/internal/cluster"
)

// Attendance is a process's part in Attend. All of it is required.
type Attendance struct {
	// TTL is how long the note outlasts a process that has died.
	TTL time.Duration
	// Note returns what to show, and a channel that closes when that is out of date.
	Note func() (note []byte, outdated <-chan struct{})
	// Seen is called with every live note, oldest first, at the start and on each
	// change. notes[own] is this process's, as the others see it.
	Seen func(notes [][]byte, own int)
}

// Attend shows a note to the other processes until ctx ends. A new note takes the
// place of the old in one step, so nobody finds this process absent in between. It
// counts as the youngest, and so does one that was cut off for longer than its TTL.
func (s *Store) Attend(ctx context.Context, a Attendance) error {
	if a.TTL <= 0 || a.Note == nil || a.Seen == nil {
		return fmt.Errorf("%w: attendance needs a positive TTL, Note and Seen", store.ErrInvalid)
	}
	own := &claim{store: s, key: s.keys.at(replicasDir + rand.Text()), ttl: a.TTL}
	defer own.drop(ctx)
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return own.show(running, a.Note) })
	group.Go(func() error {
		return s.observe(running, under(s.keys.at(replicasDir)), func(present []*mvccpb.KeyValue) bool {
			if notes, i := oldestFirst(present, own.key); i >= 0 {
				a.Seen(notes, i)
			}
			return true
		})
	})
	return unlessEnded(ctx, group.Wait())
}

// show holds the claim, with the latest note as its value, until ctx ends.
func (c *claim) show(ctx context.Context, note func() ([]byte, <-chan struct{})) error {
	for {
		var outdated <-chan struct{}
		c.value, outdated = note()
		pause := c.ttl / 4
		if err := c.hold(ctx); errors.Is(err, store.ErrUnavailable) || errors.Is(err, cluster.ErrNoLease) {
			pause = retryPause
		} else if err != nil {
			return err
		}
		select {
		case <-time.After(pause):
		case <-outdated:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// oldestFirst returns the values of kvs, and where that of key is among them, or -1.
func oldestFirst(kvs []*mvccpb.KeyValue, key []byte) (values [][]byte, index int) {
	kvs = slices.SortedFunc(slices.Values(kvs), func(a, b *mvccpb.KeyValue) int { return cmp.Compare(a.ModRevision, b.ModRevision) })
	for _, kv := range kvs {
		values = append(values, kv.Value)
	}
	return values, slices.IndexFunc(kvs, func(kv *mvccpb.KeyValue) bool { return bytes.Equal(kv.Key, key) })
}
