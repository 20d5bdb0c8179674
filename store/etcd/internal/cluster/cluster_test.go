package cluster

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/outrigger-project/outrigger/store"
)

func TestCall_NamesTheCauseThoughItsLastAttemptRunsOutOfTime(t *testing.T) {
	c, err := New([]string{"127.0.0.1:2379"}, nil) // which is never dialled
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		_, err := call(t.Context(), c, true, func(ctx context.Context, _ *grpc.ClientConn, _ grpc.CallOption) (struct{}, error) {
			if time.Since(start) < Timeout-patience/2 {
				return struct{}{}, status.Error(codes.Unavailable, "connection refused")
			}
			<-ctx.Done()
			return struct{}{}, status.FromContextError(ctx.Err()).Err()
		})
		if !errors.Is(err, store.ErrUnavailable) || !strings.Contains(err.Error(), "connection refused") {
			t.Errorf("call = %v, want the store unavailable since the connection is refused", err)
		}
	})
}
