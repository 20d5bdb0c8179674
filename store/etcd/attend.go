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

// Attend shows note to the other processes until ctx ends, or for ttl after this
// one dies. It calls seen with every live note, oldest first, at the start and on
// each change; its own is always among them. One that was cut off for longer than
// ttl comes back as the youngest.
func (s *Store) Attend(ctx context.Context, ttl time.Duration, note []byte, seen func(notes [][]byte)) error {
	if ttl <= 0 {
		return fmt.Errorf("%w: attendance needs a positive term", store.ErrInvalid)
	}
	own := &claim{store: s, key: s.keys.at(replicasDir + rand.Text()), value: note, ttl: ttl}
	defer own.drop(ctx)
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		for {
			pause := ttl / 4
			if err := own.hold(running); errors.Is(err, store.ErrUnavailable) || errors.Is(err, cluster.ErrNoLease) {
				pause = retryPause
			} else if err != nil {
				return err
			}
			if err := cluster.Sleep(running, pause); err != nil {
				return err
			}
		}
	})
	group.Go(func() error {
		return s.observe(running, under(s.keys.at(replicasDir)), func(present []*mvccpb.KeyValue) bool {
			if slices.ContainsFunc(present, func(kv *mvccpb.KeyValue) bool { return bytes.Equal(kv.Key, own.key) }) {
				seen(oldestFirst(present))
			}
			return true
		})
	})
	return unlessEnded(ctx, group.Wait())
}

func oldestFirst(kvs []*mvccpb.KeyValue) (values [][]byte) {
	byAge := func(a, b *mvccpb.KeyValue) int { return cmp.Compare(a.CreateRevision, b.CreateRevision) }
	for _, kv := range slices.SortedFunc(slices.Values(kvs), byAge) {
		values = append(values, kv.Value)
	}
	return values
}
