package cluster

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/outrigger-project/outrigger/store"
)

var (
	// ErrCompacted means that etcd has dropped the revision that was asked for.
	ErrCompacted = errors.New("etcd has compacted that revision")
	// ErrNoLease means that a lease has run out, or was revoked.
	ErrNoLease = errors.New("the etcd lease has ended")
)

// refused reports whether a member turned a call away before acting on it.
func refused(err error) bool {
	return errors.Is(err, rpctypes.ErrGRPCNoLeader) ||
		errors.Is(err, rpctypes.ErrGRPCRequestTooManyRequests) ||
		errors.Is(err, rpctypes.ErrGRPCNotSupportedForLearner) ||
		status.Convert(err).Message() == "raft proposal dropped"
}

// transient reports whether another member, or a later attempt, may do better.
func transient(err error) bool {
	switch status.Code(err) {
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled, codes.Internal, codes.Unknown:
		return true
	}
	return refused(err) || errors.Is(err, rpctypes.ErrGRPCNotLeader) || errors.Is(err, io.EOF)
}

// translate names what callers act on.
func translate(err error) error {
	message := status.Convert(err).Message()
	switch {
	case errors.Is(err, rpctypes.ErrGRPCCompacted):
		return ErrCompacted
	case errors.Is(err, rpctypes.ErrGRPCLeaseNotFound):
		return ErrNoLease
	case errors.Is(err, rpctypes.ErrGRPCNoSpace):
		return fmt.Errorf("%w: etcd has reached its quota, and takes no deletion either; compact and defragment it or raise its --quota-backend-bytes, then run etcdctl alarm disarm", store.ErrFull)
	case errors.Is(err, rpctypes.ErrGRPCRequestTooLarge), errors.Is(err, rpctypes.ErrGRPCTooManyOps),
		status.Code(err) == codes.ResourceExhausted && strings.Contains(message, "larger than max"):
		return fmt.Errorf("%w: %s", store.ErrTooLarge, message)
	}
	return fmt.Errorf("etcd refuses: %s", message)
}
