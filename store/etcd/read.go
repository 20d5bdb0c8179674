package etcd

import (
	"context"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/outrigger-project/outrigger/internal/record"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/internal/validate"
)

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, key store.Key) (*store.Record, error) {
	if err := validate.Key(key); err != nil {
		return nil, err
	}
	now, err := s.read(ctx, &pb.RangeRequest{Key: s.keys.record(key)})
	if err != nil {
		return nil, err
	}
	kv := only(now.found[0])
	if kv == nil {
		return nil, store.ErrNotFound
	}
	rec, err := s.decode(key, kv)
	if err != nil {
		return nil, err
	}
	s.hints.note(key, rec.Version, rec.Indexes)
	return rec, nil
}

// Scan implements store.Store.
func (s *Store) Scan(ctx context.Context, q store.IndexQuery) ([]store.IndexHit, error) {
	if err := validate.IndexQuery(q); err != nil {
		return nil, err
	}
	start, end := record.IndexSpan(q)
	now, err := s.read(ctx, &pb.RangeRequest{Key: s.keys.index(start), RangeEnd: s.keys.index(end), Limit: int64(q.Limit), KeysOnly: true})
	if err != nil {
		return nil, err
	}
	var hits []store.IndexHit
	for _, kv := range now.found[0].Kvs {
		hits = append(hits, record.Hit(kv.Key[len(s.keys)+len(indexDir):]))
	}
	return hits, nil
}

// Collections implements store.Store. It skips the rest of each collection that
// a read ends in.
func (s *Store) Collections(ctx context.Context) ([]string, error) {
	var names []string
	span := under(s.keys.head())
	span.Limit, span.KeysOnly = 256, true
	for more := true; more; {
		now, err := s.read(ctx, span)
		if err != nil {
			return nil, err
		}
		for _, kv := range now.found[0].Kvs {
			span.Key = successor(kv.Key)
			if key := s.keys.parse(kv.Key); key.ID != "" && key.Collection != "" {
				names, span.Key = append(names, key.Collection), past(s.keys.mark(key.Collection))
			}
		}
		more = now.found[0].More
	}
	slices.Sort(names) // etcd has "a.b/" before "a/"
	return slices.Compact(names), nil
}
