package cluster

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/grpc"

	"github.com/outrigger-project/outrigger/store"
)

// Read runs a transaction that changes nothing. It sees every write that was
// acknowledged before. A reply of more than maxBytes is store.ErrTooLarge.
func (c *Client) Read(ctx context.Context, txn *pb.TxnRequest, maxBytes int) (*pb.TxnResponse, error) {
	return call(ctx, c, true, func(ctx context.Context, conn *grpc.ClientConn, option grpc.CallOption) (*pb.TxnResponse, error) {
		return pb.NewKVClient(conn).Txn(ctx, txn, option, grpc.MaxCallRecvMsgSize(maxBytes))
	})
}

// Write runs a transaction at most once. If it cannot tell whether it has, the
// error is store.ErrUnconfirmed.
func (c *Client) Write(ctx context.Context, txn *pb.TxnRequest) (*pb.TxnResponse, error) {
	return call(ctx, c, false, func(ctx context.Context, conn *grpc.ClientConn, option grpc.CallOption) (*pb.TxnResponse, error) {
		return pb.NewKVClient(conn).Txn(ctx, txn, option)
	})
}

// Compact drops the history before a revision, unless that is gone already.
func (c *Client) Compact(ctx context.Context, revision int64) error {
	_, err := call(ctx, c, true, func(ctx context.Context, conn *grpc.ClientConn, option grpc.CallOption) (*pb.CompactionResponse, error) {
		return pb.NewKVClient(conn).Compact(ctx, &pb.CompactionRequest{Revision: revision}, option)
	})
	return except(err, ErrCompacted)
}

// Grant returns a new lease that lasts at least ttl. One that a failed attempt
// leaves behind holds no key, and runs out.
func (c *Client) Grant(ctx context.Context, ttl time.Duration) (int64, error) {
	reply, err := call(ctx, c, true, func(ctx context.Context, conn *grpc.ClientConn, option grpc.CallOption) (*pb.LeaseGrantResponse, error) {
		return pb.NewLeaseClient(conn).LeaseGrant(ctx, &pb.LeaseGrantRequest{TTL: int64((ttl + time.Second - 1) / time.Second)}, option)
	})
	return reply.GetID(), err
}

// KeepAlive starts a lease's time anew, or returns ErrNoLease.
func (c *Client) KeepAlive(ctx context.Context, lease int64) error {
	reply, err := call(ctx, c, true, func(ctx context.Context, conn *grpc.ClientConn, _ grpc.CallOption) (*pb.LeaseKeepAliveResponse, error) {
		stream, err := pb.NewLeaseClient(conn).LeaseKeepAlive(ctx)
		if err != nil {
			return nil, err
		}
		_ = stream.Send(&pb.LeaseKeepAliveRequest{ID: lease}) // Recv has the reason
		return stream.Recv()
	})
	if err == nil && reply.TTL <= 0 {
		return ErrNoLease
	}
	return err
}

// Revoke ends a lease, if it lasts, and so deletes its keys.
func (c *Client) Revoke(ctx context.Context, lease int64) error {
	_, err := call(ctx, c, true, func(ctx context.Context, conn *grpc.ClientConn, option grpc.CallOption) (*pb.LeaseRevokeResponse, error) {
		return pb.NewLeaseClient(conn).LeaseRevoke(ctx, &pb.LeaseRevokeRequest{ID: lease}, option)
	})
	return except(err, ErrNoLease)
}

func except(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}

// Watch yields the changes to the keys in [start, end) from a revision on, each with
// what it replaced. It ends with an error: ctx's, ErrCompacted, or
// store.ErrUnavailable when it is time to ask another member.
func (c *Client) Watch(ctx context.Context, start, end []byte, from int64) iter.Seq2[*mvccpb.Event, error] {
	request := &pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: &pb.WatchCreateRequest{
		Key: start, RangeEnd: end, StartRevision: from, PrevKv: true, Fragment: true,
	}}}
	return func(yield func(*mvccpb.Event, error) bool) {
		t := c.current()
		streaming, cancel := context.WithCancel(withLeader(ctx))
		defer cancel()
		defer context.AfterFunc(t.over, cancel)()

		stream, err := pb.NewWatchClient(c.members[t.member]).Watch(streaming)
		if err == nil {
			_ = stream.Send(request) // Recv has the reason
		}
		for err == nil {
			var reply *pb.WatchResponse
			reply, err = stream.Recv()
			if reply.GetCanceled() {
				yield(nil, whyCanceled(reply))
				return
			}
			for _, event := range reply.GetEvents() {
				if !yield(event, nil) {
					return
				}
			}
		}
		yield(nil, c.whyBroken(ctx, t, err))
	}
}

func whyCanceled(reply *pb.WatchResponse) error {
	if reply.CompactRevision != 0 {
		return ErrCompacted
	}
	return fmt.Errorf("etcd refuses a watch: %s", reply.CancelReason)
}

func (c *Client) whyBroken(ctx context.Context, t *turn, cause error) error {
	if !expired(ctx) {
		if !transient(cause) {
			return translate(cause)
		}
		c.leave(t)
	}
	if err := Sleep(ctx, pause); err != nil {
		return err
	}
	return c.blame(store.ErrUnavailable, t, cause)
}
