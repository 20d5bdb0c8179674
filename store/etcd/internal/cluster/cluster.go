// Package cluster calls an etcd cluster, through one member at a time.
//
// It uses etcd's gRPC API rather than its client, which spreads calls over members
// that have gone silent, queues a watch's events without bound, and cannot say
// whether a failed write was sent.
package cluster

import (
	"context"
	"crypto/tls"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/outrigger-project/outrigger/store"
)

const (
	// Timeout bounds a call with all its attempts. It outlasts an election.
	Timeout = 5 * time.Second
	// patience is how long a member has for the first attempt at a read.
	patience = time.Second
	// pause separates attempts.
	pause = 50 * time.Millisecond
	// window bounds what a stream holds unread.
	window = 1 << 20
	// scheme has a name looked up anew for each connection.
	scheme = "passthrough:///"
)

// Client is safe for concurrent use. A call that no member serves in time fails
// with store.ErrUnavailable.
type Client struct {
	members []*grpc.ClientConn

	mu   sync.Mutex
	turn *turn
}

// turn is a time for which one member gets all calls. Watches end with it, so
// any call that finds the member silent moves them too.
type turn struct {
	member int
	over   context.Context
	end    context.CancelFunc
}

func newTurn(member int) *turn {
	t := &turn{member: member}
	t.over, t.end = context.WithCancel(context.Background())
	return t
}

// New takes members as host:port, and connects on first use. With a nil config
// it uses no TLS.
func New(addresses []string, config *tls.Config) (*Client, error) {
	security := insecure.NewCredentials()
	if config != nil {
		security = credentials.NewTLS(config)
	}
	c := &Client{turn: newTurn(0)}
	for _, address := range addresses {
		conn, err := grpc.NewClient(scheme+address,
			grpc.WithTransportCredentials(security),
			grpc.WithNoProxy(),
			grpc.WithStaticStreamWindowSize(window),
			grpc.WithStaticConnWindowSize(4*window),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: Timeout}),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff:           backoff.Config{BaseDelay: 2 * pause, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
				MinConnectTimeout: Timeout / 2,
			}),
		)
		if err != nil {
			c.Close()
			return nil, fmt.Errorf("connect to %s: %w", address, err)
		}
		c.members = append(c.members, conn)
	}
	return c, nil
}

// Close ends all calls.
func (c *Client) Close() {
	for _, conn := range c.members {
		_ = conn.Close() // it fails only if closed before
	}
}

func (c *Client) current() *turn {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.turn
}

// leave goes on to the next member, unless another call has done so.
func (c *Client) leave(t *turn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.turn == t {
		t.end()
		c.turn = newTurn((t.member + 1) % len(c.members))
	}
}

// withLeader has a member that is cut off from its cluster refuse, not go quiet.
func withLeader(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(ctx, rpctypes.MetadataRequireLeaderKey, rpctypes.MetadataHasLeader)
}

// attempt makes a call to one member, and passes on the option.
type attempt[T any] func(context.Context, *grpc.ClientConn, grpc.CallOption) (T, error)

// call tries one member after another. Unless it is repeatable, it does not once
// a member may have acted on it.
func call[T any](ctx context.Context, c *Client, repeatable bool, try attempt[T]) (reply T, err error) {
	deadline, wait := time.Now().Add(Timeout), patience
	if !repeatable {
		wait = Timeout
	}
	var failure error
	for {
		t := c.current()
		var reached peer.Peer
		bounded, cancel := context.WithTimeout(withLeader(ctx), min(wait, time.Until(deadline)))
		reply, err = try(bounded, c.members[t.member], grpc.Peer(&reached))
		late := expired(bounded)
		cancel()
		switch {
		case err == nil:
			return reply, nil
		case expired(ctx):
			<-ctx.Done()
			return reply, ctx.Err()
		case !transient(err):
			return reply, translate(err)
		}
		c.leave(t)
		if !repeatable && reached.Addr != nil && !refused(err) {
			return reply, c.blame(store.ErrUnconfirmed, t, err)
		}
		if failure == nil || !late || time.Until(deadline) > 0 { // an attempt that the deadline cut short says least
			failure = c.blame(store.ErrUnavailable, t, err)
		}
		if time.Until(deadline) < 4*pause {
			return reply, failure
		}
		if late {
			wait += patience / 2 // the member may only be slow
		} else if err := Sleep(ctx, pause); err != nil {
			return reply, err
		}
	}
}

// expired does not wait for ctx's own timer, since etcd's for the same deadline
// can be first.
func expired(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && time.Until(deadline) <= 0
}

func (c *Client) blame(kind error, t *turn, cause error) error {
	address := strings.TrimPrefix(c.members[t.member].Target(), scheme)
	return fmt.Errorf("%w: etcd at %s: %s", kind, address, status.Convert(cause).Message())
}

// Sleep waits for d, or returns ctx's error.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
