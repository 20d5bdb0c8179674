package machine

import (
	"context"
	"net/netip"
	"slices"
	"testing"
)

func TestWatch_ListensUntilItIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := This().Watch(ctx, cancel); ctx.Err() == nil {
		t.Errorf("Watch = %v, before it had called back", err)
	}
	if all, err := This().Addresses(); !slices.ContainsFunc(all, netip.Addr.IsLoopback) {
		t.Errorf("addresses = %v, %v; want loopback among them", all, err)
	}
}
