package etcd

import (
	"bytes"
	"context"
	"math"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/outrigger-project/outrigger/store"
)

func get(r *pb.RangeRequest) *pb.RequestOp {
	return &pb.RequestOp{Request: &pb.RequestOp_RequestRange{RequestRange: r}}
}

func put(key, value []byte) *pb.RequestOp { return putLeased(key, value, 0) }

func putLeased(key, value []byte, lease int64) *pb.RequestOp {
	return &pb.RequestOp{Request: &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: key, Value: value, Lease: lease}}}
}

// remove deletes the keys in [key, end), or the one key if end is nil.
func remove(key, end []byte) *pb.RequestOp {
	return &pb.RequestOp{Request: &pb.RequestOp_RequestDeleteRange{RequestDeleteRange: &pb.DeleteRangeRequest{Key: key, RangeEnd: end}}}
}

// modified compares the revision that last wrote a key, which is 0 if it is absent.
func modified(key []byte, is pb.Compare_CompareResult, revision int64) *pb.Compare {
	return &pb.Compare{Key: key, Target: pb.Compare_MOD, Result: is, TargetUnion: &pb.Compare_ModRevision{ModRevision: revision}}
}

// guards is the number of conditions that every transaction starts with.
const guards = 2

// nest fits ops into a transaction that has conditions, beside the guards. etcd
// counts the wider of a transaction's conditions and operations against its limit,
// and leaves the rest to each transaction inside it. So nesting makes room for
// index entries and marks, unless conditions take nearly all of it.
func nest(ops []*pb.RequestOp, conditions int) (nested []*pb.RequestOp, ok bool) {
	const limit = store.MaxOps
	switch width := conditions + guards; {
	case max(width, len(ops)) <= limit:
		return ops, true
	case width <= limit/2:
		for len(ops) > limit/2 { // twice at most: 64×32×32 is more than any transaction has
			ops = group(ops, limit/4)
		}
		return ops, true
	case len(ops) <= width*(limit-width):
		return group(ops, limit-width), true
	}
	return nil, false
}

func group(ops []*pb.RequestOp, size int) (groups []*pb.RequestOp) {
	for chunk := range slices.Chunk(ops, size) {
		groups = append(groups, &pb.RequestOp{Request: &pb.RequestOp_RequestTxn{RequestTxn: &pb.TxnRequest{Success: chunk}}})
	}
	return groups
}

// ranges returns what a transaction has read, in order.
func ranges(reply *pb.TxnResponse) (found []*pb.RangeResponse) {
	for _, r := range reply.Responses {
		if inner := r.GetResponseTxn(); inner != nil {
			found = append(found, ranges(inner)...)
		} else {
			found = append(found, r.GetResponseRange())
		}
	}
	return found
}

// reading is what ranges held at one instant.
type reading struct {
	found []*pb.RangeResponse
	// head is the store's latest transaction then, and revision etcd's.
	head, revision int64
}

func (s *Store) read(ctx context.Context, spans ...*pb.RangeRequest) (reading, error) {
	return s.readUpTo(ctx, math.MaxInt32, spans...)
}

func (s *Store) readUpTo(ctx context.Context, maxBytes int, spans ...*pb.RangeRequest) (reading, error) {
	ops := []*pb.RequestOp{get(&pb.RangeRequest{Key: s.keys.head(), KeysOnly: true})}
	for _, span := range spans {
		ops = append(ops, get(span))
	}
	ops, _ = nest(ops, 0)
	reply, err := s.guarded(ctx, nil, ops, func(ctx context.Context, txn *pb.TxnRequest) (*pb.TxnResponse, error) {
		return s.client.Read(ctx, txn, maxBytes)
	})
	if err != nil {
		return reading{}, err
	}
	found := ranges(reply)
	r := reading{found: found[1:], head: only(found[0]).GetModRevision(), revision: reply.Header.Revision}
	s.seen.raise(r.head)
	return r, nil
}

// write returns the revision that it made, or 0 if a condition does not hold.
func (s *Store) write(ctx context.Context, conditions []*pb.Compare, ops ...*pb.RequestOp) (int64, error) {
	reply, err := s.guarded(ctx, conditions, ops, s.client.Write)
	if err != nil || !reply.Succeeded {
		return 0, err
	}
	return reply.Header.Revision, nil
}

// guarded sends a transaction that takes effect only on the store that was opened,
// and only if that has lost nothing this process has seen. Otherwise revisions
// would mean other things than they did, and the store stops.
func (s *Store) guarded(ctx context.Context, conditions []*pb.Compare, ops []*pb.RequestOp, send func(context.Context, *pb.TxnRequest) (*pb.TxnResponse, error)) (*pb.TxnResponse, error) {
	if err := s.usable(ctx); err != nil {
		return nil, err
	}
	seen, markerKey, head := s.seen.Load(), s.keys.at(markerName), s.keys.head()
	reply, err := send(ctx, &pb.TxnRequest{
		Compare: append([]*pb.Compare{
			{Key: markerKey, Target: pb.Compare_VALUE, TargetUnion: &pb.Compare_Value{Value: s.markerBytes}},
			modified(head, pb.Compare_GREATER, seen-1),
		}, conditions...),
		Success: ops,
		Failure: []*pb.RequestOp{get(&pb.RangeRequest{Key: markerKey}), get(&pb.RangeRequest{Key: head})},
	})
	if err != nil {
		return nil, s.explain(err)
	}
	if !reply.Succeeded {
		switch found := ranges(reply); {
		case !bytes.Equal(only(found[0]).GetValue(), s.markerBytes):
			return nil, s.fail(errReplaced)
		case only(found[1]).GetModRevision() < seen:
			return nil, s.failRestored(ctx)
		}
	}
	return reply, nil
}
