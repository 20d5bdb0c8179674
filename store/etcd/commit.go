package etcd

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/outrigger-project/outrigger/internal/record"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/etcd/internal/cluster"
	"github.com/outrigger-project/outrigger/store/internal/validate"
)

// prior is what an op replaces. etcd can compare only its revision, so we must know
// the record: its position, which is part of its version, and its index entries.
type prior struct {
	revision int64 // 0 if there is no record
	indexes  []store.IndexEntry
}

// Commit implements store.Store. Unless etcd is failing, this process's watchers
// can see the changes when it returns.
func (s *Store) Commit(ctx context.Context, ops []store.Op) (store.Version, error) {
	s.commits.RLock()
	defer s.commits.RUnlock()
	if err := s.usable(ctx); err != nil {
		return 0, err
	}
	if err := validate.Ops(ops); err != nil {
		return 0, err
	}
	revision, err := s.commit(ctx, ops)
	if err != nil || revision == 0 {
		return 0, err
	}
	s.seen.raise(revision)
	first := s.first(revision)
	for i := range ops {
		if ops[i].Action == store.Put {
			s.hints.note(ops[i].Key, first+store.Version(i), ops[i].Value.Indexes)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = s.hub.Await(ctx, s.end(revision)) // the commit stands in any case
	return first, nil
}

// commit returns the revision that it made, or 0 if ops change nothing.
func (s *Store) commit(ctx context.Context, ops []store.Op) (int64, error) {
	if priors, known := s.recall(ops); known {
		writes, fits := nest(s.writes(ops, priors), len(ops))
		if fits && len(writes) > 0 {
			if revision, err := s.write(ctx, s.unchanged(ops, priors), writes...); revision != 0 || err != nil {
				return revision, err
			}
		}
	}
	for start := time.Now(); time.Since(start) < cluster.Timeout; {
		priors, head, err := s.inspect(ctx, ops)
		if err != nil {
			return 0, err
		}
		flat := s.writes(ops, priors)
		if len(flat) == 0 {
			return 0, nil
		}
		conditions := s.unchanged(ops, priors)
		writes, fits := nest(flat, len(conditions))
		if !fits {
			// One condition stands for them all, at the price of yielding to any other write.
			conditions = []*pb.Compare{modified(s.keys.head(), pb.Compare_EQUAL, head)}
			writes, _ = nest(flat, 1)
		}
		if revision, err := s.write(ctx, conditions, writes...); revision != 0 || err != nil {
			return revision, err
		}
	}
	return 0, fmt.Errorf("%w: other writes kept overtaking a transaction of %d operations", store.ErrUnavailable, len(ops))
}

// recall returns the priors that the conditions of ops imply, if it knows them all.
// That spares most commits a read.
func (s *Store) recall(ops []store.Op) (priors []prior, known bool) {
	priors = make([]prior, len(ops))
	for i := range ops {
		if op := &ops[i]; op.If != store.Absent {
			if priors[i].indexes, known = s.hints.find(op.Key, op.If); !known {
				return nil, false
			}
			priors[i].revision = s.revision(op.If)
		}
	}
	return priors, true
}

// inspect reads the priors, and tests the conditions.
func (s *Store) inspect(ctx context.Context, ops []store.Op) (priors []prior, head int64, err error) {
	spans := make([]*pb.RangeRequest, len(ops))
	for i := range ops {
		spans[i] = &pb.RangeRequest{Key: s.keys.record(ops[i].Key)}
	}
	now, err := s.read(ctx, spans...)
	if err != nil {
		return nil, 0, err
	}
	priors = make([]prior, len(ops))
	for i := range ops {
		op, got := &ops[i], store.Absent
		if kv := only(now.found[i]); kv != nil {
			priors[i].revision = kv.ModRevision
			if got, priors[i].indexes, err = s.describe(ctx, op.Key, kv); err != nil {
				return nil, 0, err
			}
		}
		if err := validate.Condition(op, got); err != nil {
			return nil, 0, err
		}
	}
	return priors, now.head, nil
}

// describe returns a record's version, or Present if it is damaged, and its index entries.
func (s *Store) describe(ctx context.Context, key store.Key, kv *mvccpb.KeyValue) (store.Version, []store.IndexEntry, error) {
	rec, err := s.decode(key, kv)
	if isDamage(err) {
		entries, err := s.findEntries(ctx, record.Key(key))
		return store.Present, entries, err
	}
	if err != nil {
		return 0, nil, err
	}
	s.hints.note(key, rec.Version, rec.Indexes) // a record that is only ever checked gets no other
	return rec.Version, rec.Indexes, nil
}

// findEntries searches every index for the entries of a record that is too
// damaged to name them.
func (s *Store) findEntries(ctx context.Context, key []byte) (entries []store.IndexEntry, err error) {
	dir := s.keys.at(indexDir)
	span := under(dir)
	span.Limit, span.KeysOnly = maxPageKeys, true
	for more := true; more; {
		now, err := s.read(ctx, span)
		if err != nil {
			return nil, err
		}
		for _, kv := range now.found[0].Kvs {
			if entry, owner := record.ParseIndexKey(kv.Key[len(dir):]); bytes.Equal(owner, key) {
				entries = append(entries, entry)
			}
			span.Key = successor(kv.Key)
		}
		more = now.found[0].More
	}
	return entries, nil
}

func (s *Store) unchanged(ops []store.Op, priors []prior) []*pb.Compare {
	conditions := make([]*pb.Compare, len(ops))
	for i := range ops {
		conditions[i] = modified(s.keys.record(ops[i].Key), pb.Compare_EQUAL, priors[i].revision)
	}
	return conditions
}

// writes returns the records in order, with their index entries, and then the marks.
func (s *Store) writes(ops []store.Op, priors []prior) (writes []*pb.RequestOp) {
	var all []byte
	positions := map[string][]byte{}
	for i := range ops {
		op, key := &ops[i], record.Key(ops[i].Key)
		var indexes []store.IndexEntry
		switch {
		case op.Action == store.Put:
			indexes = op.Value.Indexes
			writes = append(writes, put(s.keys.record(op.Key), record.Encode(key, &op.Value).Stamp(store.Version(i))))
		case op.Action == store.Delete && priors[i].revision != 0:
			writes = append(writes, remove(s.keys.record(op.Key), nil))
		default:
			continue
		}
		for _, entry := range lacking(priors[i].indexes, indexes) {
			writes = append(writes, remove(s.keys.index(record.IndexKey(entry, key)), nil))
		}
		for _, entry := range lacking(indexes, priors[i].indexes) {
			writes = append(writes, put(s.keys.index(record.IndexKey(entry, key)), nil))
		}
		all, positions[op.Key.Collection] = append(all, byte(i)), append(positions[op.Key.Collection], byte(i))
	}
	if len(all) == 0 {
		return nil
	}
	for _, collection := range slices.Sorted(maps.Keys(positions)) {
		writes = append(writes, put(s.keys.mark(collection), positions[collection]))
	}
	return append(writes, put(s.keys.head(), all))
}

// lacking returns the entries that others lacks, each once.
func lacking(entries, others []store.IndexEntry) (lacked []store.IndexEntry) {
	for _, entry := range entries {
		if !slices.Contains(others, entry) && !slices.Contains(lacked, entry) {
			lacked = append(lacked, entry)
		}
	}
	return lacked
}
